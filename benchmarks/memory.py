"""`python -m benchmarks.memory MODEL...`: the copies, mallocs and peak of exported networks, ours and upstream's.

A model is a function `@forward` of one static tensor, with its weights elided, as torch-mlir prints it.
"""

from __future__ import annotations

import argparse
import math
import re
from pathlib import Path

from inplace import analyze, bufferize
from inplace._analysis.buffers.packing import Buffer, most_alive
from inplace._analysis.model.program import Storage
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.notes import Notes
from inplace._passes.optimize.patterns import is_assembly
from tests.support.execution import execute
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


def with_main(model: str) -> str:
    """Every element of a weight is one number, different for each so that no two are merged."""
    weights = re.split(r"dense_resource<[\w.]+>(?= : tensor<\w*f32>)", model.partition("{-#")[0])
    model = "".join(f"{text}dense<{1 + k / 4096}>" for k, text in enumerate(weights[:-1])) + weights[-1]
    model = re.sub(r"dense_resource<[\w.]+>", "dense<0>", model)
    signature = re.search(r"func\.func @forward\(%\w+: (\S+)\) -> (\S+)", model)
    if signature is None:
        raise SystemExit("error: expected a function @forward with one argument and one result")
    given, result = signature.groups()
    call = f"%x = arith.constant dense<{'1.0' if given.endswith('f32>') else 1}> : {given}\n"
    call += f"%y = call @forward(%x) : ({given}) -> {result}"
    return model.replace(signature[0], f"func.func @main() {{\n{call}\nreturn\n}}\n{signature[0]}")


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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    models = parser.parse_args().models
    print("| model | copied: upstream | ours | mallocs: upstream | ours | peak: upstream | ours | lower bound |")
    print(f"|---|{'--:|' * 7}")
    for path in models:
        text = path.read_text()
        program = with_main(text)
        pairs = zip(measure(mlir_opt(program, *UPSTREAM)), measure(str(bufferize(program, **OURS))), strict=True)
        numbers = [*(number for pair in pairs for number in pair), live_bytes(text)]
        print(f"| {path.stem} | {' | '.join(f'{number:,}' for number in numbers)} |", flush=True)


if __name__ == "__main__":
    main()
