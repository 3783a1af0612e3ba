"""Find the chain of producers that can write straight into a slice of the destination, and where it can start.

a = conv(x, outs fill(empty))      a start: the fill
b = reshape a
c = relu(b, outs empty)            a later start; or else it writes over b
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from inplace._analysis.model.program import Control, Link, Op, Operand, Value
from inplace._mlir import ir
from inplace._mlir.motion import Position
from inplace._passes.optimize.barriers import TOP
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.exposure import downstream
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.patterns import is_empty, is_view
from inplace._passes.optimize.shapes import Shapes
from inplace._registry import hints_of

NOTE = "into place: the value is computed where it is going"


class Start(NamedTuple):
    op: Op
    destination: Operand | None  # a tensor.empty of its own; None for a concat or pad
    links: int  # how many of the chain's links come after it


class Chain(NamedTuple):
    last: Operand
    starts: list[Start]  # the earliest first
    links: list[Op | tuple[Operand, Value]]  # reshapes, and outputs with the inputs to write over; the last first
    values: list[Value]


class Chains:
    def __init__(self, editor: Editor) -> None:
        self._editor, self.lifetimes = editor, Lifetimes(editor)
        self._shapes = cache(Shapes)
        self._claimed = set(editor.exposure.fixed)  # a value goes to one place only
        self._floors: dict[Value, Position] = {}

    def find(self, last: Operand) -> Chain:
        chain = Chain(last, [], [], [])
        use: Operand | None = last
        while use is not None and use.value not in self._claimed:
            self._claimed.add(use.value)
            chain.values.append(use.value)
            use = self._step_back(chain, use.value) if suits_a_view(use.value, use) else None
        chain.starts.reverse()
        return chain

    def floor(self, destination: Value) -> Position:
        """A value that was given a place must be written after this position, as its own chain is."""
        return self._floors.get(destination, TOP)

    def starts_after(self, chain: Chain, floor: Position) -> list[Start]:
        position = self._editor.barriers.mover.position
        return [start for start in chain.starts if position(start.op.handle) > floor]

    def begin(self, chain: Chain, start: Start, target: ir.Value, floor: Position) -> ir.Value:
        """`target` has the last value's type, and the builder is before the start. Gives it in the start's shape."""
        editor = self._editor
        for link in chain.links[: start.links]:
            if not isinstance(link, Op):
                editor.redirect(link[0], link[1].handle, NOTE)
            elif inverse := hints_of(link.name).inverse:
                target = inverse(editor.build, link.handle, target)
        if start.destination is not None:
            editor.redirect(start.destination, target, NOTE)
        if floor != TOP:
            empties = [earlier.destination.value for earlier in chain.starts if earlier.destination]
            for value in downstream([*chain.values, *empties]):
                self._floors[value] = max(floor, self.floor(value))
        return target

    def _step_back(self, chain: Chain, value: Value) -> Operand | None:
        op = value.op
        if op is None or op.block is not chain.last.op.block or op.model.stays_on_tensors:
            return None
        hints = hints_of(op.name)
        if is_assembly(op) and not chain.starts:
            chain.starts.append(Start(op, None, len(chain.links)))
        source = self._loop_init(op, value) if value.tied_argument else _source(op, value)
        if source is None:
            return None
        if hints.inverse:
            chain.links.append(op)
            # Dimensions of a strided view can be joined again only if all but one have size 1.
            return None if chain.starts and hints.splits and hints.splits(op.handle) else source
        if not is_empty(source.value):
            return source
        if len(source.value.uses) == 1 and not source.access.reads:
            chain.starts.append(Start(op, source, len(chain.links)))
        inputs = self.lifetimes.reusable_inputs(source) if self._editor.is_free_destination(source) else []
        unplaced = (operand for operand in inputs if not any(is_assembly(use.op) for use in operand.value.uses))
        latest = max(unplaced, key=lambda operand: operand.value.time, default=None)
        if latest is not None:
            chain.links.append((source, latest.value))
        return latest

    def _loop_init(self, loop: Op, result: Value) -> Operand | None:
        """None if the loop may change the tensor's size, or asks for a layout."""
        assert result.tied_argument is not None
        init = next(source for source in result.tied_argument.sources if source.op is loop)
        if any(use.op.model.accepts for use in result.tied_argument.uses):
            return None
        if result.type.is_static:
            return init
        shapes = self._shapes(self._editor.reader.functions[loop.block.region])
        return init if shapes.key(result) == shapes.key(init.value) else None


def is_assembly(op: Op) -> bool:
    """Is it a concat or a pad?"""
    hints = hints_of(op.name)
    return bool(hints.concatenates or hints.pads)


def suits_a_view(value: Value, besides: Operand | None = None) -> bool:
    """Do its other users only read it, in any layout?"""
    for use in value.uses:
        if use is not besides:
            readers = use.targets[0].uses if is_view(use) else (use,)
            if use.op.model.accepts or any(reader.targets or reader.op.model.accepts for reader in readers):
                return False
    return True


def _source(op: Op, value: Value) -> Operand | None:
    """The operand in whose buffer the value is made."""
    if op.control is not Control.PLAIN or len(value.sources) != 1:
        return None
    (source,) = value.sources
    if hints_of(op.name).inverse:
        return source if value.type.is_static and source.value.type.is_static else None
    is_tied = source.index >= 0 and source.access.writes and source.access.link is Link.SAME and not op.model.accepts
    return source if is_tied and source.value.type is value.type else None
