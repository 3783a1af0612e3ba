"""The measurements that need the bindings. Run as `probe.py count|analyze FILE OPTIONS`; prints the numbers."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from iree.compiler import ir


def parse(source: bytes) -> ir.Module:
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return ir.Module.parse(source, context)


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


def time_analysis(source: bytes, options: str) -> tuple[float, float]:
    """Wall and CPU seconds."""
    import inplace
    from inplace._cli.arguments import pass_options

    # Lazy imports are start-up, not analysis. The timed module has a context of its own, so it finds no warm cache.
    inplace.analyze(parse(source), **pass_options(options))
    module = parse(source)
    wall, cpu = time.perf_counter(), time.process_time()
    inplace.analyze(module, **pass_options(options))
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    task, file, given = sys.argv[1:]
    contents = Path(file).read_bytes()
    print(*[count_ops(parse(contents))] if task == "count" else time_analysis(contents, given))
