"""What the engine's caller can choose."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from inplace._analysis.model.program import Function, Operand
from inplace._analysis.model.reasons import Imposed

Heuristic: TypeAlias = Literal["bottom-up", "top-down", "bottom-up-from-terminators"]


class Constraints(Protocol):
    """What the ops ask of their buffers, such as a layout. It depends on the decisions, and they on it."""

    def violations(self, function: Function, out_of_place: Collection[Operand]) -> Mapping[Operand, Imposed]:
        """The in-place operands whose buffers, as so decided, their ops cannot take. Callees are asked about first."""

    def conclude(self, function: Function, out_of_place: Collection[Operand]) -> None:
        """These decisions are the function's final ones."""


@dataclass(frozen=True, slots=True)
class Settings:
    heuristic: Heuristic = "bottom-up"
    shuffle_seed: int = 0  # if not 0, operands are decided in a random order
    check_races: bool = True
    prove: bool = False
    unproved: Collection[Function] = ()  # decided as if `prove` were off
    copy_before_write: Callable[[Function], bool] = lambda function: False
    # The operands that are out of place, if the decisions are given rather than made.
    given: Collection[Operand] | None = None
    constraints: Constraints | None = None

    @property
    def is_bottom_up(self) -> bool:
        return self.heuristic == "bottom-up" and not self.shuffle_seed

    def violations(self, function: Function, out_of_place: Collection[Operand]) -> Mapping[Operand, Imposed]:
        return self.constraints.violations(function, out_of_place) if self.constraints else {}
