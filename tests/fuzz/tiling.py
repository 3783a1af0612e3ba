"""Does to a program what compilers do before they bufferize: tile, fuse, distribute, vectorize, and then CSE.

MLIR's transform dialect does the work. Each linalg op is marked with a schedule that follows from the name of its
result, so it keeps that schedule while the program shrinks.
"""

import functools
import re
import zlib
from collections.abc import Sequence

from tests.support.linking import SEPARATOR
from tests.support.lowering import readable
from tests.support.tools import ToolError, mlir_opt
from tests.support.transforms import VECTORIZE, tiling, transform_flags

# For each schedule: how many outer loops it needs, how many of those must be parallel, and its steps.
# Fusion goes first, while the producers are still linalg ops. A fused producer is then tiled by its own schedule.
_SCHEDULES = {
    "fused": (1, 1, [tiling("fuse", 2)]),
    "fused_uneven": (2, 2, [tiling("fuse", 3, 2)]),
    "forall": (1, 1, [tiling("tile_using_forall", 2)]),
    "forall_uneven": (2, 2, [tiling("tile_using_forall", 3, 2)]),
    "forall_then_for": (2, 1, [tiling("tile_using_forall", 2), tiling("tile_using_for", 0, 2)]),
    "rows": (1, 0, [tiling("tile_using_for", 2)]),
    "rows_uneven": (1, 0, [tiling("tile_using_for", 3)]),
    "blocks": (2, 0, [tiling("tile_using_for", 2, 3)]),
    "three_loops": (3, 0, [tiling("tile_using_for", 2, 2, 2)]),
    "two_levels": (1, 0, [tiling("tile_using_for", 4), tiling("tile_using_for", 2)]),
    "vector_rows": (1, 0, [tiling("tile_using_for", 2), VECTORIZE]),
    "vector_blocks": (2, 0, [tiling("tile_using_for", 1, 2), VECTORIZE]),
    "vector": (1, 0, [VECTORIZE]),
}
_STEPS = [(f'attributes {{schedule = "{name}"}}', step) for name, (*_, steps) in _SCHEDULES.items() for step in steps]
_UNTILED_SHARE = 0.25

_LINALG_OP = re.compile(r"^( *(%\w+)[^=\n]* = linalg\.(generic|fill|matmul|copy|add|transpose) )(.*)$", re.MULTILINE)
_DEFINITION = re.compile(r"^ *(%v[^=\n]*) = (\w+)(.*)$", re.MULTILINE)
_VALUE = re.compile(r"%\w+")
_MARK = re.compile(r' (?:attrs = +)?\{schedule = "\w+"\}')
_SPLIT = "// -----\n"


def tile(texts: Sequence[str]) -> dict[str, str]:
    """For each program, its tiled form. One that MLIR fails to tile stays as it is."""
    texts = list(dict.fromkeys(texts))
    try:
        parts = iter(_transformed([part for text in texts for part in text.split(SEPARATOR)]))
    except ToolError:
        if len(texts) == 1:
            return {texts[0]: texts[0]}
        return tile(texts[: len(texts) // 2]) | tile(texts[len(texts) // 2 :])
    return {text: SEPARATOR.join(next(parts) for _ in text.split(SEPARATOR)) for text in texts}


def _transformed(modules: Sequence[str]) -> list[str]:
    marked = _SPLIT.join(
        _LINALG_OP.sub(functools.partial(_marked, _after_effects(module)), module) for module in modules
    )
    tiled = mlir_opt(marked, "--split-input-file", *transform_flags(_STEPS))
    # The marks would keep CSE from merging equal ops.
    cleaned = mlir_opt(readable(_MARK.sub("", tiled)), "--split-input-file", "--canonicalize", "--cse")
    return [readable(module) for module in cleaned.split(_SPLIT)]


def _after_effects(module: str) -> set[str]:
    """The values that come from an op that may print or write memory. MLIR's fusion would run that op again."""
    found: set[str] = set()
    for results, dialect, rest in _DEFINITION.findall(module):
        if dialect not in ("arith", "linalg", "tensor") or not found.isdisjoint(_VALUE.findall(rest)):
            found.update(_VALUE.findall(results))
    return found


def _marked(unfusable: set[str], op: re.Match[str]) -> str:
    head, result, name, rest = op.groups()
    parallel = _parallel_loops(name, rest)
    fitting = [s for s, (loops, outer, _) in _SCHEDULES.items() if loops <= len(parallel) and all(parallel[:outer])]
    # MLIR vectorizes an unusual reduction wrongly, and cannot lower what it makes of a captured element.
    if name == "generic" and (
        not all(parallel) or "tensor.extract" in op.string[op.end() :].partition("linalg.yield")[0]
    ):
        fitting = [schedule for schedule in fitting if VECTORIZE not in _SCHEDULES[schedule][2]]
    if result in unfusable:
        fitting = [schedule for schedule in fitting if not schedule.startswith("fused")]
    draw = zlib.crc32(result.encode())
    if not fitting or draw % 100 < 100 * _UNTILED_SHARE:
        return op[0]
    mark = f'schedule = "{fitting[draw // 100 % len(fitting)]}"'
    if name == "generic":
        return f"{head}{{{mark}, {rest[1:]}"
    return f"{head}{rest} {{{mark}}}" if name == "transpose" else f"{head}{{{mark}}} {rest}"


def _parallel_loops(name: str, text: str) -> list[bool]:
    """For each loop of a linalg op, whether it is parallel."""
    if name == "generic":
        return [kind == "parallel" for kind in re.findall(r'"(parallel|reduction)"', text)]
    rank = re.search(r"outs\(.*?tensor<([^>]*)>", text)[1].count("x")
    return [True] * rank + [False] * (name == "matmul")
