"""Read a function into the steps of `analysis/buffers`, keeping the way back to its ops."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice

from inplace._analysis.buffers.liveness import MANY
from inplace._analysis.buffers.numbering import StepOrder
from inplace._analysis.buffers.program import (
    FOREIGN,
    BufferBlock,
    Escape,
    Step,
    StepEdge,
    StepKind,
    named_in,
)
from inplace._analysis.graph.graphs import Dominators
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.walk import nested_ops
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.sorts import AWAITABLE, REFERRING, Sort, Sorts
from inplace._registry import Role, traits_of


def passed_operands(op: ir.Operation, count: int) -> list[ir.Value]:
    """The values that a loop, a call or a terminator passes on: they are its last operands."""
    return operands_of(op, len(op.operands) - count)


class BodyReader:
    def __init__(self, body: Body, sorts: Sorts, read_op: Callable[[BodyReader, ir.Operation], None]) -> None:
        """`read_op` adds the steps of one op, and calls `region` for its regions."""
        self.body = body
        self.function = body.function
        self.sorts = sorts
        self._read_op = read_op
        self.numbers: dict[ir.Value, int] = {}
        self.addresses: set[int] = set()  # values that are computed from a buffer's address
        self.carved: set[int] = set()  # the bases of the parts so far
        self.adopted: set[ir.Value] = set()  # results of waits that take over what a task allocated
        self.contents: dict[ir.Block, list[ir.Operation]] = {}
        self.parents: set[ir.Operation] = set()  # ops whose regions hold more than scalar arithmetic
        self.steps: list[Step] = []  # of the block being read

    def read(self, as_empty: bool) -> None:
        body, function = self.body, self.function
        body.ops, body.blocks, body.values, body.allocated = {}, {}, [None], set()
        body.unreachable, body.compound, body.direct_calls, body.indirect_calls, body.is_stale = [], [], [], [], False
        if not as_empty:
            self._collect()
        function.escaping, function.returned_inside, function.tasks, function.tag_waits = [], [], [], set()
        results = [self.new(None) if self.is_buffer(type_) else FOREIGN for type_ in body.signature.results]
        function.exit = Step(StepKind.ENTRY, defines=results)
        function.arguments = [self._argument(*pair) for pair in enumerate(body.op.regions[0].blocks[0].arguments)]
        if as_empty:
            function.body = [BufferBlock([Step(StepKind.ENTRY), Step(StepKind.JUMP)])]
        else:
            exit_ = None if body.is_foreign else function.exit
            function.body = self.region(body.op.regions[0], Step(StepKind.ENTRY), exit_)
        function.value_count = len(body.values)
        body.order = StepOrder(function)
        body.block_starts = {block: entry.position for entry, block in body.blocks.items()}

    def _argument(self, position: int, value: ir.Value) -> int:
        if position in self.body.address_arguments:
            return self.new_address(value)
        return self.new(value) if self.sorts[value.type] in (Sort.BUFFER, *REFERRING) else FOREIGN

    def _collect(self) -> None:
        """Sort the ops by block. Arithmetic on numbers is left out, unless some of them are addresses."""
        ops = nested_ops(self.body.op)
        names = [op.name for op in ops]
        roles = {name: traits_of(name).role for name in set(names)}
        if Role.MODULE in roles.values():
            ops = nested_ops(self.body.op, skips=lambda op: roles[op.name] is Role.MODULE)
            names = [op.name for op in ops]
        has_addresses = bool(self.body.address_arguments) or Role.ADDRESS in roles.values()
        skipped = set() if has_addresses else {n for n, role in roles.items() if role in (Role.MENTION, Role.CHOOSE)}
        tables = {name for name, role in roles.items() if role is Role.MODULE}
        for op, name in zip(ops[1:], names[1:], strict=True):
            if name in tables:
                self.body.symbols.add_table(op)
            elif name not in skipped or not self._is_arithmetic(op):
                block = op.block
                if (contents := self.contents.get(block)) is None:
                    contents = self.contents[block] = []
                    self.parents.add(op.parent)
                contents.append(op)

    def _is_arithmetic(self, op: ir.Operation) -> bool:
        """A terminator counts only if its block holds nothing else."""
        results = op.results
        if not (self.sorts[results[0].type] is Sort.PLAIN if len(results) else op.block not in self.contents):
            return False
        operands = op.operands
        return not len(operands) or self.sorts[operands[0].type] is Sort.PLAIN

    def is_buffer(self, type_: ir.Type) -> bool:
        return self.sorts[type_] is Sort.BUFFER

    def new(self, value: ir.Value) -> int:
        number = self.numbers[value] = len(self.body.values)
        self.body.values.append(value)
        return number

    def new_address(self, value: ir.Value) -> int:
        self.addresses.add(number := self.new(value))
        return number

    def slots(self, values: Sequence[ir.Value]) -> list[int]:
        """Number the buffers among some values, keeping their places."""
        return [self.new(value) if self.is_buffer(value.type) else FOREIGN for value in values]

    def tokens(self, values: Sequence[ir.Value]) -> list[Hashable]:
        """The tokens among some values, keeping their places."""
        return [value if self.sorts[value.type] in AWAITABLE else None for value in values]

    def entry(self, arguments: Sequence[ir.Value]) -> Step:
        return Step(StepKind.ENTRY, defines=self.slots(arguments), gives=self.tokens(arguments))

    def known(self, values: Sequence[ir.Value]) -> list[int]:
        return [number for number in map(self.numbers.get, values) if number]

    def placed(self, values: Sequence[ir.Value]) -> list[int]:
        return [self.numbers.get(value, FOREIGN) for value in values]

    def add(self, op: ir.Operation, kind: StepKind, uses: Sequence[int] = (), defines: Sequence[int] = ()) -> Step:
        step = Step(kind, uses, defines)
        self.steps.append(step)
        self.body.ops[step] = op
        return step

    def escape(self, values: Iterable[int], why: Escape) -> None:
        self.function.escaping += ((v, Escape.ADDRESS if v in self.addresses else why) for v in values if v)

    def edge(self, target: Step, operands: Sequence[ir.Value]) -> StepEdge:
        values = self.placed(operands)
        for value, slot in zip(values, target.defines, strict=True):
            if value and not slot and target is self.function.exit and value not in self.addresses:
                self.function.returned_inside.append(value)
            elif not slot:
                self.escape([value], Escape.PASSED)
        return StepEdge(target, values, self.tokens(operands))

    def region(self, region: ir.Region, entry: Step, exit_: Step | None) -> list[BufferBlock]:
        """`exit_` is where a yield goes, or None if we do not know."""
        blocks = list(region.blocks)
        if not blocks:
            return [BufferBlock([entry, Step(StepKind.JUMP, edges=[StepEdge(exit_ or Step(StepKind.ENTRY), ())])])]
        order, dominators = blocks, {}
        if len(blocks) > 1:
            graph = {block: self._successors(block) for block in blocks}
            tree = Dominators(blocks[0], graph)
            if len(blocks) > MANY:  # with early exits first, few edges jump over the blocks that go on
                tree = Dominators(blocks[0], {block: sorted(graph[block], key=tree.size) for block in tree.preorder()})
            order, dominators = tree.preorder(), tree.parents
        entries = {blocks[0]: entry} | {block: self.entry(block.arguments) for block in order[1:]}
        self.body.unreachable += (block for block in blocks if block not in entries)
        outer = self.steps
        read: dict[ir.Block, BufferBlock] = {}
        for block in order:
            self.steps = [entries[block]]
            self.body.blocks[entries[block]] = block
            read[block] = BufferBlock(self.steps, read[dominators[block]] if block in dominators else None)
            self._block(self.contents.get(block, []), entries, exit_)
        self.steps = outer
        return list(read.values())

    def _successors(self, block: ir.Block) -> list[ir.Block]:
        return list(self.contents[block][-1].successors) if block in self.contents else []

    def _block(self, ops: list[ir.Operation], entries: dict[ir.Block, Step], exit_: Step | None) -> None:
        if not ops:
            self.steps.append(Step(StepKind.JUMP))
            return
        first_own = len(self.body.values)
        for op in ops[:-1]:
            self._read_op(self, op)
        last = ops[-1]
        role, targets = traits_of(last.name).role, [entries[block] for block in last.successors]
        if exit_ and role in (Role.YIELD, Role.RETURN):
            edges = [self.edge(exit_, passed_operands(last, len(exit_.defines)))]
        elif role is Role.JUMP:
            operands = iter(passed_operands(last, sum(len(target.defines) for target in targets)))
            edges = [self.edge(target, list(islice(operands, len(target.defines)))) for target in targets]
        elif role is Role.YIELD and self._read_reductions(last):
            edges = [StepEdge(Step(StepKind.ENTRY), ())]
        else:
            # Nothing can be freed after this op, and we cannot follow what it passes to other blocks.
            start = len(self.steps)
            self._read_op(self, last)
            single = len(entries) == 1 and not exit_
            self.escape((v for v in named_in(self.steps[start:]) if v >= first_own or not single), Escape.PASSED)
            edges = [StepEdge(target, [FOREIGN] * len(target.defines)) for target in targets or [Step(StepKind.ENTRY)]]
        self.add(last, StepKind.JUMP).edges = edges

    def _read_reductions(self, op: ir.Operation) -> bool:
        """The regions of a terminator that reduces numbers run once each, in order, as its block ends."""
        ends = [self.contents.get(region.blocks[0], [])[-1:] for region in op.regions]
        yields = all(end and traits_of(end[0].name).role is Role.YIELD for end in ends)
        if not (ends and yields and all(self.sorts[value.type] is Sort.PLAIN for value in op.operands)):
            return False
        self.escape(self.known(op.operands), Escape.PASSED)
        for region in op.regions:
            step = self.add(op, StepKind.BRANCH)
            step.is_final, step.regions = True, [self.region(region, Step(StepKind.ENTRY), step)]
        return True
