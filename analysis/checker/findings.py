"""What the checker has to say when it cannot prove the decisions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from inplace._analysis.model.index import Symbol
from inplace._analysis.model.program import Block, Op, Operand, Value


class Harm(Enum):
    LOST = auto()  # `write` overwrites an element of `value` that `other` reads later
    CLASH = auto()  # `write` and `other`, of one op, write the same element
    RACE = auto()  # `write` and `other` write the same element in two trips that may run at once
    STRAY = auto()  # `write` hits the shared `value` of the loop of `other`, outside the windows that the trip owns
    READ_ONLY = auto()  # `write` hits `value`, which may not be written
    ESCAPED = auto()  # `write` hits a buffer that `other` gave to code outside the model
    FREED = auto()  # `write` frees the buffer of `value`, which `other` uses later
    MISREAD = auto()  # the model has `write` on all of `value`, but its op may name only a part
    UNFILLED = auto()  # `write` is said not to need its contents, so they are not copied, but `other` reads them


class Event(Enum):
    SHARES = auto()  # an in-place operand, or a call, that puts the two in one buffer
    ENTERS = auto()  # a block
    REPEATS = auto()  # a block, in another trip
    PASSES = auto()  # an operand that passes the element on to another value


class Note(NamedTuple):
    event: Event
    subject: Operand | Op | Block


@dataclass(frozen=True)
class Finding:
    harm: Harm
    write: Operand
    value: Value
    other: Operand | None = None
    doubt: str | None = None  # why it is not certain; then there is no example
    notes: tuple[Note, ...] = ()
    element: tuple[int, ...] | None = None  # of `value`
    at_write: Mapping[Symbol, int] = field(default_factory=dict)
    at_other: Mapping[Symbol, int] = field(default_factory=dict)

    @property
    def is_certain(self) -> bool:
        return self.doubt is None
