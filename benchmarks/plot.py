"""Time against ops on log-log axes, one panel for each family."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.results import FLOOR, UPSTREAM, Case, Results

_COLUMNS = 6
# Label, colour and line style. The colours stay distinct under the common kinds of colour blindness.
_STYLES: dict[str, tuple[str, str, Literal["-", "--", ":"]]] = {
    FLOOR: ("mlir-opt: parse and print", "#777777", ":"),
    "analyze": ("inplace analyze", "#56b4e9", "-"),
    "bufferize": ("inplace bufferize", "#0072b2", "-"),
    "full": ("… --optimize --dealloc --arena", "#009e73", "-"),
    "verify": ("inplace verify", "#cc79a7", "-"),
    UPSTREAM: ("upstream: bufferize", "#d55e00", "--"),
}


def plot(results: Results, out: Path) -> None:
    panels = results.series("family", "versus", "file")
    columns = min(_COLUMNS, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(max(9, 2.2 * columns), 2.2 * rows + 1), layout="constrained")
    first = None
    for number, (name, cases) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, number + 1, sharex=first, sharey=first)
        first = first or axes
        axes.set(title=name, xscale="log", yscale="log", xlabel="ops", ylabel="" if number % columns else "seconds")
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.grid(alpha=0.3)
        _draw(axes, cases)
    measured = {tool for cases in panels.values() for case in cases for tool in case.runs}
    handles = [
        Line2D([], [], label=label, color=color, linestyle=style)
        for tool, (label, color, style) in _STYLES.items()
        if tool in measured
    ]
    handles.append(Line2D([], [], label="stopped at the time limit", color="black", marker="^", linestyle=""))
    figure.legend(handles=handles, loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(out, dpi=110)


def _draw(axes: Axes, cases: Sequence[Case]) -> None:
    for tool, (_, color, style) in _STYLES.items():
        runs = [(case.ops, case.runs[tool]) for case in cases if tool in case.runs]
        # No line leads to a timeout: its slope would understate the growth.
        for status, marker, line in (("ok", ".", style), ("timeout", "^", "")):
            if points := [(ops, run.seconds) for ops, run in runs if run.status == status]:
                axes.plot(*zip(*points, strict=True), color=color, marker=marker, linestyle=line)
