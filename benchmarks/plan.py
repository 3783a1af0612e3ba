"""What a run is to measure."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, get_args

from benchmarks.results import MODES, Kind

MODELS = Path(__file__).with_name("models")
RESNET = "resnet50-weights"


class Job(NamedTuple):
    """A `versus` job measures at its size, or at the largest half, quarter, ... of it that upstream is quick at."""

    kind: Kind
    input: str  # a generated module's name, or a path
    size: int = 0
    is_exact: bool = False  # wait for upstream as long as for any other command

    @property
    def name(self) -> str:
        return Path(self.input).name.removesuffix(".gz").removesuffix(".mlir")


class Plan:
    """Jobs, each with its modes. One that is asked for twice is done once."""

    def __init__(self) -> None:
        self._modes: dict[Job, set[str]] = {}

    def add(self, jobs: Iterable[Job], modes: Iterable[str]) -> None:
        for job in jobs:
            self._modes.setdefault(job, set()).update(modes)

    def jobs(self) -> list[tuple[Job, list[str]]]:
        """Small sizes go first, so that an interrupted run covers every family."""
        order = sorted(self._modes, key=lambda job: (job.size, get_args(Kind).index(job.kind)))
        return [(job, [mode for mode in MODES if mode in self._modes[job]]) for job in order]


def model(name: str) -> Job:
    return Job("file", str(MODELS / f"{name}.mlir.gz"))
