"""The one error that bad input raises."""

from __future__ import annotations

import re
from typing import Any, TypeAlias

Location: TypeAlias = Any  # of any package's bindings, as is an Operation
Operation: TypeAlias = Any

UNKNOWN = "<unknown>"
_STRING = re.compile(rb'"([^"]*)"')  # MLIR prints a quote in it as \22
_ESCAPE = re.compile(rb"\\(?:([0-9A-F]{2})|\\)")
_PREDICATES = {
    "FileLineColLoc": "is_a_file",
    "NameLoc": "is_a_name",
    "CallSiteLoc": "is_a_callsite",
    "FusedLoc": "is_a_fused",
}


def is_a(location: Location, kind: str) -> bool:
    """Newer bindings have a class for each kind of location, where older ones have a predicate."""
    predicate = getattr(location, _PREDICATES[kind], None)
    return predicate() if predicate else type(location).__name__ == kind


def name_in(location: Location) -> str:
    """The file or the name that a location starts with. Asked for one that is not UTF-8, the bindings abort."""
    spelled = _STRING.findall(str(location).encode())[0]
    name: bytes = _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()) if escape[1] else b"\\", spelled)
    return name.decode(errors="replace")


def file_position(location: Location) -> tuple[str, int, int] | None:
    """The file, line and column that a location points at, looking through names, calls and fusions."""
    pending = [location]
    while pending:
        location = pending.pop()
        if type(location).__name__ == "Location" and not hasattr(location, "is_a_file"):
            location = location.from_attr(location.attr, location.context)  # that of a diagnostic lacks its class
        if is_a(location, "FileLineColLoc"):
            return name_in(location), location.start_line, location.start_col
        if is_a(location, "NameLoc"):
            pending.append(location.child_loc)
        elif is_a(location, "CallSiteLoc"):
            pending += [location.caller, location.callee]
        elif is_a(location, "FusedLoc"):
            pending += reversed(location.locations)
    return None


def describe(location: Location, unknown: str = UNKNOWN) -> str:
    position = file_position(location)
    return "{}:{}:{}".format(*position) if position else unknown


class InplaceError(ValueError):
    """Input or options that cannot be handled. Its text is a diagnostic: `file:line:col: error: cause`."""

    _op: Operation | None = None
    _location: Location | None = None

    @classmethod
    def at(cls, where: Operation | Location, cause: str) -> InplaceError:
        """Give the op if there is one: it tells apart the ops to which a front end gave one location."""
        op = getattr(where, "operation", None)
        location = where if op is None else op.location
        error = cls(f"{describe(location)}: error: {cause}")
        error._op, error._location = op, location
        return error


class InplaceWarning(UserWarning):
    """The output is right, but may not be what was hoped for. Its text is `file:line:col: warning: cause`."""
