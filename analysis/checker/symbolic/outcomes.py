"""How a check of a whole program ends when it does not prove it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from inplace._analysis.checker.symbolic.code import Origin


class Mark(NamedTuple):
    origin: Origin
    label: str


class Fault(Exception):
    """With a `kind` it refutes the program. Without, it says why the checker cannot tell."""

    def __init__(
        self,
        kind: str | None,
        message: str,
        marks: Sequence[Mark],
        *,
        path: Sequence[Mark] = (),
        element: tuple[int, ...] | None = None,
        numbers: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.message, self.marks = kind, message, marks
        self.path, self.element, self.numbers = path, element, numbers or {}


def doubt(origin: Origin, reason: str) -> Fault:
    return Fault(None, reason, [Mark(origin, "here")])


class Exactness(IntEnum):
    """When two addresses that a step compares are equal just if their buffers are one."""

    NONE = 0
    UNLESS_EMPTY = 1  # an empty view may start where another does
    ALWAYS = 2


class Budget:
    """Counts work, so that no verdict depends on the clock."""

    def __init__(self, units: int) -> None:
        self.left = units

    def spend(self, origin: Origin, units: int = 1) -> None:
        self.left -= units
        if self.left < 0:
            raise doubt(origin, "there are too many paths")
