"""Turns the ops of one function into steps. An op with no meaning of its own gets one from its traits."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import Any, TypeAlias

from inplace._analysis.checker.symbolic.code import (
    BOOLEAN,
    INDEX,
    Affine,
    Argument,
    Block,
    Edge,
    Function,
    Kind,
    Module,
    Origin,
    Sort,
    Step,
    Storage,
    Type,
    Variable,
)
from inplace._mlir import ir, own_types
from inplace._mlir.builder import attributes_of, operands_of
from inplace._mlir.stand_ins import spelled
from inplace._mlir.types import DYNAMIC, element_bytes, is_builtin_tensor, is_memref, is_scalar, statics
from inplace._mlir.versions import RENAMED
from inplace._mlir.walk import nested_ops
from inplace._ops import affine_integers
from inplace._ops.meanings.homes import Homes
from inplace._registry import Purity, Role, traits_of

Meaning: TypeAlias = Callable[["Lifter", "ir.Operation"], Sequence[Argument] | None]
_MEANINGS: dict[str | Role, Meaning] = {}
_REMARKS = ("__inplace", "inplace.", "operandSegmentSizes", "linalg.memoized")  # they change nothing that is computed
_AS_CHOSEN = {Role.RESERVE: Role.ALLOCATE, Role.RELEASE: Role.FREE}


class Unsupported(Exception):
    """Says why an op has no meaning here."""


def meaning(*names: str | Role) -> Callable[[Meaning], Meaning]:
    """The function gives the op's results. `dialect.*` stands for the dialect's other ops."""

    def register(function: Meaning) -> Meaning:
        _MEANINGS.update(dict.fromkeys(names, function))
        return function

    return register


def _expressions(affine_map: ir.AffineMap) -> tuple[Affine, ...]:
    dims: int = affine_map.n_dims

    def convert(expr: ir.AffineExpr) -> Affine:
        if isinstance(expr, ir.AffineConstantExpr):
            return int(expr.value)
        if isinstance(expr, ir.AffineDimExpr | ir.AffineSymbolExpr):
            return "input", int(expr.position) + dims * isinstance(expr, ir.AffineSymbolExpr)
        return affine_integers.OPERATORS[type(expr).__name__], convert(expr.lhs), convert(expr.rhs)

    return tuple(map(convert, affine_map.results))


class Types(dict["ir.Type", Type]):
    """What the types and the affine maps of one module are to the checker."""

    def __init__(self) -> None:
        self.expressions = cache(_expressions)

    def __missing__(self, mlir: ir.Type) -> Type:
        if own := own_types.of_tensor(mlir) or own_types.of_buffer(mlir):
            # Its one size stands for whatever shape it has.
            sort = Sort.ARRAY if own_types.of_tensor(mlir) else Sort.BUFFER
            found = Type(sort, spelled(mlir).replace(own_types.name_of(mlir), own.name, 1), shape=(None,))
        elif is_memref(mlir) or is_builtin_tensor(mlir) or (isinstance(mlir, ir.VectorType) and not mlir.scalable):
            sort, element = Sort.BUFFER if is_memref(mlir) else Sort.ARRAY, mlir.element_type
            shape = statics(mlir.shape) if mlir.has_rank else None
            found = Type(sort, spelled(element), shape=shape, element_bytes=element_bytes(element))
        elif isinstance(mlir, ir.IntegerType) and mlir.width <= 64:
            found = BOOLEAN if mlir.width == 1 else Type(Sort.INTEGER, str(mlir), mlir.width)
        elif spelled(mlir) in ("!async.token", "!async.group"):
            found = Type(Sort.TOKEN, spelled(mlir))
        else:
            found = INDEX if isinstance(mlir, ir.IndexType | ir.FunctionType) else Type(Sort.OTHER, spelled(mlir))
        if found.sort in (Sort.ARRAY, Sort.OTHER) and not is_scalar(mlir):
            found = found._replace(may_refer=True)
        self[mlir] = found
        return found


class Lifter:
    def __init__(
        self,
        module: Module,
        function: Function,
        types: Types,
        described: Mapping[str, Meaning],
        prefix: str,
        addressed: Sequence[str],
    ) -> None:
        self.module, self.function, self.types, self._described = module, function, types, described
        self.prefix = prefix  # of the symbols that the function names
        self.addressed = addressed  # the names of the functions whose addresses are taken
        self.origin = function.origin
        self.block = Block([])
        self.values: dict[ir.Value, Argument] = {}
        self.blocks: dict[ir.Block, Block] = {}
        self.loop_indices: list[Variable] = []  # of the structured op whose payload this is
        self.homes = Homes()
        self.tokens: dict[ir.Value, Argument] = {}  # of the task that gives an async.value
        self.sizes_in: dict[Argument, dict[Argument, Argument]] = {}  # what was last stored in a reshape's shape
        self.mask: Sequence[Argument] = ()  # of the op inside a vector.mask
        self.inlined = [function]  # the functions whose bodies are being lifted

    # Ops, blocks and regions

    def op(self, op: ir.Operation) -> None:
        outer, block, count = self.origin, self.block, len(self.block.steps)
        self.origin = Origin(name := op.name, op)
        results = op.results
        self.module.is_on_memrefs &= not traits_of(name).is_bridge
        try:
            values = (self._described.get(name) or _meaning_of(name))(self, op)
        except Unsupported as error:
            self.block = block
            del block.steps[count:]
            values = self.emit(Kind.UNKNOWN, [], self.result_types(op), f"{name} {error}")
        for k, value in enumerate(values or ()):
            self.values[results[k]] = value
        self.origin = outer

    def inline(self, block: ir.Block, arguments: Iterable[Argument]) -> ir.Operation:
        """All but the terminator, which it gives."""
        self.values.update(zip(block.arguments, arguments, strict=False))
        *body, end = (op.operation for op in block.operations)
        for op in body:
            self.op(op)
        return end

    def region(self, region: ir.Region) -> Block:
        blocks = list(region.blocks)
        for block in blocks:
            self.blocks[block] = Block([Variable(self.types[type_]) for type_ in block.arguments.types])
        pending, seen = blocks[:1], set(blocks[:1])
        for block in pending:  # a block is reached after all that dominate it
            with self.inside(self.blocks[block]) as lifted:
                self.op(end := self.inline(block, lifted.parameters))
                if not lifted.steps or lifted.steps[-1].kind not in (Kind.JUMP, Kind.YIELD):
                    raise Unsupported(f"holds {end.name}, which the checker does not know")
            pending += [target for target in dict.fromkeys(end.successors) if target not in seen]
            seen.update(end.successors)
        return self.blocks[blocks[0]]

    @contextmanager
    def inside(self, block: Block | Sequence[Type]) -> Iterator[Block]:
        outer = self.block
        self.block = block if isinstance(block, Block) else Block(list(map(Variable, block)))
        try:
            with self.homes.scope():
                yield self.block
        finally:
            self.block = outer

    # What an op has

    def operands(self, op: ir.Operation) -> list[Argument]:
        return [self.values[value] for value in operands_of(op)]

    def segments(self, op: ir.Operation) -> list[list[Argument]]:
        operands = iter(self.operands(op))
        return [[next(operands) for _ in range(count)] for count in op.attributes["operandSegmentSizes"]]

    def result_types(self, op: ir.Operation) -> list[Type]:
        return [self.types[type_] for type_ in op.results.types]

    def key(self, op: ir.Operation, results: Iterable[Type]) -> tuple[str, Hashable, Hashable]:
        """Ops with one key compute one function."""
        attributes = attributes_of(op).items()
        named = sorted((name, str(value)) for name, value in attributes if not name.startswith(_REMARKS))
        return op.name, tuple(named), tuple(type_.element for type_ in results)

    def closure(self, op: ir.Operation) -> tuple[Hashable, list[Argument]]:
        """A key for regions that the checker does not enter, and the values from outside that they use."""
        if not len(op.regions):
            return (), []
        ops = nested_ops(op)
        blocks = {
            block: (k, j) for k, each in enumerate(ops) for j, region in enumerate(each.regions) for block in region
        }
        values = [*(value for block in blocks for value in block.arguments), *(r for o in ops[1:] for r in o.results)]
        numbers, own, places = {value: k for k, value in enumerate(values)}, len(values), list(blocks)
        parts: list[Hashable] = [
            (place, len(block.arguments), len(block.operations)) for block, place in blocks.items()
        ]
        for inner in ops[1:]:
            if traits_of(inner.name).is_bridge or any(map(_is_symbol, attributes_of(inner).values())):
                raise Unsupported(f"holds {inner.name}, where the checker cannot follow it")
            uses = [numbers.setdefault(value, len(numbers)) for value in operands_of(inner)]
            parts.append(
                (self.key(inner, ()), len(inner.results), *uses, *map(str, map(places.index, inner.successors)))
            )
        if any(self.types[value.type].sort in (Sort.BUFFER, Sort.TOKEN) for value in numbers):
            raise Unsupported("has a region that uses buffers, where the checker cannot follow them")
        captured = [self.values[value] for value in list(numbers)[own:]]
        return (*parts, *(str(value.type) for value in numbers)), captured

    # Steps

    def emit(
        self,
        kind: Kind,
        arguments: Sequence[Argument],
        types: Sequence[Type] = (),
        data: Any = None,
        region: Block | None = None,
    ) -> list[Variable]:
        results = list(map(Variable, types))
        self.block.steps.append(Step(kind, arguments, results, data, self.origin, region))
        self.module.kinds.add(kind)
        self.module.size += 1
        if kind is Kind.NEW and data is Storage.HEAP:
            self.module.allocations.append(self.block.steps[-1])
        return results

    def value(
        self, kind: Kind, arguments: Sequence[Argument], type_: Type, data: Any = None, region: Block | None = None
    ) -> Variable:
        return self.emit(kind, arguments, [type_], data, region)[0]

    def integer(self, operator: str, a: Argument, b: Argument, width: int = 64) -> Argument:
        is_test = operator in ("eq", "slt", "sle")
        return self.value(Kind.INTEGER, [a, b], BOOLEAN if is_test or width == 1 else INDEX, (operator, width))

    def all_of(self, conditions: Iterable[Argument]) -> Argument:
        found: Argument = 1
        for condition in conditions:
            found = condition if found == 1 else self.integer("and", found, condition, 1)
        return found

    def sizes(self, shaped: Argument) -> list[Argument]:
        dims = enumerate(shape_of(shaped))
        return [self.value(Kind.DIM, [shaped, dim], INDEX) if size is None else size for dim, size in dims]

    def resized(self, array: Argument, sizes: Sequence[Argument]) -> Variable:
        """The op requires it to have these sizes."""
        type_ = type_of(array)._replace(shape=tuple(size if isinstance(size, int) else None for size in sizes))
        return self.overwritten(self.value(Kind.NEW, sizes, type_), array)

    def overwritten(self, destination: Argument, array: Argument) -> Variable:
        """The array, in all of a tensor."""
        rank = len(sizes := self.sizes(destination))
        window = [*[0] * rank, *sizes, *[1] * rank]
        return self.value(Kind.INSERT, [array, destination, *window], type_of(destination), range(rank))

    def load(self, shaped: Argument, index: Sequence[Argument]) -> Variable:
        return self.value(Kind.LOAD, [shaped, *index], element_of(type_of(shaped)))

    def read(self, value: Argument) -> Argument:
        """A buffer's contents. Anything else is itself."""
        return self.value(Kind.READ, [value], as_array(type_of(value))) if is_buffer(value) else value

    def put(self, array: Argument, destination: Argument) -> list[Argument]:
        """The results of an op that leaves this in all of its destination."""
        if not is_buffer(destination):
            return [self.overwritten(destination, array)]
        self.emit(Kind.WRITE, [array, destination])
        return []

    def keep_apart(self, written: Argument, other: Argument, in_step: bool = False) -> None:
        """The op uses the other while it writes. `in_step`, it does both at one index at a time."""
        if is_buffer(written) and is_buffer(other):
            self.emit(Kind.APART, [written, other], data=in_step)

    def generate(
        self, type_: Type, sizes: Sequence[Argument], element: Callable[[list[Argument]], Argument]
    ) -> Variable:
        with self.inside([INDEX] * len(sizes)) as body:
            self.emit(Kind.YIELD, [element(list(body.parameters))])
        return self.value(Kind.GENERATE, sizes, as_array(type_), region=body)

    def each(
        self,
        sizes: Sequence[Argument],
        carried: Sequence[Argument],
        trip: Callable[[Sequence[Argument], list[Argument]], Sequence[Argument]],
        index: Sequence[Argument] = (),
    ) -> Sequence[Argument]:
        """A trip for each index, in row-major order."""
        if len(index) == len(sizes):
            return trip(carried, list(index))
        with self.inside([INDEX, *(types := list(map(type_of, carried)))]) as body:
            self.emit(Kind.YIELD, self.each(sizes, body.parameters[1:], trip, [*index, body.parameters[0]]))
        return self.emit(Kind.FOR, [0, sizes[len(index)], 1, *carried], types, False, body)

    def jump(self, edges: Sequence[Edge]) -> None:
        self.emit(Kind.JUMP, [value for edge in edges for value in (edge.condition, *edge.values)], data=edges)

    def branch(self, arms: Sequence[tuple[Argument, Block]], types: Sequence[Type]) -> list[Variable]:
        with self.inside([]) as entry:
            self.jump([Edge(condition, arm, []) for condition, arm in arms])
        return self.emit(Kind.SCOPE, [], types, region=entry)

    def choose(
        self, condition: Argument, type_: Type, then: Callable[[], Argument], otherwise: Callable[[], Argument]
    ) -> Argument:
        """Only the side that is chosen runs."""
        if condition == 1:
            return then()
        arms = []
        for side in (then, otherwise):
            with self.inside([]) as arm:
                self.emit(Kind.YIELD, [side()])
            arms.append(arm)
        return self.branch([(condition, arms[0]), (1, arms[1])], [type_])[0]


def type_of(value: Argument) -> Type:
    return INDEX if isinstance(value, int) else value.type


def is_buffer(value: Argument) -> bool:
    return type_of(value).sort is Sort.BUFFER


def shape_of(value: Argument | Type) -> tuple[int | None, ...]:
    shape = (value if isinstance(value, Type) else type_of(value)).shape
    if shape is None:
        raise Unsupported("works on something with no rank")
    return shape


def as_array(type_: Type) -> Type:
    return type_._replace(sort=Sort.ARRAY, may_refer=False)


def element_of(type_: Type) -> Type:
    name = type_.element
    if name in ("index", "i1"):
        return INDEX if name == "index" else BOOLEAN
    is_integer = name[0] == "i" and name[1:].isdigit() and int(name[1:]) <= 64
    return Type(Sort.INTEGER, name, int(name[1:])) if is_integer else Type(Sort.OTHER, name)


def mixed(numbers: Iterable[int | None], dynamic: Iterable[Argument]) -> list[Argument]:
    rest = iter(dynamic)
    return [next(rest) if number is None or number == DYNAMIC else number for number in numbers]


def _meaning_of(name: str) -> Meaning:
    name = RENAMED.get(name, name)
    found = _MEANINGS.get(name) or _MEANINGS.get(f"{name.partition('.')[0]}.*")
    return found or _MEANINGS.get(traits_of(name).role) or by_traits


def by_traits(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    """Some function of its operands and of what its buffers hold."""
    traits, operands, types = traits_of(op.name), lifter.operands(op), lifter.result_types(op)
    has_buffers = any(map(is_buffer, operands))
    if traits.is_chosen and traits.role in _AS_CHOSEN and traits.is_chosen(op):
        return _MEANINGS[_AS_CHOSEN[traits.role]](lifter, op) or []
    if len(op.successors) or any(type_.sort is Sort.BUFFER for type_ in types):
        raise Unsupported("is an op that the checker cannot follow")
    if traits.is_async or traits.role is Role.WAIT or traits.joins_group:
        raise Unsupported("deals with work that goes on meanwhile")
    if has_buffers and traits.role not in (Role.ACCESS, Role.MENTION):
        raise Unsupported("may do anything with its buffers")
    if traits.role is Role.OPAQUE and any(map(_is_symbol, attributes_of(op).values())):
        raise Unsupported("may call the symbol that it names")
    if traits.is_chosen and traits.role is Role.ACCESS and len(operands) == 2 and all(map(is_buffer, operands)):
        return lifter.put(*operands)
    if has_buffers and traits.role is Role.MENTION and not types:
        return []
    positions = [k for k in traits.written(op) if is_buffer(operands[k])] if has_buffers else []
    for k, j in product(positions, range(len(operands))):
        if j != k:
            lifter.keep_apart(operands[k], operands[j])
    written, (regions, captured) = [operands[k] for k in positions], lifter.closure(op)
    types += [as_array(type_of(buffer)) for buffer in written]
    kind = Kind.EFFECT if traits.purity is Purity.MAY_NOT_RETURN or regions else Kind.PURE
    results = lifter.emit(kind, [*map(lifter.read, operands), *captured], types, (lifter.key(op, types), regions))
    for array, buffer in zip(results[len(op.results) :], written, strict=True):
        lifter.put(array, buffer)
    return results[: len(op.results)]


def _is_symbol(attribute: ir.Attribute) -> bool:
    return isinstance(attribute, ir.SymbolRefAttr | ir.FlatSymbolRefAttr)
