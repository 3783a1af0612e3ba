"""Carry out a function's plan: insert its frees, and thread flags to where ownership is not static."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from inplace._analysis.buffers.ownership import Plan
from inplace._analysis.buffers.program import FLAGGED, OWNS, Edge, Kind, Step
from inplace._mlir import ir
from inplace._mlir.builder import attributes_of
from inplace._passes.memory.boundaries import Boundaries
from inplace._passes.memory.building import (
    EQUAL,
    UNEQUAL,
    Builder,
    Flag,
    add_results,
    flag_type,
    move_blocks,
    segments,
)
from inplace._passes.memory.reading import EXITS, Body
from inplace._passes.memory.rules import passed_operands


def insert_frees(body: Body, plan: Plan, boundaries: Boundaries) -> None:
    _Inserter(body, plan, boundaries).run()


class _Inserter:
    def __init__(self, body: Body, plan: Plan, boundaries: Boundaries) -> None:
        self.body = body
        self.plan = plan
        self.boundaries = boundaries
        self.flags: dict[int, ir.Value] = {}
        # The bindings refuse a block or value whose first owner is erased, so replaced ops go last.
        self.replaced: list[ir.Operation] = []

    def run(self) -> None:
        body = self.body
        self.erase_unreachable()
        for entry, block in body.blocks.items():
            for slot in self.flagged(entry):
                self.flags[slot] = block.add_argument(flag_type(), body.values[slot].location)
        for step in body.layout.steps:
            if step.kind is Kind.JUMP:
                self.jump(step)
            elif step.kind is Kind.LOOP:
                self.enter_loop(step)
            elif step.kind is Kind.BRANCH:
                self.add_flag_results(step, self.flagged(step))
            elif step.callee:
                self.call(step)
            if owners := self.owners(self.plan.frees.get(step, ())):
                self.free(self.builder_after(step), owners)
        for op in reversed(self.replaced):
            op.erase()

    def erase_unreachable(self) -> None:
        """They have no plan, and their branches and calls would lack flags."""
        if self.body.unreachable:
            holder = Builder.before(self.body.op).create("scf.execute_region", regions=1)
            for block in self.body.unreachable:
                block.append_to(holder.regions[0])
            holder.erase()

    def flagged(self, step: Step) -> list[int]:
        return [slot for slot in step.defines if self.plan.ownership[slot] == FLAGGED]

    def owns(self, value: int) -> Flag:
        ownership = self.plan.ownership[value]
        return self.flags[value] if ownership == FLAGGED else ownership == OWNS

    def owners(self, values: Iterable[int]) -> dict[int, Flag]:
        return {value: self.owns(value) for value in values if self.plan.ownership[value] & OWNS}

    def free(self, builder: Builder, owners: dict[int, Flag]) -> None:
        for value, owns in owners.items():
            buffer = self.body.values[value]
            with builder.only_if(owns) as inner:
                inner.create("memref.dealloc", [buffer if value in self.body.allocated else inner.base(buffer)])

    def builder_after(self, step: Step) -> Builder:
        body = self.body
        if step.kind is not Kind.ENTRY:
            return Builder(ir.InsertionPoint.after(body.ops[step]), body.ops[step].location)
        block = body.layout.block_of[step]
        if step in body.blocks:
            return Builder(ir.InsertionPoint.at_block_begin(body.blocks[step]), body.ops[block.jump].location)
        assert block.parent
        branch = body.ops[block.parent]
        arm = Builder.before(branch).block(branch.regions[1])
        return Builder.before(arm.create(branch.name.replace(".if", ".yield")))

    def add_flag_results(self, step: Step, flagged: list[int], flags: Sequence[ir.Value] = ()) -> None:
        """Replace an op by one with more results, and with `flags` as more operands."""
        if not (flagged or flags):
            return
        old = self.body.ops[step]
        attributes = attributes_of(old)
        add_results(attributes, len(flagged))
        if flags and "operandSegmentSizes" in attributes:
            *others, last = attributes["operandSegmentSizes"]
            attributes |= segments(*others, last + len(flags))
        types = [*old.results.types, *[flag_type()] * len(flagged)]
        new = Builder.before(old).create(old.name, [*old.operands, *flags], types, attributes, regions=len(old.regions))
        move_blocks(old, new)
        results = list(new.results)
        for value, before, after in zip(step.defines, old.results, results, strict=False):
            before.replace_all_uses_with(after)
            if value:
                self.body.values[value] = after
        self.flags.update(zip(flagged, results[len(step.defines) :], strict=True))
        self.replaced.append(old)

    def call(self, step: Step) -> None:
        assert step.callee
        if name := self.boundaries.renamed.get(step.callee):
            self.body.ops[step].attributes["callee"] = ir.FlatSymbolRefAttr.get(name)
        self.add_flag_results(step, self.flagged(step))

    def enter_loop(self, step: Step) -> None:
        (edge,) = step.edges
        flags: list[ir.Value] = []
        if self.needs_code(edge):
            loop = self.body.ops[step]
            flags = self.pass_flags(Builder.before(loop), edge, passed_operands(loop, len(edge.values)))
        self.add_flag_results(step, self.flagged(step), flags)

    def jump(self, step: Step) -> None:
        function = self.body.function
        for number, edge in enumerate(step.edges):
            copies = edge.target is function.exit and self.boundaries.copies(function)
            if not (copies or self.needs_code(edge)):
                continue
            op = self.body.ops[step]
            if op.name not in EXITS and op.name != "cf.br" and len(op.successors):
                self.split_edge(op, number, edge)
                continue
            builder, passed = Builder.before(op), passed_operands(op, len(edge.values))
            if copies:
                for index, owned in self.cross(builder, edge, passed).items():
                    op.operands[index] = self.boundaries.give(builder, passed[index], owned)
            elif flags := self.pass_flags(builder, edge, passed):
                builder.create(op.name, [*op.operands, *flags], (), attributes_of(op), list(op.successors))
                self.replaced.append(op)

    def split_edge(self, branch: ir.Operation, number: int, edge: Edge) -> None:
        """Give one of a branch's edges a block of its own."""
        target = branch.successors[number]
        types = list(target.arguments.types)[: len(edge.values)]
        block = branch.block.create_after(*types, arg_locs=[branch.location] * len(types))
        branch.successors[number] = block
        builder, passed = Builder(ir.InsertionPoint(block), branch.location), list(block.arguments)
        builder.create("cf.br", passed + self.pass_flags(builder, edge, passed), successors=[target])

    def needs_code(self, edge: Edge) -> bool:
        return bool(self.flagged(edge.target) or self.owners(self.plan.handovers[edge].dropped))

    def pass_flags(self, builder: Builder, edge: Edge, passed: list[ir.Value]) -> list[ir.Value]:
        """Cross an edge, and return the flags that its target expects."""
        owned = self.cross(builder, edge, passed)
        ownership, slots = self.plan.ownership, edge.target.defines
        return [builder.flag(flag) for index, flag in owned.items() if ownership[slots[index]] == FLAGGED]

    def cross(self, builder: Builder, edge: Edge, passed: list[ir.Value]) -> dict[int, Flag]:
        """Free what no slot takes over. Returns, by position, whether each slot owns its buffer."""
        handover = self.plan.handovers[edge]
        unclaimed = self.owners(handover.dropped)
        owned: dict[int, Flag] = {}
        for move in handover.moves:
            flag = move.heir_of is not None and self.owns(move.heir_of)
            certain = self.plan.ownership[move.slot] == OWNS
            claims = [] if flag is True else [value for value in move.claims if value in unclaimed]
            address = builder.address(passed[move.index]) if claims else None
            for value in claims:
                other = builder.address(self.body.values[value])
                if not certain:
                    flag = builder.either(flag, builder.both(unclaimed[value], builder.compare(EQUAL, address, other)))
                unclaimed[value] = builder.both(unclaimed[value], builder.compare(UNEQUAL, address, other))
            owned[move.index] = certain or flag
        self.free(builder, unclaimed)
        return owned
