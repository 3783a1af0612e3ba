"""One program, bufferized by both sides and run in turn."""

from __future__ import annotations

import operator
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from benchmarks.emitted import modules
from benchmarks.emitted.calling import Function, Memory, Runtime
from benchmarks.emitted.compiling import Compiler
from benchmarks.emitted.data import Array, seeded, with_external_weights
from benchmarks.emitted.pipelines import Comparison
from benchmarks.emitted.programs import Program

_PLACEMENTS = 9


class Settings(NamedTuple):
    cache: Path
    seconds: float  # of runs, for each row
    entry: str | None
    counts_writes: bool


class Side(BaseModel):
    seconds: list[list[float]] = []  # of each run, by placement
    peak_bytes: int
    written_bytes: int | None


class Row(BaseModel):
    program: str
    comparison: str
    upstream: Side | None = None
    ours: Side | None = None
    error: str = ""
    has_nans: bool = False


class Ratio(NamedTuple):
    """Our time over upstream's: the median over the placements, each with the median of its pairs of runs."""

    median: float
    low: float  # with the second lowest and the second highest of nine, this is a 96% confidence interval
    high: float

    @classmethod
    def of(cls, ours: Side, upstream: Side) -> Ratio:
        placements = zip(ours.seconds, upstream.seconds, strict=True)
        ratios = sorted(statistics.median(map(operator.truediv, mine, theirs)) for mine, theirs in placements)
        return cls(statistics.median(ratios), ratios[1], ratios[-2])


def measure(program: Program, comparison: Comparison, settings: Settings) -> Row:
    compiler, text = Compiler(settings.cache), program.text()
    inputs = [text, *comparison.upstream_passes()]
    theirs = compiler.cached(inputs, ".mlir", lambda path: path.write_text(comparison.upstream(text))).read_text()
    bench = Bench(compiler, settings, program.dynamic_size)
    upstream, ours = bench.compare(theirs, comparison.ours(text))
    return Row(program=program.name, comparison=comparison.name, upstream=upstream, ours=ours, has_nans=bench.has_nans)


class Bench:
    def __init__(self, compiler: Compiler, settings: Settings, dynamic_size: int) -> None:
        self._compiler, self._settings, self._dynamic_size, self._memory = compiler, settings, dynamic_size, Memory()
        self._expected: list[Array] = []

    @property
    def has_nans(self) -> bool:
        """Then equal results show little."""
        return any(np.isnan(array).any() for array in self._expected)

    def compare(self, *sides: str) -> tuple[Side, Side]:
        """Upstream's memref IR, then ours."""
        texts, weights = zip(*map(with_external_weights, sides), strict=True)
        self._runtime_path = self._compiler.runtime(weights[0] | weights[1])
        self._runtime = Runtime(self._runtime_path)
        for name, type in (weights[0] | weights[1]).items():
            self._runtime.set_weight(name, seeded(name, type.shape(), type.dtype))
        (upstream, theirs), (ours, mine) = map(self._prepare, texts)
        for _ in range(_PLACEMENTS):
            for side, seconds in zip((theirs, mine), self._time(upstream, ours), strict=True):
                side.seconds.append(seconds)
        return theirs, mine

    def _time(self, *functions: Function) -> list[list[float]]:
        """With code and data in new pages. Where those lie moves a ratio by several percent, for all its runs."""
        self._memory = Memory()
        self._runtime.return_pages()
        times: dict[Function, list[float]] = {function.reloaded(): [] for function in functions}
        for function in times:
            self._run(function)  # takes the page faults
        turns, end = [*times, *reversed(times)], time.thread_time() + self._settings.seconds / _PLACEMENTS
        while not all(times.values()) or time.thread_time() < end:
            for function in turns:
                times[function].append(self._run(function)[0])
        return list(times.values())

    def _prepare(self, buffers: str) -> tuple[Function, Side]:
        """Compiles it, and counts in a first run, whose results must be those of the first side."""
        function = self._load(buffers, "-O3")
        results = [array.copy() for array in self._run(function)[1]]
        self._expected = self._expected or results
        for position, (found, expected) in enumerate(zip(results, self._expected, strict=True)):
            if not np.array_equal(found, expected, equal_nan=True):
                raise ValueError(f"result {position} differs from upstream's")
        peak = self._runtime.count("peak_bytes") + function.given_bytes + modules.stack_bytes(buffers)
        written = self._written(buffers) if self._settings.counts_writes else None
        return function, Side(peak_bytes=peak, written_bytes=written)

    def _written(self, buffers: str) -> int:
        def count(path: Path) -> None:
            self._run(self._load(modules.counting_writes(buffers), "-O0"))
            path.write_text(str(self._runtime.count("written_bytes")))

        inputs = [buffers, str(self._dynamic_size), self._settings.entry or ""]
        return int(self._compiler.cached(inputs, ".written", count).read_text())

    def _load(self, buffers: str, level: str) -> Function:
        signature = modules.Signature.of(buffers, self._settings.entry)
        inputs = [seeded(str(k), t.shape(self._dynamic_size), t.dtype) for k, t in enumerate(signature.inputs)]
        return Function(self._compiler.library(buffers, self._runtime_path, level), signature, inputs, self._expected)

    def _run(self, function: Function) -> tuple[float, list[Array]]:
        self._runtime.start_afresh()
        return function.run(self._memory)
