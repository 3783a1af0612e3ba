"""The buffers of the final IR, and the memory plan, under the names and lines of the input."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from inplace._analysis.model.program import UNKNOWN_EXTENT, Op, Value
from inplace._report import words
from inplace._report.listing import Listing

if TYPE_CHECKING:
    from inplace._passes.buffers.lifetimes import AllocationLifetime, Arena, FunctionLifetimes, Position


class Timelines:
    """The order of each row's fields is the one that memory.js unpacks."""

    def __init__(self, listing: Listing, values: Mapping[Value, int], string: Callable[[str], int]) -> None:
        self._listing, self._values, self._string = listing, values, string
        self._ops: dict[int, list[Op]] = {}  # a rewrite's ops have the position of the op that they serve
        for op in (op for function in listing.run.program.functions for op in function.ops):
            self._ops.setdefault(listing.offset(op), []).append(op)

    def of(self, functions: list[FunctionLifetimes]) -> list[dict[str, Any]]:
        own = {function.name for function in self._listing.run.program.functions}
        return [self._function(function) for function in functions if function.allocations or function.function in own]

    def _offset(self, position: Position) -> int:
        return self._listing.offset_at(*position)

    def _line(self, position: Position) -> int:
        return self._listing.position(self._offset(position))[0]

    def _function(self, function: FunctionLifetimes) -> dict[str, Any]:
        buffers = sorted(function.allocations, key=lambda buffer: (buffer.first, -buffer.last))
        return {
            "name": function.function,
            "line": self._line(function.steps[0]),
            "lines": list(map(self._line, function.steps)),
            "buffers": list(map(self._buffer, buffers)),
            "arenas": [_arena(arena, number, function) for number, arena in enumerate(function.arenas)],
            "note": self._note(function),
        }

    def _buffer(self, buffer: AllocationLifetime) -> list[Any]:
        ops = self._ops.get(self._offset(buffer.position), [])
        tensors = [value for op in ops for value in (*op.results, *(operand.value for operand in op.operands))]
        tensor = min(tensors, key=lambda value: value.size != buffer.estimate, default=None)
        name = self._listing.name_of(tensor) if tensor else "a buffer"
        is_own = tensor is not None and tensor.op in ops
        op = (
            tensor.op.name
            if tensor and tensor.op and is_own
            else self._listing.op_name_at(self._offset(buffer.position))
        )
        life = buffer.first, buffer.last, buffer.drawn, buffer.bytes is None
        texts = self._string(name if is_own or tensor is None else f"for {name}"), self._string(op)
        value = self._values[tensor] if tensor and is_own else None
        return [*life, self._line(buffer.position), value, *texts, buffer.arena, buffer.offset]

    def _note(self, function: FunctionLifetimes) -> str:
        notes = [
            "Each band is a buffer, from its first access to its last."
            if function.allocations
            else "It allocates nothing."
        ]
        if any(buffer.bytes is None for buffer in function.allocations):
            notes.append(f"Pale ones are dynamic: {UNKNOWN_EXTENT} stands in for each unknown size.")
        notes.append("Arguments, constants, the stack and callees' own buffers are not counted.")
        if function.allocations and not self._listing.options.dealloc:
            notes.append("Without --dealloc, none is freed.")
        return " ".join(notes)


def _arena(arena: Arena, number: int, function: FunctionLifetimes) -> list[Any]:
    """Its title, the bytes to draw, and a caption."""
    buffers = [buffer for buffer in function.allocations if buffer.arena == number]
    ends = [buffer.offset + buffer.drawn for buffer in buffers if buffer.offset is not None]
    name = "the workspace" if arena.is_given else "the arena" if len(function.arenas) == 1 else f"arena {number + 1}"
    is_static = len(ends) == len(buffers) and all(buffer.bytes is not None for buffer in buffers)
    size = arena.bytes or max(ends, default=0)
    caption = f"{words.counted(len(buffers), 'buffer')} of {words.size(sum(b.drawn for b in buffers))} in all"
    caption += (
        f" share {words.size(size)}."
        if is_static
        else f" share {words.size(size)} if each dynamic size is {UNKNOWN_EXTENT}."
        if len(ends) == len(buffers)
        else "."
    )
    caption += " Each is drawn at its offset; white is unused."
    if len(ends) < len(buffers):
        caption += f" {len(buffers) - len(ends):,} get their offsets at run time, and are drawn only under Live bytes."
    return [f"Plan: {name}" + f" ({words.size(size)})" * is_static, size, caption]
