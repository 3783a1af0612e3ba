"""The report: all that the analysis found, as data. Within a format version, fields are only ever added."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from inplace._mlir.keeping import keeping


class Decision(StrEnum):
    InPlace = "InPlace"
    OutOfPlace = "OutOfPlace"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    def _linked(self, owners: Sequence[object], *live: object) -> Self:
        object.__setattr__(self, "_live", (owners, live))
        return self

    def _handles(self, count: int) -> list[Any]:
        owners, live = getattr(self, "_live", ((), [None] * count))
        return [keeping(handle, owners) for handle in live]


class Site(_Record):
    """A place where a tensor is defined or used."""

    __slots__ = ("_live",)  # no field: it is neither stored nor compared

    value: str
    """`@function/%name`, with `@line:column` after it if the function has several of that name."""
    op: str
    """The op's name. For a block argument, the op that holds the block."""
    line: int
    column: int
    origin: str | None = None
    """The location that a front end gave the op."""

    @property
    def live_op(self) -> Any:
        """The `ir.Operation` in `Analysis.module`. None in a report that was read from JSON."""
        return self._handles(2)[0]

    @property
    def live_value(self) -> Any:
        """The `ir.Value`, likewise. Also None for the memory of a memref or a global, which is no value."""
        return self._handles(2)[1]


class Tensor(Site):
    type: str
    bytes: int
    """With 16 for each dynamic size."""


class Witness(_Record):
    """`write` would reach the buffer of `definition`, which `read` still needs, or which may not be written."""

    __slots__ = ("_live",)

    definition: Site
    write: Site
    read: Site | None = None
    path: list[str] = []
    """The values through which the written one and the defined one share a buffer."""

    @property
    def live_path(self) -> list[Any]:
        """The `ir.Value` of each name in `path`."""
        return self._handles(0)


class OperandDecision(Site):
    operand: int
    """The position among all the op's operands; -1 for a global that the op uses."""
    decision: Decision
    is_copied: bool
    """Whether the fresh buffer of an operand that is out of place gets the old contents."""
    cause: str
    """`free`, `proved`, `conflict`, `read-only`, `race`, `layout`, `option`, `annotation`, `limit`, or a later one."""
    reason: str
    witness: Witness | None = None


class Cost(Site):
    """A copy, an allocation, or both."""

    copies: bool
    allocates: bool
    cause: str
    """That of the decision; `op` if the op does so by its nature; `memory` for an arena, a copy for the caller, or
    an op on memrefs."""
    bytes: int
    runs: int
    """How often it happens in one call of its function."""
    is_estimate: bool
    """Whether 16 stands in for a dynamic size or trip count."""


class FunctionSummary(_Record):
    """What callers must know. Arguments and results go by their position."""

    name: str
    reads: list[int]
    writes: list[int]
    aliases: list[tuple[int, int]]
    """Pairs of a result and an argument that it may lie in."""
    equivalents: list[tuple[int, int]]
    """Pairs of a result and the argument that it always is."""
    aliasing_results: list[tuple[int, int]]
    read_only_results: list[int]


class Totals(_Record):
    in_place: int
    out_of_place: int
    copies: int
    copy_bytes: int
    allocations: int
    allocated_bytes: int
    is_estimate: bool


class Report(_Record):
    """The decisions for one module, with their reasons and costs."""

    format_version: Literal[1]
    inplace_version: str
    source: str
    options: dict[str, JsonValue]
    """Those that differ from their defaults."""
    totals: Totals
    functions: list[FunctionSummary]
    values: list[Tensor] = Field(repr=False)
    decisions: list[OperandDecision] = Field(repr=False)
    costs: list[Cost] = Field(repr=False)
    """Copies before mere allocations, and the costliest first."""
    alias_sets: list[list[str]] = Field(repr=False)
    """The sets of two or more values that may share memory."""
    equivalence_sets: list[list[str]] = Field(repr=False)
    """The sets of two or more values that are always one buffer."""
