"""Carry out a function's plan: insert its frees, and thread flags to where ownership is not static."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from inplace._analysis.buffers.calls import ModulePlan
from inplace._analysis.buffers.flow import MANAGED, MIXED
from inplace._analysis.buffers.program import FLAGGED, OWNS, Step, StepEdge, StepKind
from inplace._analysis.buffers.transfers import Unwinding
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Flag, attributes_of, move_blocks, operands_of
from inplace._mlir.rebuilding import padded_attributes
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.reading import passed_operands
from inplace._passes.deallocate.boundaries import Boundaries, give


def insert_frees(body: Body, plan: ModulePlan, boundaries: Boundaries, build: Builder) -> None:
    _Inserter(body, plan, boundaries, build).run()


class _Inserter:
    def __init__(self, body: Body, plan: ModulePlan, boundaries: Boundaries, build: Builder) -> None:
        self.body, self.boundaries, self.build = body, boundaries, build
        self.plan, self.flow = plan.plans[body.function], plan.flows[body.function]
        self.flags: dict[int, ir.Value] = {}
        self.managed_by_caller: dict[int, ir.Value] = {}  # the flags of the arguments that the program may free
        self.cleanups: dict[tuple[Step, Unwinding], ir.Block] = {}  # by where they lead, and what they free
        # The bindings refuse a block or value whose first owner is erased, so replaced ops go last.
        self.replaced: list[ir.Operation] = []

    def run(self) -> None:
        body = self.body
        if body.unreachable:  # they have no plan, and their branches and calls would lack flags
            self.build.before(body.op).erase_blocks(body.unreachable)
        self.add_flag_arguments()
        for step in body.order.steps:
            if step.kind is StepKind.JUMP:
                self.jump(step)
            elif step.kind is StepKind.LOOP:
                self.enter_loop(step)
            elif step.kind is StepKind.BRANCH:
                self.add_flag_results(step)
            elif step.kind is StepKind.FREE:
                self.guard_free(step)
            elif step.callee:
                self.call(step)
            if owners := self.owners(self.plan.frees.get(step, ())):
                self.free(self.builder_after(step), owners)
        for op in reversed(self.replaced):
            op.erase()

    def add_flag_arguments(self) -> None:
        body, function, flag = self.body, self.body.function, self.build.flag_type
        for position in self.boundaries.freed(function):
            block = body.blocks[function.body[0].entry]
            self.managed_by_caller[function.arguments[position]] = block.add_argument(flag, body.op.location)
        for entry, block in body.blocks.items():
            for slot in self.flagged(entry):
                self.flags[slot] = block.add_argument(flag, body.values[slot].location)

    def flagged(self, step: Step) -> list[int]:
        return [slot for slot in step.defines if self.plan.ownership[slot] == FLAGGED]

    def owns(self, value: int) -> Flag:
        ownership = self.plan.ownership[value]
        return self.flags[value] if ownership == FLAGGED else ownership == OWNS

    def owners(self, values: Iterable[int]) -> dict[int, Flag]:
        return {value: self.owns(value) for value in values if self.plan.ownership[value] & OWNS}

    def free(self, build: Builder, owners: dict[int, Flag]) -> None:
        for value, owns in owners.items():
            buffer = self.body.values[value]
            with build.only_if(owns) as inner:
                inner.dealloc(buffer if value in self.body.allocated else inner.base(buffer))

    def builder_after(self, step: Step) -> Builder:
        body = self.body
        if step.kind is not StepKind.ENTRY:
            return self.build.at(ir.InsertionPoint.after(body.ops[step]), body.ops[step].location)
        block = body.order.block_of[step]
        if step in body.blocks:
            return self.build.at(ir.InsertionPoint.at_block_begin(body.blocks[step]), body.ops[block.jump].location)
        assert block.parent  # a branch with no `else`, which gets one that ends as its first arm does
        branch, first_yield = body.ops[block.parent], body.ops[block.parent.regions[0][0].jump]
        return self.build.before(self.build.before(branch).inside(branch, region=1).create(first_yield.name))

    # The program's own frees

    def is_managed(self, build: Builder, value: int, buffer: ir.Value) -> Flag:
        """Whether a planned free, here or in a caller, will free this buffer."""
        origin = self.flow.origins[value]
        if origin != MIXED:
            return origin == MANAGED or self.managed_by_caller.get(origin, False)
        managed: Flag = False
        for holder in self.plan.holders[value]:
            if (holds := self.managed_by_caller.get(holder, self.owns(holder))) is not False:
                is_same = build.equal(build.address(buffer), build.address(self.body.values[holder]))
                managed = build.either(managed, build.both(holds, is_same))
        return managed

    def guard_free(self, step: Step) -> None:
        op = self.body.ops[step]
        build = self.build.before(op)
        if (managed := self.is_managed(build, step.uses[0], op.operands[0])) is not False:
            with build.only_if(build.negated(managed)) as inner:
                inner.create(op.name, [op.operands[0]], attributes=attributes_of(op))
            self.replaced.append(op)

    # Flags on calls and control flow

    def call(self, step: Step) -> None:
        assert step.callee
        old, name = self.body.ops[step], self.boundaries.names[step.callee]
        freed, flagged = self.boundaries.freed(step.callee), self.flagged(step)
        if not (freed or flagged) and "callee" in old.attributes:
            old.attributes["callee"] = ir.FlatSymbolRefAttr.get(name)
            return
        build, arguments = self.build.before(old), passed_operands(old, len(step.uses))
        flags = [build.flag(self.is_managed(build, step.uses[position], arguments[position])) for position in freed]
        types = [*old.results.types, *[build.flag_type] * len(flagged)]
        self.replace(step, build.call(name, arguments + flags, types, padded_attributes(old, len(flags), len(flagged))))

    def add_flag_results(self, step: Step, flags: Sequence[ir.Value] = ()) -> None:
        """Replace a branch or loop by one with more results, and with `flags` as more operands."""
        flagged = self.flagged(step)
        if not (flagged or flags):
            return
        old = self.body.ops[step]
        build, attributes = self.build.before(old), attributes_of(old)
        if flags and "operandSegmentSizes" in attributes:
            *others, last = attributes["operandSegmentSizes"]
            attributes |= build.segments(*others, last + len(flags))
        types = [*old.results.types, *[build.flag_type] * len(flagged)]
        new = build.create(old.name, [*old.operands, *flags], types, attributes, regions=len(old.regions))
        move_blocks(old, new)
        self.replace(step, new)

    def replace(self, step: Step, new: ir.Operation) -> None:
        old, results = self.body.ops[step], list(new.results)
        for value, before, after in zip(step.defines, old.results, results, strict=False):
            before.replace_all_uses_with(after)
            if value:
                self.body.values[value] = after
        self.flags.update(zip(self.flagged(step), results[len(step.defines) :], strict=True))
        self.replaced.append(old)

    def enter_loop(self, step: Step) -> None:
        (edge,) = step.edges
        flags: list[ir.Value] = []
        if self.needs_code(edge):
            loop = self.body.ops[step]
            flags = self.pass_flags(self.build.before(loop), edge, passed_operands(loop, len(edge.values)))
        self.add_flag_results(step, flags)

    def jump(self, step: Step) -> None:
        function = self.body.function
        for number, edge in enumerate(step.edges):
            copies = edge.target is function.exit and self.boundaries.copies(function)
            if not (copies or self.needs_code(edge)):
                continue
            op = self.body.ops[step]
            if len(op.successors) > 1 or (len(op.successors) and len(op.operands) != len(edge.values)):
                self.split_edge(op, number, edge)
                continue
            build, passed = self.build.before(op), passed_operands(op, len(edge.values))
            if copies:
                for index, owned in self.cross(build, edge, passed).items():
                    op.operands[index] = give(build, passed[index], owned)
            elif flags := self.pass_flags(build, edge, passed):
                self.replaced.append(op)
                op = build.create(
                    op.name, [*op.operands, *flags], (), attributes_of(op), successors=list(op.successors)
                )
            self.unwind(op, edge)

    def split_edge(self, branch: ir.Operation, number: int, edge: StepEdge) -> None:
        """Give one of a branch's edges a block of its own."""
        target = branch.successors[number]
        types = list(target.arguments.types)[: len(edge.values)]
        block = branch.block.create_after(*types, arg_locs=[branch.location] * len(types))
        branch.successors[number] = block
        build, passed = self.build.at(ir.InsertionPoint(block), branch.location), list(block.arguments)
        self.unwind(build.jump(target, passed + self.pass_flags(build, edge, passed)), edge)

    def unwind(self, end: ir.Operation, edge: StepEdge) -> None:
        """Reach a copy of the terminator `end` through a block for each free, shared with other edges."""
        stack = self.plan.transfers[edge].unwinding
        if stack is None:
            return
        self.replaced.append(end)
        build, passed = self.build.before(end), operands_of(end)
        types, block = [value.type for value in passed], end.block
        while stack and (edge.target, stack) not in self.cleanups:
            block = self.cleanups[edge.target, stack] = block.create_after(*types, arg_locs=[end.location] * len(types))
            build.jump(block, passed)
            build, passed = self.build.at(ir.InsertionPoint(block), end.location), list(block.arguments)
            self.free(build, self.owners([stack.value]))
            stack = stack.rest
        if stack:
            build.jump(self.cleanups[edge.target, stack], passed)
        else:
            build.create(end.name, passed, (), attributes_of(end), successors=list(end.successors))

    def needs_code(self, edge: StepEdge) -> bool:
        transfer = self.plan.transfers[edge]
        return bool(self.flagged(edge.target) or self.owners(transfer.dropped) or transfer.unwinding)

    def pass_flags(self, build: Builder, edge: StepEdge, passed: list[ir.Value]) -> list[ir.Value]:
        """Cross an edge, and return the flags that its target expects."""
        owned = self.cross(build, edge, passed)
        ownership, slots = self.plan.ownership, edge.target.defines
        return [build.flag(flag) for index, flag in owned.items() if ownership[slots[index]] == FLAGGED]

    def cross(self, build: Builder, edge: StepEdge, passed: list[ir.Value]) -> dict[int, Flag]:
        """Free what no slot takes over. Returns, by position, whether each slot owns its buffer."""
        transfer = self.plan.transfers[edge]
        unclaimed = self.owners(transfer.dropped)
        owned: dict[int, Flag] = {}
        for move in transfer.moves:
            flag = move.moved_from is not None and self.owns(move.moved_from)
            certain = self.plan.ownership[move.slot] == OWNS
            claims = [] if flag is True else [value for value in move.claims if value in unclaimed]
            address = build.address(passed[move.index]) if claims else None
            for value in claims:
                other = build.address(self.body.values[value])
                if not certain:
                    flag = build.either(flag, build.both(unclaimed[value], build.equal(address, other)))
                unclaimed[value] = build.both(unclaimed[value], build.unequal(address, other))
            owned[move.index] = certain or flag
        self.free(build, unclaimed)
        return owned
