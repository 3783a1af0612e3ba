"""Cells and tables in Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from benchmarks.results import Run

ABSENT = "-"


def number(value: float | None, unit: str = "") -> str:
    """Three significant digits, and never an exponent."""
    if value is None:
        return ABSENT
    decimals = sum(abs(value) < threshold for threshold in (100, 10, 1))
    return f"{value:,.{decimals}f}{unit}"


def count(value: int | None) -> str:
    return ABSENT if value is None else f"{value:,}"


def duration(run: Run | None) -> str:
    if run is None:
        return ABSENT
    if run.status == "timeout":
        return f"> {run.seconds:.3g}"
    return number(run.seconds) if run.ok else run.status


def section(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A heading, a note and a table; nothing if there are no rows."""
    body = list(rows)
    if not body:
        return ""
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
    return f"### {title}\n\n{note}\n\n{table}"
