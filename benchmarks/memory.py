"""`python -m benchmarks.memory MODEL...`: the copies, mallocs and peak of exported networks, ours and upstream's.

The first public function of each model is called with ones. Its weights may be elided.
"""

from __future__ import annotations

import argparse
import math
import re
import sys
from pathlib import Path
from typing import Any

from iree.compiler import ir

from benchmarks.arguments import our_options
from benchmarks.inputs import contents
from benchmarks.probe import parse
from benchmarks.tools import Unreadable, cause
from inplace import InplaceError, analyze, bufferize
from inplace._analysis.buffers.packing import Buffer, most_alive
from inplace._analysis.model.program import Storage
from inplace._cli.arguments import pass_options
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.notes import Notes
from inplace._passes.optimize.patterns import is_assembly
from tests.support.execution import ExecutionError, ToolError, execute
from tests.support.lowering import add_to_module
from tests.support.tools import mlir_opt

UPSTREAM = (
    "--eliminate-empty-tensors",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map",
    "--canonicalize",
    "--cse",
    "--buffer-deallocation-pipeline",
    "--optimize-allocation-liveness",
)
OURS = {
    "bufferize_function_boundaries": True,
    "function_boundary_type_conversion": "identity-layout-map",
    "optimize": True,
    "dealloc": True,
    "arena": True,
}
_UNCOUNTED = ("tensor.empty", "linalg.fill")


def with_main(model: str, dynamic_size: int) -> str:
    """Every element of a weight is one number, different for each so that no two are merged."""
    weights = re.split(r"dense_resource<[^>]+>(?= : tensor<\w*f\d+>)", model.partition("{-#")[0])
    model = "".join(f"{text}dense<{1 + k / 4096}>" for k, text in enumerate(weights[:-1])) + weights[-1]
    model = mlir_opt(re.sub(r"dense_resource<[^>]+>", "dense<0>", model))  # which gives it a `module`
    module = parse(model.encode())
    public = [op for op in module.body if op.operation.name == "func.func" and "sym_visibility" not in op.attributes]
    if not public:
        raise Unreadable("there is no public function")
    name, type = (public[0].attributes[key].value for key in ("sym_name", "function_type"))
    if name == "main":
        model, name = re.sub(r"@main\b", "@main.model", model), "main.model"
    body = [line for k, each in enumerate(type.inputs) for line in _ones(f"%x{k}", str(each), dynamic_size)]
    results = f"%y:{len(type.results)} = " if type.results else ""
    body.append(f'{results}call @"{name}"({", ".join(f"%x{k}" for k in range(len(type.inputs)))}) : {type}')
    return add_to_module(model, "\n".join(["func.func @main() {", *body, "return", "}"]))


def _ones(name: str, type: str, dynamic_size: int) -> list[str]:
    one, static = "1.0" if re.search(r"f\d+\w*>?$", type) else "1", type.replace("?", str(dynamic_size))
    if not type.startswith("tensor<"):
        return [f"{name} = arith.constant {one} : {type}"]
    return [f"{name}s = arith.constant dense<{one}> : {static}", f"{name} = tensor.cast {name}s : {static} to {type}"]


def measure(buffers: str) -> tuple[int, int, int]:
    """The bytes of the copies that survive a clean-up, and the mallocs and peak bytes of a run."""
    copies = re.findall(r"memref\.copy .*?: memref<([\dx]*)[a-z]+(\d+)", mlir_opt(buffers, "--cse", "--canonicalize"))
    copied = sum(math.prod(map(int, shape.split("x")[:-1])) * -(-int(bits) // 8) for shape, bits in copies)
    run = execute(buffers)
    return copied, run.mallocs, run.peak_bytes


def live_bytes(model: str) -> int:
    """The most bytes of computed tensors live at once, if fills take none and all that could work in place did."""
    reader = analyze(model, bufferize_function_boundaries=True)._run.reader
    with reader.root.context:
        lifetimes = Lifetimes(Editor(reader, Notes(), lambda function: reader.memory.is_visible(function.handle)))
    spans = []
    for value in (value for function in reader.program.functions for value in function.values):
        op = value.op
        if op is None or op.name in _UNCOUNTED or value.block.region.op or value.storage is Storage.READ_ONLY:
            continue
        if lifetimes.origins[value] is value:
            sources = [source for source in (value.tied_argument or value).sources if source.op is op]
            makers = [lifetimes.origins[source.value].op for source in sources]
            updates = any(maker and maker.name not in _UNCOUNTED for maker in makers)
            takes_over = updates or is_assembly(op) or any(map(lifetimes.reusable_inputs, sources))
            spans.append(Buffer(op.end + 1 if takes_over else op.time, lifetimes.ends[value], value.size))
    return most_alive([span for span in spans if span.first <= span.last])


def _row(path: Path, options: dict[str, Any], dynamic_size: int) -> list[int]:
    text = contents(path).decode(errors="replace")
    program = with_main(text, dynamic_size)
    pairs = zip(measure(mlir_opt(program, *UPSTREAM)), measure(str(bufferize(program, **OURS | options))), strict=True)
    return [*(number for pair in pairs for number in pair), live_bytes(text)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory", description=__doc__)
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL", help="MLIR text, gzipped or not, as in benchmarks/models/")
    add("--options", type=our_options, default="", metavar="STRING", help="more of ours, as in 'prove arena=0'")
    add("--dynamic-size", type=int, default=64, metavar="N", help="each `?` of an input (default: %(default)s)")
    given, code = parser.parse_args(), 0
    print("| model | copied: upstream | ours | mallocs: upstream | ours | peak: upstream | ours | lower bound |")
    print(f"|---|{'--:|' * 7}")
    for path in given.models:
        try:
            cells = " | ".join(f"{number:,}" for number in _row(path, pass_options(given.options), given.dynamic_size))
        except (Unreadable, InplaceError, ToolError, ExecutionError, ir.MLIRError) as error:
            cells, code = f"failed: {cause(str(error))}".replace("|", r"\|"), 1
        print(f"| {path.name.partition('.mlir')[0]} | {cells} |", flush=True)
    return code


if __name__ == "__main__":
    sys.exit(main())
