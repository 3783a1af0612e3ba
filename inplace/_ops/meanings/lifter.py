"""Turns the ops of one function into steps. An op with no meaning of its own gets one from its traits."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from inplace._analysis.checker.symbolic.code import (
    BOOLEAN,
    INDEX,
    Argument,
    Block,
    Edge,
    Function,
    Kind,
    Module,
    Origin,
    Sort,
    Step,
    Type,
    Variable,
)
from inplace._mlir import ir
from inplace._mlir.builder import attributes_of, operands_of
from inplace._mlir.stand_ins import spelled
from inplace._mlir.types import DYNAMIC, element_bytes, is_builtin_tensor, is_memref, statics
from inplace._mlir.versions import RENAMED
from inplace._registry import Purity, Role, traits_of

Meaning: TypeAlias = Callable[["Lifter", "ir.Operation"], Sequence[Argument] | None]
_MEANINGS: dict[str | Role, Meaning] = {}
_REMARKS = ("__inplace", "inplace.", "operandSegmentSizes", "linalg.memoized")  # they change nothing that is computed


class Unsupported(Exception):
    """Says why an op has no meaning here."""


def meaning(*names: str | Role) -> Callable[[Meaning], Meaning]:
    """The function gives the op's results. `dialect.*` stands for the dialect's other ops."""

    def register(function: Meaning) -> Meaning:
        _MEANINGS.update(dict.fromkeys(names, function))
        return function

    return register


class Types(dict["ir.Type", Type]):
    def __missing__(self, mlir: ir.Type) -> Type:
        if is_memref(mlir) or is_builtin_tensor(mlir) or (isinstance(mlir, ir.VectorType) and not mlir.scalable):
            sort, element = Sort.BUFFER if is_memref(mlir) else Sort.ARRAY, mlir.element_type
            shape = statics(mlir.shape) if mlir.has_rank else None
            found = Type(sort, spelled(element), shape=shape, element_bytes=element_bytes(element))
        elif isinstance(mlir, ir.IntegerType) and mlir.width <= 64:
            found = BOOLEAN if mlir.width == 1 else Type(Sort.INTEGER, str(mlir), mlir.width)
        elif spelled(mlir) in ("!async.token", "!async.group"):
            found = Type(Sort.TOKEN, spelled(mlir))
        else:
            found = INDEX if isinstance(mlir, ir.IndexType | ir.FunctionType) else Type(Sort.OTHER, spelled(mlir))
        self[mlir] = found
        return found


class Lifter:
    def __init__(self, module: Module, function: Function, types: Types, prefix: str, addressed: Sequence[str]) -> None:
        self.module, self.function, self.types = module, function, types
        self.prefix = prefix  # of the symbols that the function names
        self.addressed = addressed  # the names of the functions whose addresses are taken
        self.origin = function.origin
        self.block = Block([])
        self.values: dict[ir.Value, Argument] = {}
        self.blocks: dict[ir.Block, Block] = {}
        self.loop_indices: list[Variable] = []  # of the structured op whose payload this is
        self.homes: dict[Argument, Argument] = {}  # the buffer that an array is sure to lie in, if it was lent one
        self.tokens: dict[ir.Value, Argument] = {}  # of the task that gives an async.value
        self.mask: Sequence[Argument] = ()  # of the op inside a vector.mask

    # Ops, blocks and regions

    def op(self, op: ir.Operation) -> None:
        outer, block, count = self.origin, self.block, len(self.block.steps)
        self.origin = Origin(name := op.name, op)
        results = op.results
        self.module.is_on_memrefs &= not traits_of(name).is_bridge
        try:
            values = _meaning_of(name)(self, op)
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

    def key(self, op: ir.Operation, results: Iterable[Type]) -> Hashable:
        """Ops with one key compute one function."""
        attributes = attributes_of(op).items()
        named = sorted((name, str(value)) for name, value in attributes if not name.startswith(_REMARKS))
        return op.name, tuple(named), tuple(type_.element for type_ in results)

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
        rank, type_ = len(sizes), type_of(array)
        window = [*[0] * rank, *sizes, *[1] * rank]
        return self.value(Kind.INSERT, [array, self.value(Kind.NEW, sizes, type_), *window], type_, range(rank))

    def load(self, shaped: Argument, index: Sequence[Argument]) -> Variable:
        return self.value(Kind.LOAD, [shaped, *index], element_of(type_of(shaped)))

    def read(self, value: Argument) -> Argument:
        """A buffer's contents. Anything else is itself."""
        return self.value(Kind.READ, [value], as_array(type_of(value))) if is_buffer(value) else value

    def put(self, array: Argument, destination: Argument) -> list[Argument]:
        """The results of an op that leaves this in all of its destination."""
        if not is_buffer(destination):
            return [array]
        self.emit(Kind.WRITE, [array, destination])
        return []

    def generate(
        self, type_: Type, sizes: Sequence[Argument], element: Callable[[list[Argument]], Argument]
    ) -> Variable:
        with self.inside([INDEX] * len(sizes)) as body:
            self.emit(Kind.YIELD, [element(list(body.parameters))])
        return self.value(Kind.GENERATE, sizes, as_array(type_), region=body)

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
    return type_._replace(sort=Sort.ARRAY)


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
    if len(op.regions) or len(op.successors) or any(type_.sort is Sort.BUFFER for type_ in types):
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
    written = [operands[k] for k in traits.written(op) if is_buffer(operands[k])] if has_buffers else []
    types += [as_array(type_of(buffer)) for buffer in written]
    kind = Kind.EFFECT if traits.purity is Purity.MAY_NOT_RETURN else Kind.PURE
    results = lifter.emit(kind, list(map(lifter.read, operands)), types, lifter.key(op, types))
    for array, buffer in zip(results[len(op.results) :], written, strict=True):
        lifter.put(array, buffer)
    return results[: len(op.results)]


def _is_symbol(attribute: ir.Attribute) -> bool:
    return isinstance(attribute, ir.SymbolRefAttr | ir.FlatSymbolRefAttr)
