"""Replace each function's temporaries by views of an arena."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from typing import TypeAlias

from inplace._analysis.buffers.lifetimes import Lifetime
from inplace._analysis.buffers.packing import Buffer, pack
from inplace._analysis.buffers.phases import split
from inplace._analysis.buffers.program import Step
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._mlir.types import Layout, element_bytes, layout_of, memref_type, static_bytes
from inplace._passes.buffers.allocations import Allocations
from inplace._passes.buffers.kernels import locality_of
from inplace._registry import Locality

Temporary: TypeAlias = tuple[Lifetime, int]  # with its bytes


@dataclass(frozen=True)
class ArenaPlan:
    function: str
    planned_bytes: int
    lower_bound: int  # the most bytes of its buffers that are live at once
    buffers: int


def pack_temporaries(functions: list[Allocations], alignment: int) -> list[ArenaPlan]:
    """Returns the plan of each arena, in the order of the functions. What is packed leaves `functions`."""
    build = Builder(alignment)
    return [plan for allocations in functions for plan in _Packer(allocations, build, alignment).run()]


class _Packer:
    def __init__(self, allocations: Allocations, build: Builder, alignment: int) -> None:
        self.allocations, self.build, self.alignment = allocations, build, alignment
        self.body, self.sites = allocations.body, allocations.sites
        self.views: dict[Step, tuple[ir.Value, int]] = {}  # the arena and the offset of each allocation

    def run(self) -> list[ArenaPlan]:
        groups = [
            (space, group) for (space, *_), all_ in self.temporaries().items() for group in self.phases(space, all_)
        ]
        # The arenas come first, so that a view that is put before the same step follows its arena.
        plans = [self.create_arena(space, group) for space, group in groups]
        for step, (arena, offset) in self.views.items():
            op = self.body.ops[step]
            build = self.build.at(ir.InsertionPoint(self.body.ops[self.sites.latest(step)]), op.location)
            op.result.replace_all_uses_with(build.view(arena, offset, op.result.type))
        self.allocations.erase(self.views)
        return plans

    def temporaries(self) -> dict[tuple[ir.Attribute | None, int, int], list[Temporary]]:
        """The buffers that can share an arena, with their sizes.

        They are in one memory space, and live across the same recursive calls: each level would hold a whole arena.
        """
        groups: dict[tuple[ir.Attribute | None, int, int], list[Temporary]] = {}
        sizes: dict[ir.Type, int | None] = {}
        calls = self.allocations.recursive_calls
        for lifetime in self.allocations.lifetimes:
            step = lifetime.allocation
            stays_apart = lifetime.carried or lifetime.escapes or lifetime.returned or lifetime.compared
            if stays_apart or self.sites.is_concurrent(step):
                continue
            if locality_of(self.body.ops[step]) is Locality.WORKGROUP:  # other threads may still be using its bytes
                continue
            type_ = self.body.ops[step].result.type
            if type_ not in sizes:
                sizes[type_] = static_bytes(type_) if layout_of(type_).strides is None else None
            if (size := sizes[type_]) is not None:
                key = type_.memory_space, bisect_right(calls, lifetime.first - 1), bisect_right(calls, lifetime.last)
                groups.setdefault(key, []).append((lifetime, size))
        return groups

    def phases(self, space: ir.Attribute | None, temporaries: list[Temporary]) -> list[list[Temporary]]:
        """The buffers of each arena: more than one if that keeps a result out of the peak."""
        returned = [lifetime for lifetime in self.allocations.lifetimes if lifetime.returned]
        outside = [
            Buffer(lifetime.first, lifetime.last, static_bytes(type_) or 0)
            for lifetime in returned
            if {(type_ := self.body.ops[lifetime.allocation].result.type).memory_space} == {space}
        ]
        groups = split([Buffer(lifetime.first, lifetime.last, size) for lifetime, size in temporaries], outside)
        return [[temporaries[index] for index in group] for group in groups]

    def create_arena(self, space: ir.Attribute | None, temporaries: list[Temporary]) -> ArenaPlan:
        steps = [lifetime.allocation for lifetime, _ in temporaries]
        ops = [self.body.ops[step] for step in steps]
        asked = [op.attributes["alignment"].value for op in ops if "alignment" in op.attributes]
        elements = [element_bytes(type_.element_type) or 1 for type_ in {op.result.type for op in ops}]
        alignment = max(self.alignment, *asked, *(size & -size for size in elements))
        packing = pack([Buffer(lifetime.first, lifetime.last, size) for lifetime, size in temporaries], alignment)

        places = sorted(map(self.sites.latest, steps), key=lambda step: step.position)
        end = max(places[-1].position, *(lifetime.youngest for lifetime, _ in temporaries))
        build = self.build.before(self.body.ops[self.sites.dominating(places[0], end)])
        arena = build.alloc(memref_type([packing.size], ir.IntegerType.get_signless(8), Layout(space=space)), ())
        attributes = arena.owner.attributes
        attributes["alignment"] = build.integer(alignment)
        attributes["inplace.planned_bytes"] = build.integer(packing.size)
        attributes["inplace.lower_bound"] = build.integer(packing.lower_bound)
        self.views.update((step, (arena, offset)) for step, offset in zip(steps, packing.offsets, strict=True))
        return ArenaPlan(self.body.name, packing.size, packing.lower_bound, len(steps))
