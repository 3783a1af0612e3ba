"""`python -m benchmarks.step_bytes`: the bytes that each program of `steps/` needs besides its arguments.

A step is a function `@entry`. Its header may give XLA's bytes, and the value of each dynamic size.
"""

from __future__ import annotations

import gzip
import math
import re
from pathlib import Path

from benchmarks.memory import OURS, UPSTREAM
from inplace import bufferize
from tests.support.execution import execute
from tests.support.lowering import add_to_module
from tests.support.tools import mlir_opt

STEPS = sorted(Path(__file__).with_name("steps").glob("*.mlir.gz"))


class Step:
    def __init__(self, path: Path) -> None:
        self.name, self.text = path.name.partition(".")[0], gzip.decompress(path.read_bytes()).decode()
        header = dict(re.findall(r"^// ([A-Z-]+): (\d+)$", self.text, flags=re.MULTILINE))
        self.xla_bytes, self._dynamic = int(header.get("XLA-BYTES", 0)), header.get("DYNAMIC", "")
        signature = re.search(r"@entry\((.*)\) -> (.*) \{\n", self.text)
        assert signature is not None
        self._inputs, self._results = (re.findall(r"tensor<([^>]*)>", part) for part in signature.groups())
        self._donated = set(map(int, re.findall(r"aliases_result = (\d+)", signature[1])))

    def our_bytes(self) -> int:
        """The workspace and the out-parameters. Nothing is left to malloc."""
        buffers = str(bufferize(self.text, **OURS, out_params=True, workspace=True))
        if "memref.alloc(" in buffers:
            raise SystemExit(f"error: {self.name} still allocates")
        count = "".join(self._inputs).count("?")
        call = f"call @entry_workspace_bytes({', '.join(['%n'] * count)}) : ({', '.join(['index'] * count)}) -> index"
        body = f"%n = arith.constant {self._dynamic or 0} : index\n%bytes = {call}\nvector.print %bytes : index"
        (workspace,) = execute(add_to_module(buffers, f"func.func @main() {{\n{body}\nreturn\n}}")).printed
        outputs = (shape for position, shape in enumerate(self._results) if position not in self._donated)
        return int(workspace) + sum(map(self._bytes, outputs))

    def upstream_bytes(self) -> int:
        """The peak of its mallocs in a run on zeros."""
        outside, body = [], []
        for k, shape in enumerate(self._inputs):
            static, zero = f"memref<{shape.replace('?', self._dynamic)}>", "0.0" if shape.endswith("f32") else "0"
            outside.append(f'memref.global "private" @input{k} : {static} = dense<{zero}>')
            body.append(f"%g{k} = memref.get_global @input{k} : {static}")
            body.append(f"%a{k} = memref.cast %g{k} : {static} to memref<{shape}>")
        inputs, results = (", ".join(f"memref<{s}>" for s in shapes) for shapes in (self._inputs, self._results))
        operands = ", ".join(f"%a{k}" for k in range(len(self._inputs)))
        body.append(f"%r:{len(self._results)} = call @entry({operands}) : ({inputs}) -> ({results})")
        main = "\n".join([*outside, "func.func @main() {", *body, "return", "}"])
        return execute(add_to_module(mlir_opt(self.text, *UPSTREAM), main)).peak_bytes

    def _bytes(self, shape: str) -> int:
        *sizes, element = shape.replace("?", self._dynamic).split("x")
        return math.prod(map(int, sizes)) * int(element[1:]) // 8


def main() -> None:
    print("| step | upstream | XLA | ours |\n|---|--:|--:|--:|")
    for step in map(Step, STEPS):
        cells = (
            f"{number:,}" if number else "" for number in (step.upstream_bytes(), step.xla_bytes, step.our_bytes())
        )
        print(f"| {step.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
