"""Why an operand was decided as it was."""

from __future__ import annotations

from dataclasses import dataclass

from inplace._analysis.model.program import Op, Operand, Reason, Value


@dataclass(frozen=True, slots=True)
class Conflict(Reason):
    """`write` would destroy elements of `read.value` that `read` still needs.

    If `write` does not write, it transfers its buffer to the next trip of a loop, which may.
    """

    write: Operand
    read: Operand


@dataclass(frozen=True, slots=True)
class ReadOnly(Reason):
    """`write` would reach the read-only buffer of `value`."""

    write: Operand
    value: Value


@dataclass(frozen=True, slots=True)
class Race(Reason):
    """Each iteration of `loop` would reach the one buffer of `value` through `write`."""

    write: Operand
    value: Value
    loop: Op


@dataclass(frozen=True, slots=True)
class Proved(Reason):
    """In place because arithmetic shows that `write` hits no element that `read` needs."""

    write: Operand
    read: Operand


@dataclass(frozen=True, slots=True)
class Imposed(Reason):
    """Settled by something other than the search for conflicts."""

    kind: str
    text: str


GAVE_UP = Imposed("limit", "too many values are live in this buffer to compare them all with its writes")
TOO_MANY_MERGES = Imposed("limit", "this buffer passes through too many merges to tell whether a write does harm")
TOO_MANY_BLOCKS = Imposed(
    "limit", "too many blocks lie between a write and a read to tell whether one leads to the other"
)
NO_PROOF = Imposed("limit", "the search for a proof that no write does harm here ran out of resources")
