"""Seeded synthetic modules of any size: one family for each way to go superlinear."""

from __future__ import annotations

from collections.abc import Callable
from typing import TextIO

from benchmarks.families import calls, constants, control, deep, networks, planning, straight, wide
from benchmarks.families.writer import Writer

Family = Callable[[Writer, int], None]


def _by_name(*families: Family) -> dict[str, Family]:
    return {family.__name__.rstrip("_").replace("_", "-"): family for family in families}


# Sized in ops.
WIDE_AND_DEEP = _by_name(
    wide.globals_,
    wide.wide_call,
    wide.wide_generic,
    wide.parallel_inserts,
    wide.flat_buffer,
    wide.stacked_cache,
    wide.unrolled,
    wide.switch,
    deep.else_if,
    deep.tiled_nest,
    deep.skipped_layers,
    deep.early_exits,
)
PLANNING = _by_name(planning.dynamic_sizes, planning.rotations)
FAMILIES = _by_name(
    straight.chain,
    straight.slices,
    straight.concat,
    networks.tiled,
    networks.transformer,
    straight.shared_empty,
    straight.accumulator,
    straight.live_slices,
    control.loops,
    control.branches,
    control.nesting,
    control.iter_args,
    control.blocks,
    calls.call_chain,
    calls.call_graph,
    calls.recursion,
    straight.failed_unions,
    *WIDE_AND_DEEP.values(),
    *PLANNING.values(),
)
# Sized in megabytes.
CONSTANTS = _by_name(constants.constants_hex, constants.constants_resource)


def write(family: str, size: int, seed: int, out: TextIO) -> int:
    """Write one module, and give its exact number of ops."""
    writer = Writer(out, seed)
    if family in CONSTANTS:
        CONSTANTS[family](writer, size)
    else:
        with writer.module():
            FAMILIES[family](writer, size)
    return writer.ops


def listing(families: dict[str, Family]) -> str:
    return "\n".join(f"  {name:20}{family.__doc__}" for name, family in families.items())
