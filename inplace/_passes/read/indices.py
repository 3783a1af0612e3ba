"""Integer values of the IR as the engine's linear forms. Read on demand, since few of them matter."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from typing import TypeAlias

from inplace._analysis.model.index import Index, Operator, Symbol, add, multiply, subtract, variable
from inplace._analysis.model.program import Block, Induction
from inplace._mlir import ir
from inplace._mlir.types import width_of
from inplace._registry import ReadInteger

_Evaluate: TypeAlias = Callable[["ir.Operation", "ir.Value", ReadInteger], Index | None]

_MAX_DEPTH = 40  # of an expression that is not linear; a deeper one is an unknown
_MAX_TERMS = 8  # a longer sum, less its constant, is one term


class _TooFar(Exception):
    """This value is to be read first."""


class Indices:
    def __init__(self, blocks: Mapping[ir.Block, Block | None], evaluate: _Evaluate) -> None:
        """`evaluate` gives a result or a block argument of an op in terms of other integers, if it can."""
        self._blocks, self._evaluate = blocks, evaluate
        self.definers: dict[ir.Value, ir.Operation] = {}  # spares `owner`, which imports a dialect's classes
        self._known: dict[ir.Value, Index] = {}
        self._applied: dict[tuple[object, ...], Index] = {}
        self._depths: dict[Symbol, int] = {}
        self._trips: dict[Block, Induction] = {}

    def read(self, value: ir.Value) -> Index:
        """A long chain of definitions is read from its far end, a stretch at a time."""
        if (index := self._known.get(value)) is not None:
            return index
        waiting = {value: None}
        while (index := self._known.get(value)) is None:
            try:
                self._read(next(reversed(waiting)), 0, waiting)
                waiting.popitem()
            except _TooFar as far:
                waiting[far.args[0]] = None
        return index

    def _read(self, value: ir.Value, depth: int, waiting: Container[ir.Value]) -> Index:
        index = self._known.get(value)
        if index is None:
            if depth == _MAX_DEPTH and value not in waiting:  # otherwise its definition leads back to it
                raise _TooFar(value)
            definer = None if isinstance(value, ir.BlockArgument) else self.definers.get(value) or value.owner.operation
            owner = self._holder(value) if definer is None else definer
            if owner is not None and depth < _MAX_DEPTH:
                index = self._evaluate(owner, value, lambda operand: self._read(operand, depth + 1, waiting))
            if index is None or self._depth(index) > _MAX_DEPTH:
                block = self._blocks.get(value.owner if definer is None else definer.block)
                index = variable(Symbol(block, width=width_of(value), handle=value))
            self._known[value] = index
        return index

    def apply(self, operator: Operator, *arguments: Index, width: int = 64, argument_width: int = 64) -> Index:
        """Equal expressions give equal results."""
        linear = _linear(operator, arguments) if width == argument_width == 64 else None
        if linear is not None and (isinstance(linear, int) or len(linear.terms) <= _MAX_TERMS):
            return linear
        if linear is not None and operator in ("add", "sub") and any(constants := list(map(_constant, arguments))):
            rest = (add(argument, -constant) for argument, constant in zip(arguments, constants, strict=True))
            return add(self.apply(operator, *rest), linear.constant)
        key = (operator, arguments, width, argument_width)
        if key not in self._applied:
            symbol = Symbol(None, operator, arguments, width, argument_width)
            self._depths[symbol] = 1 + max(map(self._depth, arguments))
            self._applied[key] = variable(symbol)
        return self._applied[key]

    def unknown(self, argument: ir.Value, block: Block) -> Symbol:
        """For an argument of the block that nothing is known about, and that has not been read."""
        symbol = Symbol(block, None, (), width_of(argument), 64, False, argument)
        self._known[argument] = variable(symbol)
        return symbol

    def trips(self, block: Block) -> Induction:
        """A count of the trips so far, for a loop that starts each with `block` and has no such variable."""
        if block not in self._trips:
            self._trips[block] = Induction(Symbol(block), 0, (1 << 63) - 1, 1)
        return self._trips[block]

    def _depth(self, index: Index) -> int:
        return 0 if isinstance(index, int) else max([self._depths.get(symbol, 0) for symbol, _ in index.terms])

    def _holder(self, argument: ir.Value) -> ir.Operation | None:
        block = self._blocks.get(argument.owner)
        return None if block is None or block.region.op is None else block.region.op.handle


def _constant(index: Index) -> int:
    return index if isinstance(index, int) else index.constant


def _linear(operator: Operator, arguments: tuple[Index, ...]) -> Index | None:
    a, b = arguments[0], arguments[-1]
    if operator == "add":
        return add(a, b)
    if operator == "sub":
        return subtract(a, b)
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
