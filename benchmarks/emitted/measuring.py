"""One program, bufferized by both sides and run in turn."""

from __future__ import annotations

import math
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

_PAIRS = 10  # between two looks at the interval
_NARROW = 0.02  # an interval of ratios at which the runs stop


class Settings(NamedTuple):
    cache: Path
    seconds: float  # at most, of runs, for each row
    entry: str | None
    counts_writes: bool


class Side(BaseModel):
    seconds: list[float] = []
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
    """The median of our time over upstream's, in runs that followed one another, and its 95% confidence interval."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, ours: Side, upstream: Side) -> Ratio:
        ratios = sorted(mine / theirs for mine, theirs in zip(ours.seconds, upstream.seconds, strict=True))
        outside = max(int(len(ratios) / 2 - math.sqrt(len(ratios))), 0)  # two deviations of the binomial distribution
        return cls(statistics.median(ratios), ratios[outside], ratios[-1 - outside])


def measure(program: Program, comparison: Comparison, settings: Settings) -> Row:
    compiler, text = Compiler(settings.cache), program.text()
    inputs = [text, *comparison.upstream_passes()]
    theirs = compiler.cached(inputs, ".mlir", lambda path: path.write_text(comparison.upstream(text))).read_text()
    row = Bench(compiler, settings, program.dynamic_size).compare(theirs, comparison.ours(text))
    return row.model_copy(update={"program": program.name, "comparison": comparison.name})


class Bench:
    def __init__(self, compiler: Compiler, settings: Settings, dynamic_size: int) -> None:
        self._compiler, self._settings, self._dynamic_size, self._memory = compiler, settings, dynamic_size, Memory()
        self._expected: list[Array] = []

    def compare(self, *sides: str) -> Row:
        """Upstream's memref IR, then ours."""
        texts, weights = zip(*map(with_external_weights, sides), strict=True)
        self._runtime_path = self._compiler.runtime(weights[0] | weights[1])
        self._runtime = Runtime(self._runtime_path)
        for name, type in (weights[0] | weights[1]).items():
            self._runtime.set_weight(name, seeded(name, type.shape(), type.dtype))
        (upstream, theirs), (ours, mine) = map(self._prepare, texts)
        pairs, end = [(upstream, theirs), (ours, mine)], time.thread_time() + self._settings.seconds
        while True:
            for function, side in (pairs + pairs[::-1]) * (_PAIRS // 2):
                side.seconds.append(self._run(function)[0])
            ratio = Ratio.of(mine, theirs)
            if ratio.high - ratio.low < _NARROW or time.thread_time() > end:
                break
        has_nans = any(np.isnan(array).any() for array in self._expected)
        return Row(program="", comparison="", upstream=theirs, ours=mine, has_nans=has_nans)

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
