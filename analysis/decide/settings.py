"""What the engine's caller can choose."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from inplace._analysis.model.program import Function, Operand
from inplace._analysis.model.reasons import Imposed

Heuristic: TypeAlias = Literal["bottom-up", "top-down", "bottom-up-from-terminators"]


@dataclass(frozen=True, slots=True)
class Settings:
    heuristic: Heuristic = "bottom-up"
    shuffle_seed: int = 0  # if not 0, operands are decided in a random order
    check_races: bool = True
    prove: bool = False
    copy_before_write: Callable[[Function], bool] = lambda function: False
    # The operands that are out of place, if the decisions are given rather than made.
    given: Collection[Operand] | None = None
    # In-place operands whose buffers, as now decided, their ops cannot take. Callees are asked about first.
    vetoes: Callable[[Function], Mapping[Operand, Imposed]] = lambda function: {}
    # Told of each function when its decisions are final.
    on_decided: Callable[[Function], None] = lambda function: None
