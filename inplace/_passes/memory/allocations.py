"""Move allocations to where they cost least, and replace temporaries by views of an arena."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from inplace._analysis.buffers.flow import Flow
from inplace._analysis.buffers.lifetimes import Lifetime, find_lifetimes
from inplace._analysis.buffers.packing import Buffer, pack
from inplace._analysis.buffers.phases import split
from inplace._analysis.buffers.placement import Placement
from inplace._analysis.buffers.program import Step
from inplace._mlir import ir
from inplace._passes.memory.building import Builder, integer
from inplace._passes.memory.reading import Body
from inplace._passes.memory.types import element_bytes, has_identity_layout, static_bytes

Temporary: TypeAlias = tuple[Lifetime, int]  # with its bytes

SIZE_OPS = ("arith.constant", "memref.dim")
"""Ops that may leave a loop along with the allocation whose size they give."""


@dataclass(frozen=True)
class ArenaPlan:
    function: str
    planned_bytes: int
    lower_bound: int  # the most bytes of its buffers that are live at once
    buffers: int


def place_allocations(
    body: Body, flow: Flow, plans: list[ArenaPlan], *, dealloc: bool, arena: bool, alignment: int
) -> bool:
    """Adds the function's arenas to `plans`. Returns whether its IR changed."""
    lifetimes = find_lifetimes(flow) if flow.fresh else []
    if not lifetimes and not flow.replaced:
        return False
    placer = _Placer(body, alignment)
    spaces = placer.temporaries(lifetimes) if arena else {}
    # Arenas first: whatever then moves to just before a step comes after them.
    views: dict[Step, tuple[ir.Value, int]] = {}
    for space, temporaries in spaces.items():
        groups = placer.phases(space, temporaries, lifetimes) if dealloc else [temporaries]
        plans += (placer.create_arena(space, group, views) for group in groups)
    for step, (base, offset) in views.items():
        allocation = body.ops[step]
        builder = Builder(ir.InsertionPoint(body.ops[placer.placement.latest(step)]), allocation.location)
        view = builder.create("memref.view", [base, builder.index(offset)], [allocation.result.type])
        allocation.result.replace_all_uses_with(view.result)
    moved = [placer.move(lifetime) for lifetime in lifetimes if dealloc and lifetime.allocation not in views]
    for step in (*views, *flow.replaced):
        body.ops[step].erase()
    return bool(views or flow.replaced) or any(moved)


class _Placer:
    def __init__(self, body: Body, alignment: int) -> None:
        self.body = body
        self.alignment = alignment
        self.placement = Placement(body.layout)
        self.block_starts = {block: entry.position for entry, block in body.blocks.items()}

    def temporaries(self, lifetimes: list[Lifetime]) -> dict[ir.Attribute | None, list[Temporary]]:
        """The buffers that can share an arena, with their sizes, for each memory space."""
        spaces: dict[ir.Attribute | None, list[Temporary]] = {}
        sizes: dict[ir.Type, int | None] = {}
        for lifetime in lifetimes:
            step = lifetime.allocation
            if lifetime.carried or lifetime.escapes or lifetime.returned or self.placement.is_concurrent(step):
                continue
            type_ = self.body.ops[step].result.type
            if type_ not in sizes:
                sizes[type_] = static_bytes(type_) if has_identity_layout(type_) else None
            if (size := sizes[type_]) is not None:
                spaces.setdefault(type_.memory_space, []).append((lifetime, size))
        return spaces

    def phases(
        self, space: ir.Attribute | None, temporaries: list[Temporary], lifetimes: list[Lifetime]
    ) -> list[list[Temporary]]:
        """The buffers of each arena: more than one if that keeps a result out of the peak."""
        results = [
            (lifetime, self.body.ops[lifetime.allocation].result.type) for lifetime in lifetimes if lifetime.returned
        ]
        outside = [
            Buffer(lifetime.first, lifetime.last, static_bytes(type_) or 0)
            for lifetime, type_ in results
            if {type_.memory_space} == {space}
        ]
        groups = split([Buffer(lifetime.first, lifetime.last, size) for lifetime, size in temporaries], outside)
        return [[temporaries[index] for index in group] for group in groups]

    def create_arena(
        self,
        space: ir.Attribute | None,
        temporaries: list[Temporary],
        views: dict[Step, tuple[ir.Value, int]],
    ) -> ArenaPlan:
        """Adds to `views` where each of the buffers goes."""
        steps = [lifetime.allocation for lifetime, _ in temporaries]
        ops = [self.body.ops[step] for step in steps]
        asked = [op.attributes["alignment"].value for op in ops if "alignment" in op.attributes]
        elements = [element_bytes(type_.element_type) or 1 for type_ in {op.result.type for op in ops}]
        alignment = max(self.alignment, *asked, *(size & -size for size in elements))
        packing = pack([Buffer(lifetime.first, lifetime.last, size) for lifetime, size in temporaries], alignment)

        places = sorted(map(self.placement.latest, steps), key=lambda step: step.position)
        end = max(places[-1].position, *(lifetime.youngest for lifetime, _ in temporaries))
        start = self.placement.dominating(places[0], end)
        builder = Builder.before(self.body.ops[start])
        type_ = ir.MemRefType.get([packing.size], ir.IntegerType.get_signless(8), None, space, builder.location)
        arena = builder.allocate(type_, (), alignment)
        arena.attributes["inplace.planned_bytes"] = integer(packing.size)
        arena.attributes["inplace.lower_bound"] = integer(packing.lower_bound)
        views.update((step, (arena.result, offset)) for step, offset in zip(steps, packing.offsets, strict=True))
        return ArenaPlan(self.body.name, packing.size, packing.lower_bound, len(steps))

    def move(self, lifetime: Lifetime) -> bool:
        """Hoist an allocation out of loops, or else sink it to its first use. Returns whether it moved."""
        step = lifetime.allocation
        op = self.body.ops[step]
        if not (lifetime.carried or lifetime.escapes) and self.placement.outside_loops(step, None):
            size_ops, sizes_known = self.trace_sizes(op)
            if loop := self.placement.outside_loops(step, sizes_known):
                for inner in (*size_ops, op):
                    if self.block_starts[inner.block] > loop.position:
                        inner.move_before(self.body.ops[loop])
                return True
        user = self.placement.latest(step)
        if user.position <= step.position + 1:
            return False
        op.move_before(self.body.ops[user])
        return True

    def trace_sizes(self, allocation: ir.Operation) -> tuple[list[ir.Operation], int | None]:
        """The ops that give an allocation's dynamic sizes, and the start of the last block that those depend on."""
        size_ops = []
        pending = list(allocation.operands)
        known = 0 if pending else None
        for value in pending:
            owner = value.owner if isinstance(value, ir.BlockArgument) else value.owner.operation
            if isinstance(owner, ir.Operation) and owner.name in SIZE_OPS:
                size_ops.append(owner)
                pending += owner.operands
            else:
                block = owner.block if isinstance(owner, ir.Operation) else owner
                known = max(known or 0, self.block_starts[block])
        return size_ops[::-1], known
