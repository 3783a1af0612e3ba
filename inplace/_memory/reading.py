"""Read a function into the steps of `analysis.memory`, keeping the way back to its ops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from iree.compiler import ir

from analysis.memory.graphs import order_blocks
from analysis.memory.layout import Layout
from analysis.memory.program import FOREIGN, Block, Edge, Function, Kind, Step
from inplace._memory.types import Sort

if TYPE_CHECKING:
    from inplace._memory.symbols import Symbols

EXITS = frozenset({"func.return", "scf.yield", "scf.condition", "affine.yield", "memref.alloca_scope.return"})
BRANCHES = frozenset({"cf.br", "cf.cond_br", "cf.switch"})
ELEMENTWISE_DIALECTS = ("arith.", "math.")
DIALECTS_WITHOUT_CALLS = ("arith.", "linalg.", "memref.", "scf.", "cf.", "vector.", "affine.", "tensor.")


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
        _Reader(self).read()
        self.layout = Layout(self.function)


class _Reader:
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
            RULES.get(op.name, _access)(self, op)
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
            RULES.get(last.name, _access)(self, last)
            single = len(entries) == 1 and not exit_
            self.escaping += (v for v in _named_in(self.steps[start:]) if v >= first_own or not single)
            edges = [Edge(target, [FOREIGN] * len(target.defines)) for target in targets or [Step(Kind.ENTRY)]]
        self.add(last, Kind.JUMP).edges = edges


def passed_operands(op: ir.Operation, count: int) -> list[ir.Value]:
    """The values that a loop or a terminator passes on: they are its last operands."""
    return list(op.operands)[-count:] if count else []


def _named_in(steps: list[Step]) -> Iterator[int]:
    pending = list(steps)
    for step in pending:
        yield from step.uses
        yield from step.defines
        for edge in step.edges:
            yield from edge.values
        pending += (inner for region in step.regions for block in region for inner in block.steps)


Rule = Callable[[_Reader, ir.Operation], None]
RULES: dict[str, Rule] = {}


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def _access(reader: _Reader, op: ir.Operation) -> None:
    """Any op may access what it is given, and its results may refer to it."""
    if not op.name.startswith(DIALECTS_WITHOUT_CALLS):
        reader.body.symbols.note_mentions(op)
    uses = reader.known(op.operands)
    regions = []
    first_inner = len(reader.body.values)
    if op in reader.parents:
        regions = [reader.region(region, Step(Kind.ENTRY), None) for region in op.regions]
    referring = [result for result in op.results if reader.sorts[result.type] is not Sort.PLAIN]
    if referring and regions:
        inner = _named_in([step for region in regions for block in region for step in block.steps])
        uses += dict.fromkeys(value for value in inner if 0 < value < first_inner)
    if uses or regions:
        step = reader.add(op, Kind.OPAQUE if regions else Kind.ACCESS, uses, [reader.new(r) for r in referring])
        step.regions = regions


@_rule("memref.alloc")
def _allocate(reader: _Reader, op: ir.Operation) -> None:
    value = reader.new(op.result)
    reader.add(op, Kind.ALLOCATE, (), [value])
    reader.body.allocated.add(value)


@_rule("memref.dealloc")
def _free(reader: _Reader, op: ir.Operation) -> None:
    reader.add(op, Kind.FREE, reader.placed(op.operands))


@_rule(
    "memref.subview",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.reinterpret_cast",
    "memref.transpose",
    "memref.assume_alignment",
    "memref.extract_strided_metadata",
    "memref.reshape",
)
def _view(reader: _Reader, op: ir.Operation) -> None:
    if source := reader.numbers.get(op.operands[0]):
        reader.numbers[op.results[0]] = source
        reader.add(op, Kind.MENTION, [source])
    if op.name == "memref.reshape":
        reader.add(op, Kind.ACCESS, reader.known([op.operands[1]]))


@_rule("memref.view")
def _carve(reader: _Reader, op: ir.Operation) -> None:
    """Unlike other views, this one moves the pointer by which we tell buffers apart."""
    body, source = reader.body, op.operands[0]
    if not (base := reader.numbers.get(source)):
        return
    only_use = len(list(islice(source.uses, 2))) == 1
    if only_use and base in body.allocated and body.values[base] == source and source.owner.operation.block == op.block:
        reader.numbers[op.result], body.values[base] = base, op.result
        body.allocated.remove(base)
        reader.add(op, Kind.MENTION, [base])
    else:
        reader.add(op, Kind.CARVE, [base], [reader.new(op.result)])


@_rule("memref.dim", "memref.rank")
def _mention(reader: _Reader, op: ir.Operation) -> None:
    reader.add(op, Kind.MENTION, reader.known(op.operands))


@_rule("memref.extract_aligned_pointer_as_index")
def _take_address(reader: _Reader, op: ir.Operation) -> None:
    _mention(reader, op)
    if any(use.owner.operation.name != "arith.cmpi" for use in op.result.uses):
        reader.escaping += reader.known(op.operands)


@_rule("memref.store", "affine.store")
def _store(reader: _Reader, op: ir.Operation) -> None:
    reader.escaping += reader.known([op.operands[0]])
    _access(reader, op)


@_rule("bufferization.dealloc", "gpu.dealloc")
def _give_away(reader: _Reader, op: ir.Operation) -> None:
    reader.escaping += reader.known(op.operands)
    _access(reader, op)


@_rule("arith.select")
def _choose(reader: _Reader, op: ir.Operation) -> None:
    if reader.is_buffer(op.result.type):
        reader.add(op, Kind.CHOOSE, reader.placed(passed_operands(op, 2)), [reader.new(op.result)])
    else:
        _access(reader, op)


@_rule("func.call", "func.call_indirect", "bufferization.clone", "memref.realloc")
def _call(reader: _Reader, op: ir.Operation) -> None:
    """Whatever has no body to look at returns buffers that are the caller's to free."""
    body, uses = reader.body, reader.placed(op.operands)
    step = reader.add(op, Kind.CALL, uses, reader.slots(op.results))
    if op.name == "func.call" and (callee := body.symbols.find(body.table, op.attributes["callee"].value)):
        step.callee = callee.function
    elif op.name == "memref.realloc":
        reader.escaping.append(uses[0])
    if others := [reader.new(result) for result in op.results if reader.sorts[result.type] is Sort.OTHER]:
        reader.add(op, Kind.ACCESS, uses, others)


@_rule("scf.if", "scf.index_switch", "scf.execute_region", "affine.if", "memref.alloca_scope")
def _branch(reader: _Reader, op: ir.Operation) -> None:
    step = reader.add(op, Kind.BRANCH, (), reader.slots(op.results))
    step.regions = [reader.region(region, Step(Kind.ENTRY), step) for region in op.regions]


@_rule("scf.for", "affine.for", "scf.while")
def _loop(reader: _Reader, op: ir.Operation) -> None:
    """Each region yields to the next, and the last to the first."""
    step = reader.add(op, Kind.LOOP, (), reader.slots(op.results))
    skipped = int(op.name != "scf.while")  # the induction variable
    entries = [Step(Kind.ENTRY, defines=reader.slots(list(r.blocks[0].arguments)[skipped:])) for r in op.regions]
    step.edges = [reader.edge(entries[0], passed_operands(op, len(entries[0].defines)))]
    step.mirrors = entries[-1]
    step.regions = [
        reader.region(region, entry, entries[number - 1])
        for number, (region, entry) in enumerate(zip(op.regions, entries, strict=True))
    ]
