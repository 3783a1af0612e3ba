"""Read a function into the steps of `analysis/buffers`, keeping the way back to its ops."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from inplace._analysis.buffers.graphs import order_blocks
from inplace._analysis.buffers.numbering import Layout
from inplace._analysis.buffers.program import FOREIGN, Block, Edge, Function, Kind, Step, named_in
from inplace._mlir import ir
from inplace._passes.memory.rules import passed_operands, read_op
from inplace._passes.memory.types import Sort

if TYPE_CHECKING:
    from inplace._passes.memory.symbols import Symbols

EXITS = frozenset({"func.return", "scf.yield", "scf.condition", "affine.yield", "memref.alloca_scope.return"})
BRANCHES = frozenset({"cf.br", "cf.cond_br", "cf.switch"})
ELEMENTWISE_DIALECTS = ("arith.", "math.")


class Body:
    """A function with a body."""

    layout: Layout
    ops: dict[Step, ir.Operation]
    blocks: dict[Step, ir.Block]  # by entry; the missing `else` of an `if` has none
    values: list[ir.Value]
    allocated: set[int]  # values that are an allocation itself, and no view of it
    unreachable: list[ir.Block]

    def __init__(self, op: ir.Operation, symbols: Symbols) -> None:
        self.op = op
        self.symbols = symbols
        self.name: str = op.attributes["sym_name"].value
        self.table = op.parent
        self.function = Function()

    def read(self) -> None:
        self.ops, self.blocks, self.values, self.allocated, self.unreachable = {}, {}, [None], set(), []
        Reader(self).read()
        self.layout = Layout(self.function)


class Reader:
    def __init__(self, body: Body) -> None:
        self.body = body
        self.sorts = body.symbols.sorts
        self.numbers: dict[ir.Value, int] = {}
        self.escaping: list[int] = []
        self.contents: dict[ir.Block, list[ir.Operation]] = {}
        self.parents: set[ir.Operation] = set()  # ops whose regions hold more than scalar arithmetic
        self.steps: list[Step] = []  # of the block being read

    def read(self) -> None:
        op, function = self.body.op, self.body.function
        op.walk(self.collect, ir.WalkOrder.PRE_ORDER)
        results = op.attributes["function_type"].value.results
        function.exit = Step(Kind.ENTRY, defines=[self.new(None) if self.is_buffer(t) else FOREIGN for t in results])
        function.arguments = self.slots(op.regions[0].blocks[0].arguments)
        function.body = self.region(op.regions[0], Step(Kind.ENTRY), function.exit)
        function.escaping = self.escaping
        function.value_count = len(self.body.values)

    def collect(self, op: ir.Operation) -> ir.WalkResult:
        name = op.name
        if name.startswith(ELEMENTWISE_DIALECTS) and self.sorts[op.results[0].type] is Sort.PLAIN:
            return ir.WalkResult.ADVANCE
        if name == "builtin.module":
            self.body.symbols.add_table(op)
            return ir.WalkResult.SKIP
        block = op.block
        if (ops := self.contents.get(block)) is not None:
            ops.append(op)
        elif name != "linalg.yield":
            self.contents[block] = [op]
            self.parents.add(op.parent)
        return ir.WalkResult.ADVANCE

    def is_buffer(self, type_: ir.Type) -> bool:
        return self.sorts[type_] is Sort.BUFFER

    def new(self, value: ir.Value) -> int:
        number = self.numbers[value] = len(self.body.values)
        self.body.values.append(value)
        return number

    def slots(self, values: Sequence[ir.Value]) -> list[int]:
        """Number the buffers among some values, keeping their places."""
        return [self.new(value) if self.is_buffer(value.type) else FOREIGN for value in values]

    def known(self, values: Sequence[ir.Value]) -> list[int]:
        return [number for number in map(self.numbers.get, values) if number]

    def placed(self, values: Sequence[ir.Value]) -> list[int]:
        return [self.numbers.get(value, FOREIGN) for value in values]

    def add(self, op: ir.Operation, kind: Kind, uses: Sequence[int] = (), defines: Sequence[int] = ()) -> Step:
        step = Step(kind, uses, defines)
        self.steps.append(step)
        self.body.ops[step] = op
        return step

    def edge(self, target: Step, operands: Sequence[ir.Value]) -> Edge:
        values = self.placed(operands)
        self.escaping += (value for value, slot in zip(values, target.defines, strict=True) if value and not slot)
        return Edge(target, values)

    def region(self, region: ir.Region, entry: Step, exit_: Step | None) -> list[Block]:
        """`exit_` is where a yield goes, or None if we do not know."""
        blocks = list(region.blocks)
        if not blocks:
            return [Block([entry, Step(Kind.JUMP, edges=[Edge(exit_ or Step(Kind.ENTRY), ())])])]
        order: list[tuple[int, int | None]] = [(0, None)]
        if len(blocks) > 1:
            index = {block: number for number, block in enumerate(blocks)}
            order = order_blocks({index[block]: [index[s] for s in self.successors(block)] for block in blocks})
        entries = {blocks[0]: entry}
        entries.update((blocks[n], Step(Kind.ENTRY, defines=self.slots(blocks[n].arguments))) for n, _ in order[1:])
        self.body.unreachable += (block for block in blocks if block not in entries)
        outer = self.steps
        read: dict[int | None, Block] = {}
        for number, dominator in order:
            block = blocks[number]
            self.steps = [entries[block]]
            self.body.blocks[entries[block]] = block
            read[number] = Block(self.steps, read.get(dominator))
            self.block(self.contents.get(block, []), entries, exit_)
        self.steps = outer
        return list(read.values())

    def successors(self, block: ir.Block) -> list[ir.Block]:
        return list(self.contents[block][-1].successors) if block in self.contents else []

    def block(self, ops: list[ir.Operation], entries: dict[ir.Block, Step], exit_: Step | None) -> None:
        if not ops:
            self.steps.append(Step(Kind.JUMP))
            return
        first_own = len(self.body.values)
        for op in ops[:-1]:
            read_op(self, op)
        last = ops[-1]
        targets = [entries[block] for block in last.successors]
        if exit_ and last.name in EXITS:
            edges = [self.edge(exit_, passed_operands(last, len(exit_.defines)))]
        elif last.name in BRANCHES:
            operands = iter(passed_operands(last, sum(len(target.defines) for target in targets)))
            edges = [self.edge(target, list(islice(operands, len(target.defines)))) for target in targets]
        else:
            # Nothing can be freed after this op, and what it hands to other blocks is beyond us.
            start = len(self.steps)
            read_op(self, last)
            single = len(entries) == 1 and not exit_
            self.escaping += (v for v in named_in(self.steps[start:]) if v >= first_own or not single)
            edges = [Edge(target, [FOREIGN] * len(target.defines)) for target in targets or [Step(Kind.ENTRY)]]
        self.add(last, Kind.JUMP).edges = edges
