"""The one error that bad input raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inplace._mlir import ir


def file_position(location: ir.Location) -> tuple[str, int, int] | None:
    """The file, line and column that a location points at, looking through names, calls and fusions."""
    pending = [location]
    while pending:
        location = pending.pop()
        if location.is_a_file():
            return location.filename, location.start_line, location.start_col
        if location.is_a_name():
            pending.append(location.child_loc)
        elif location.is_a_callsite():
            pending += [location.caller, location.callee]
        elif location.is_a_fused():
            pending += reversed(location.locations)
    return None


def describe(location: ir.Location, unknown: str = "<unknown>") -> str:
    position = file_position(location)
    return "{}:{}:{}".format(*position) if position else unknown


class InplaceError(ValueError):
    """Input or options that cannot be handled. Its text is a diagnostic: `file:line:col: error: cause`."""

    @classmethod
    def at(cls, location: ir.Location, cause: str) -> InplaceError:
        return cls(f"{describe(location)}: error: {cause}")
