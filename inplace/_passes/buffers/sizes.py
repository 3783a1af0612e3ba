"""Read the sizes of a function's buffers, and bound them by what is known earlier."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from math import prod
from typing import Any, NamedTuple, TypeAlias, TypeVar

from inplace._analysis.buffers.bounds import Bounds, Merge, ordering
from inplace._analysis.buffers.formulas import Atoms, Formula, most
from inplace._analysis.buffers.ranges import UNKNOWN, Range, exactly, substitute
from inplace._analysis.model.index import Index, Symbol, add, variable
from inplace._mlir import ir
from inplace._mlir.builder import Size, mixed_sizes, operands_of
from inplace._mlir.types import DYNAMIC, width_of
from inplace._mlir.walk import terminator
from inplace._passes.buffers.body import Body
from inplace._passes.buffers.reading import passed_operands
from inplace._passes.homes import is_out_parameter
from inplace._passes.read.indices import Indices
from inplace._registry import ReadInteger, Role, integer_rule_of, size_rule_of, traits_of

T = TypeVar("T")
_MAX_NESTING = 20  # of sizes that are read for the sake of another


class FormulaInput(NamedTuple):
    """What an input of a formula stands for."""

    number: int  # of an argument; those of other values follow
    axis: int | None  # None for an integer itself


Results: TypeAlias = Mapping[FormulaInput, Range]  # of a function's results, by their numbers


class Known(Enum):
    """What the formulas may name."""

    SHAPES = auto()  # the sizes of the arguments other than out-parameters
    ARGUMENTS = auto()  # those of all arguments, and the arguments that are integers
    TOP_LEVEL = auto()  # and whatever the function's first block loads, or gets from a loop, a branch or a call


@dataclass
class ModuleSizes:
    atoms: Atoms = field(default_factory=Atoms)
    results: dict[tuple[ir.Operation, str], Results] = field(default_factory=dict)  # by module and name
    # Integers that we computed from a callee's formula, with the values that we gave to its inputs.
    computed: dict[ir.Value, tuple[Formula, Mapping[FormulaInput, Size]]] = field(default_factory=dict)
    memos: dict[Hashable, Any] = field(default_factory=dict)


class Sizes:
    """It is of no use once an op of the function is erased."""

    def __init__(self, body: Body, module: ModuleSizes, known: Known) -> None:
        self._body, self._module, self._known = body, module, known
        self._entry = body.op.regions[0].blocks[0]
        self.inputs: list[ir.Value] = list(self._entry.arguments)
        self._numbers = {value: number for number, value in enumerate(self.inputs)}
        self.indices = Indices({}, self._evaluate)
        self._bounds = Bounds(self._describe)
        self._extents: dict[tuple[ir.Value, int], Index] = {}
        self._nesting = 0

    def range(self, value: Size, axis: int | None = None) -> Range:
        return self._bounds.of(self.index(value) if axis is None else self.extent(value, axis))

    def elements(self, allocation: ir.Operation) -> Formula | None:
        """At most so many. A size may be nonsense where the program would not have allocated."""
        highs = [self.range(size).high for size in mixed_sizes(allocation.result.type.shape, operands_of(allocation))]
        known = [most(high, 0) for high in highs if high is not None]
        return prod(known) if len(known) == len(highs) else None

    def trips(self, loop: ir.Operation) -> list[Range] | None:
        """Along each induction variable, if the loop counts."""
        ranges = _ranges_of(loop)
        return None if ranges is None else [self._bounds.of(self._count(*each)) for each in ranges]

    def _count(self, lower: Size, upper: Size, step: Size) -> Index:
        apply = self.indices.apply
        distance = apply("sub", self.index(upper), self.index(lower))
        return apply("maxs", apply("ceildiv", distance, apply("maxs", self.index(step), 1)), 0)

    # Integers, in terms of those that no op computes

    def index(self, value: Size) -> Index:
        return value if isinstance(value, int) else self.indices.read(value)

    def extent(self, buffer: ir.Value, axis: int) -> Index:
        type_ = buffer.type
        if isinstance(type_, ir.MemRefType) and 0 <= axis < type_.rank and type_.get_dim_size(axis) != DYNAMIC:
            return int(type_.get_dim_size(axis))
        if (buffer, axis) not in self._extents:
            found = self._ask_rule(buffer, axis) if self._nesting < _MAX_NESTING else None
            self._extents[buffer, axis] = (
                variable(Symbol(is_extent=True, handle=(buffer, axis))) if found is None else found
            )
        return self._extents[buffer, axis]

    def memo(self, function: Callable[[Any], T], argument: Hashable) -> T:
        """As the reader's: the ops' rules are given either."""
        if (key := (function, argument)) not in self._module.memos:
            self._module.memos[key] = function(argument)
        found: T = self._module.memos[key]
        return found

    def _ask_rule(self, value: ir.Value, axis: int | None) -> Index | None:
        if isinstance(value, ir.BlockArgument) or not (rule := size_rule_of(value.owner.operation.name)):
            return None
        if axis is not None and isinstance(value.type, ir.MemRefType) and not 0 <= axis < value.type.rank:
            return None
        if axis is not None and traits_of(value.owner.operation.name).loads:
            return None
        self._nesting += 1
        found = rule(self, value.owner.operation, value.result_number if axis is None else axis)
        self._nesting -= 1
        return found

    def _evaluate(self, op: ir.Operation, value: ir.Value, read: ReadInteger) -> Index | None:
        if value in self._module.computed or not isinstance(value.type, ir.IndexType | ir.IntegerType):
            return None
        if traits_of(op.name).role in (Role.MENTION, Role.CHOOSE) and (rule := integer_rule_of(op.name)):
            return rule(self, op, value, read)
        return self._ask_rule(value, None) if self._nesting < _MAX_NESTING else None

    # The ranges of those

    def _describe(self, symbol: Symbol) -> Range | Merge:
        value, axis = symbol.handle if symbol.is_extent else (symbol.handle, None)
        if axis is None and width_of(value) > 64:
            return UNKNOWN
        if isinstance(value, ir.BlockArgument):
            return self._input(value, axis) if value.owner == self._entry else self._block_argument(value, axis)
        op = value.owner.operation
        if axis is None and value in self._module.computed:
            formula, given = self._module.computed[value]
            return substitute(formula, lambda atom: self.range(given[atom.key]))
        # It may have been left unread only because it lies deep in an expression.
        found = self._evaluate(op, value, self.index) if axis is None else self._ask_rule(value, axis)
        if found is not None:
            return Merge([found])
        if self._known is Known.TOP_LEVEL and op.block == self._entry:
            return self._input(value, axis)
        return self._result(op, value, axis)

    def _input(self, value: ir.Value, axis: int | None) -> Range:
        if axis is not None and not (isinstance(value.type, ir.MemRefType) and 0 <= axis < value.type.rank):
            return UNKNOWN
        if axis is None and width_of(value) == 1:
            return Range(-1, 0)
        if self._known is Known.SHAPES and (axis is None or is_out_parameter(self._body.op, value.arg_number)):
            return UNKNOWN
        if value not in self._numbers:
            self._numbers[value] = len(self.inputs)
            self.inputs.append(value)
        return exactly(self._module.atoms.get("input", (), FormulaInput(self._numbers[value], axis), axis is not None))

    def _all(self, values: Sequence[ir.Value], axis: int | None) -> list[Index]:
        return [self.index(value) if axis is None else self.extent(value, axis) for value in values]

    def _result(self, op: ir.Operation, value: ir.Value, axis: int | None) -> Range | Merge:
        role, place = traits_of(op.name).role, value.result_number - len(op.results)
        if role is Role.CHOOSE:
            return Merge(self._all(passed_operands(op, 2), axis))
        if role is Role.BRANCH:
            return Merge(self._all([value for region in op.regions for value in _yielded(region, place)], axis))
        if role is Role.LOOP:
            last = op.regions[len(op.regions) - 1].blocks[0]
            ended = last.arguments[len(last.arguments) + place]
            return Merge(self._all(_yielded(op.regions[0], place) if len(op.regions) > 1 else [ended], axis))
        if role is Role.CALL and "callee" in op.attributes:
            results = self._module.results.get((self._body.table, op.attributes["callee"].value), {})
            low, high = results.get(FormulaInput(value.result_number, axis), UNKNOWN)
            return Range(self._at_call(op, low).low, self._at_call(op, high).high)
        return UNKNOWN

    def _at_call(self, call: ir.Operation, formula: Formula | None) -> Range:
        if formula is None:
            return UNKNOWN
        return substitute(formula, lambda atom: self.range(call.operands[atom.key.number], atom.key.axis))

    def _block_argument(self, value: ir.Value, axis: int | None) -> Range | Merge:
        block = value.owner
        op, place = block.owner.operation, value.arg_number - len(block.arguments)
        if block != block.region.blocks[0]:
            return self._jumped_to(block, value.arg_number, axis)
        ranges = _ranges_of(op)
        if ranges and value.arg_number < len(ranges):
            lower, upper, _ = ranges[value.arg_number]
            return Range(self.range(lower).low, self._bounds.of(add(self.index(upper), -1)).high)
        if traits_of(op.name).role is not Role.LOOP or (len(op.regions) == 1 and not value.arg_number):
            return UNKNOWN
        if block != op.regions[0].blocks[0]:
            (given,) = _yielded(op.regions[0], place)
            guard = self.index(terminator(op.regions[0].blocks[0]).operands[0])
            return Merge([self._below(self._all([given], axis)[0], guard)])
        again = _yielded(op.regions[len(op.regions) - 1], place)
        first = op.operands[len(op.operands) + place]
        return Merge(self._all([first], axis), self._all(again, axis), self._count(*ranges[0]) if ranges else None)

    def _below(self, index: Index, guard: Index) -> Index:
        """The same number where the guard holds, in a form that shows the limit that the guard sets."""
        test = ordering(guard)
        return self.indices.apply("mins", index, add(test[1], -test[2])) if test and test[0] == index else index

    def _jumped_to(self, block: ir.Block, position: int, axis: int | None) -> Range | Merge:
        starts = self._body.block_starts
        first, again = list[ir.Value](), list[ir.Value]()
        for source in dict.fromkeys(block.predecessors):
            jump = terminator(source)
            if traits_of(jump.name).role is not Role.JUMP or source not in starts:
                return UNKNOWN
            place = len(jump.operands)
            for target in reversed(list(jump.successors)):
                place -= len(target.arguments)
                if target == block:
                    (first if starts[source] < starts[block] else again).append(jump.operands[place + position])
        return Merge(self._all(first, axis), self._all(again, axis))


def _ranges_of(op: ir.Operation) -> Sequence[Sequence[Size]] | None:
    ranges = traits_of(op.name).ranges
    return ranges(op) if ranges else None


def _yielded(region: ir.Region, place: int) -> list[ir.Value]:
    """`place` counts from the end."""
    ends = [end for end in map(terminator, region.blocks) if traits_of(end.name).role is Role.YIELD]
    return [end.operands[len(end.operands) + place] for end in ends]
