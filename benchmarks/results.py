"""What a benchmark run records. Every table, verdict and plot is derived from it."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel

MODES = ("analyze", "bufferize", "full")
FLOOR = "floor"
BINDINGS = "import-bindings"
IN_PROCESS = "in-process"
# Upstream's counterpart of each mode that has one.
UPSTREAM = {"analyze": "upstream-analyze", "bufferize": "upstream-bufferize"}


class Run(BaseModel):
    """One tool on one input. After a timeout, `seconds` is a lower bound; "skipped" follows an earlier timeout."""

    status: Literal["ok", "timeout", "skipped", "failed"] = "ok"
    seconds: float = 0
    peak_bytes: int = 0
    phases: dict[str, float] = {}
    in_place: int | None = None
    out_of_place: int | None = None
    copies: int | None = None
    error: str | None = None

    @property
    def ok(self) -> bool:
        return self.status == "ok"


class Case(BaseModel):
    """One input, and the run of each tool on it. `size` is what was asked for: ops, or megabytes of constants."""

    name: str
    size: int
    ops: int
    runs: dict[str, Run] = {}


class Results(BaseModel):
    command: str = ""
    machine: str = ""
    startup: Case | None = None
    families: dict[str, list[Case]] = {}  # by rising size
    files: list[Case] = []
    constants: list[Case] = []
    analyses: list[Case] = []  # the two analyses alone, without start-up, parsing or printing

    def sized_cases(self) -> list[Case]:
        return [case for cases in self.families.values() for case in cases] + self.files

    def cases(self) -> list[Case]:
        return [*([self.startup] if self.startup else []), *self.sized_cases(), *self.constants, *self.analyses]

    def modes(self) -> list[str]:
        return [mode for mode in MODES if any(mode in case.runs for case in self.cases())]
