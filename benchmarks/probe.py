"""The measurements that need the bindings. Run as `probe.py count|analyze FILE OUT`; writes one number to OUT."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from iree.compiler import ir


def parse(source: bytes) -> ir.Module:
    return ir.Module.parse(source, ir.Context())


def count_ops(module: ir.Module) -> int:
    """Ops as the text shows them: without the implicit payloads of named linalg ops."""
    count = 0

    def visit(op: ir.Operation) -> ir.WalkResult:
        nonlocal count
        count += 1
        is_named = op.name.startswith("linalg.") and op.name != "linalg.generic"
        return ir.WalkResult.SKIP if is_named else ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return count


def time_analysis(source: bytes) -> float:
    import inplace

    # Lazy imports are start-up, not analysis. The timed module has a context of its own, so it finds no warm cache.
    inplace.analyze(parse(source), bufferize_function_boundaries=True)
    module = parse(source)
    start = time.perf_counter()
    inplace.analyze(module, bufferize_function_boundaries=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    task, file, out = sys.argv[1:]
    contents = Path(file).read_bytes()
    Path(out).write_text(str(count_ops(parse(contents)) if task == "count" else time_analysis(contents)))
