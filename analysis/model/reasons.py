"""Why an operand was decided as it was."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from inplace._analysis.model.program import Op, Operand, Value


class Conflict(NamedTuple):
    """`write` would destroy elements of `read.value` that `read` still needs.

    If `write` does not write, it hands its buffer to the next trip of a loop, which may.
    """

    write: Operand
    read: Operand


class ReadOnly(NamedTuple):
    """`write` would reach the read-only buffer of `value`."""

    write: Operand
    value: Value


class Race(NamedTuple):
    """Each iteration of `loop` would reach the one buffer of `value` through `write`."""

    write: Operand
    value: Value
    loop: Op


class Proved(NamedTuple):
    """In place because arithmetic shows that `write` hits no element that `read` needs."""

    write: Operand
    read: Operand


class Imposed(NamedTuple):
    """Settled by something other than the search for conflicts."""

    kind: str
    text: str


GAVE_UP = Imposed("limit", "too many values are live in this buffer to compare them all with its writes")

Reason: TypeAlias = Conflict | ReadOnly | Race | Proved | Imposed
