"""Integer values of the IR as the engine's linear forms. Read on demand, since few of them matter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from inplace._analysis.model.index import Index, Operator, Symbol, add, multiply, scale, variable
from inplace._analysis.model.program import Block, Induction
from inplace._mlir import ir
from inplace._mlir.types import DYNAMIC
from inplace._passes.read.counters import counter, forwarded
from inplace._passes.read.merge_sizes import identify

if TYPE_CHECKING:
    from inplace._passes.read.reader import Reader

_Read: TypeAlias = Callable[["ir.Value"], Index]

_MAX_DEPTH = 40  # of an expression; what lies deeper is an unknown
_MAX_TERMS = 8
_OPERATORS: dict[str, Operator] = {
    "addi": "add", "add": "add", "subi": "sub", "sub": "sub", "muli": "mul", "mul": "mul",
    "divsi": "divs", "divs": "divs", "divui": "divu", "divu": "divu", "remsi": "rems", "rems": "rems",
    "remui": "remu", "remu": "remu", "floordivsi": "floordiv", "floordivs": "floordiv",
    "ceildivsi": "ceildiv", "ceildivs": "ceildiv", "ceildivui": "ceildivu", "ceildivu": "ceildivu",
    "minsi": "mins", "mins": "mins", "maxsi": "maxs", "maxs": "maxs", "minui": "minu", "minu": "minu",
    "maxui": "maxu", "maxu": "maxu", "andi": "and", "and": "and", "ori": "or", "or": "or", "xori": "xor",
    "xor": "xor", "shli": "shl", "shl": "shl", "shrsi": "shrs", "shrs": "shrs", "shrui": "shru", "shru": "shru",
    "select": "select", "index_cast": "resize", "casts": "resize", "extsi": "resize", "trunci": "resize",
    "index_castui": "zext", "castu": "zext", "extui": "zext",
}  # fmt: skip
_PREDICATES: Sequence[Operator] = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_AFFINE: dict[str, Operator] = {
    "AffineAddExpr": "add",
    "AffineMulExpr": "mul",
    "AffineModExpr": "mod",
    "AffineFloorDivExpr": "floordiv",
    "AffineCeilDivExpr": "ceildiv",
}


class Indices:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.definers: dict[ir.Value, ir.Operation] = {}  # spares `owner`, which imports a dialect's classes
        self._known: dict[ir.Value, Index] = {}
        self._applied: dict[tuple[object, ...], Index] = {}
        self._depths: dict[Symbol, int] = {}
        self._trips: dict[Block, Induction] = {}

    def read(self, value: ir.Value, depth: int = 0) -> Index:
        index = self._known.get(value)
        if index is None:
            definer = None if isinstance(value, ir.BlockArgument) else self.definers.get(value) or value.owner.operation
            if definer is not None and depth < _MAX_DEPTH:
                index = self._evaluate(definer, value, lambda operand: self.read(operand, depth + 1))
            elif depth < _MAX_DEPTH:
                index = self._carried(value, lambda operand: self.read(operand, depth + 1))
            if index is None or self._depth(index) > _MAX_DEPTH:
                block = self._reader.blocks.get(value.owner if definer is None else definer.block)
                index = variable(Symbol(block, width=_width(value), handle=value))
            self._known[value] = index
        return index

    def apply(self, operator: Operator, *arguments: Index, width: int = 64, argument_width: int = 64) -> Index:
        """Equal expressions give equal results."""
        linear = _linear(operator, arguments) if width == argument_width == 64 else None
        if linear is not None and (isinstance(linear, int) or len(linear.terms) <= _MAX_TERMS):
            return linear
        key = (operator, arguments, width, argument_width)
        if key not in self._applied:
            symbol = Symbol(None, operator, arguments, width, argument_width)
            self._depths[symbol] = 1 + max(map(self._depth, arguments))
            self._applied[key] = variable(symbol)
        return self._applied[key]

    def trips(self, block: Block) -> Induction:
        """A count of the trips so far, for a loop that starts each with `block` and has no such variable."""
        if block not in self._trips:
            self._trips[block] = Induction(Symbol(block), 0, (1 << 63) - 1, 1)
        return self._trips[block]

    def _depth(self, index: Index) -> int:
        return 0 if isinstance(index, int) else max(self._depths.get(symbol, 0) for symbol, _ in index.terms)

    def _evaluate(self, op: ir.Operation, result: ir.Value, read: _Read) -> Index | None:
        dialect, _, name = op.name.partition(".")
        if dialect in ("arith", "index"):
            if name == "constant":
                return _constant(op.attributes["value"], _width(result))
            operator = _predicate(op) if name in ("cmpi", "cmp") else _OPERATORS.get(name)
            if operator is None:
                return None
            width, argument_width = _width(result), _width(op.operands[-1])
            if max(width, argument_width) > 64:
                return None
            return self.apply(operator, *map(read, op.operands), width=width, argument_width=argument_width)
        if dialect == "affine" and name in ("apply", "min", "max"):
            affine_map, inputs = op.attributes["map"].value, list(map(read, op.operands))
            first, *others = (self._affine(expr, inputs, affine_map.n_dims) for expr in affine_map.results)
            for other in others:
                first = self.apply("mins" if name == "min" else "maxs", first, other)
            return first
        if op.name == "affine.delinearize_index":
            return self._delinearize(op, result.result_number, read)
        if op.name == "affine.linearize_index":
            return self._linearize(op, read)
        if op.name == "tensor.dim":
            source, dim = self._reader.tensor(op.operands[0]), read(op.operands[1])
            if source and source.shape and isinstance(dim, int) and 0 <= dim < len(source.shape):
                self._reader.afterwards.append(partial(identify, self._reader, source.shape[dim], dim))
                return source.shape[dim]
        return None

    def _delinearize(self, op: ir.Operation, position: int, read: _Read) -> Index:
        """The outermost size may be left out, and does not bound its result."""
        whole, *dynamic = op.operands
        basis = self._basis(op, dynamic, read)
        inner = len(op.results) - 1 - position
        index = read(whole)
        for size in basis[len(basis) - inner :]:
            index = self.apply("floordiv", index, size)
        return self.apply("mod", index, basis[-1 - inner]) if position else index

    def _linearize(self, op: ir.Operation, read: _Read) -> Index:
        count, operands = op.attributes["operandSegmentSizes"][0], list(op.operands)
        total, *others = map(read, operands[:count])
        basis = self._basis(op, operands[count:], read)
        for index, size in zip(others, basis[len(basis) - len(others) :], strict=True):
            total = self.apply("add", self.apply("mul", total, size), index)
        return total

    def _basis(self, op: ir.Operation, dynamic: list[ir.Value], read: _Read) -> list[Index]:
        remaining = iter(dynamic)
        return [read(next(remaining)) if size == DYNAMIC else size for size in op.attributes["static_basis"]]

    def _carried(self, argument: ir.Value, read: _Read) -> Index | None:
        """An integer that a loop passes on: unchanged to its second region, or a constant further each trip."""
        block = self._reader.blocks.get(argument.owner)
        if block is None or block.region.op is None:
            return None
        loop = block.region.op.handle
        if (given := forwarded(loop, argument)) is not None:
            return read(given)
        if _width(argument) != 64 or (found := counter(loop, argument)) is None:
            return None
        trip: Index
        if loop.name == "scf.while":
            trip = variable(self.trips(block).symbol)
        elif _width(loop.operands[0]) == 64:
            trip = self.apply("sub", read(block.handle.arguments[0]), read(loop.operands[0]))
            trip = trip if (step := read(loop.operands[2])) == 1 else self.apply("divu", trip, step)
        else:
            return None
        return self.apply("add", read(found[0]), scale(trip, found[1]))

    def _affine(self, expr: ir.AffineExpr, inputs: list[Index], dims: int) -> Index:
        if isinstance(expr, ir.AffineConstantExpr):
            return int(expr.value)
        if isinstance(expr, ir.AffineDimExpr | ir.AffineSymbolExpr):
            return inputs[int(expr.position) + dims * isinstance(expr, ir.AffineSymbolExpr)]
        left, right = self._affine(expr.lhs, inputs, dims), self._affine(expr.rhs, inputs, dims)
        return self.apply(_AFFINE[type(expr).__name__], left, right)


def _width(value: ir.Value) -> int:
    return int(getattr(value.type, "width", 64))


def _predicate(op: ir.Operation) -> Operator | None:
    if op.name == "arith.cmpi":
        return _PREDICATES[int(op.attributes["predicate"].value)]
    spelling = str(op.attributes["pred"])  # the bindings know the index dialect's attribute only as text
    return next(
        (predicate for predicate in _PREDICATES if spelling.endswith((f" {predicate}>", f"<{predicate}>"))), None
    )


def _constant(attribute: ir.Attribute, width: int) -> int | None:
    if isinstance(attribute, ir.BoolAttr):
        return -int(attribute.value)
    return int(attribute.value) if isinstance(attribute, ir.IntegerAttr) and width <= 64 else None


def _linear(operator: Operator, arguments: tuple[Index, ...]) -> Index | None:
    a, b = arguments[0], arguments[-1]
    if operator == "add":
        return add(a, b)
    if operator == "sub":
        return add(a, scale(b, -1))
    if operator == "mul":
        return multiply(a, b)
    if operator in ("resize", "zext"):
        return a
    if isinstance(a, int) and isinstance(b, int) and a >= 0 < b:
        if operator in ("divs", "divu", "floordiv"):
            return a // b
        if operator in ("rems", "remu", "mod"):
            return a % b
    return None
