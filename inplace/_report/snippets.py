"""Lines of the source with labels under them, as rustc draws them."""

from __future__ import annotations

import unicodedata
from typing import NamedTuple

from inplace._report.listing import Listing, Span

_WIDTH = 112  # bytes of a line that are shown
_STYLES = {"copy": "1;31", "allocation": "1;33", "aside": "1;34", "help": "1;32", "strong": "1"}


class Label(NamedTuple):
    span: Span
    text: str
    style: str = "aside"


class Palette(NamedTuple):
    is_colored: bool

    def __call__(self, text: str, style: str) -> str:
        """Strings in the IR may hold escape sequences, which must not reach the terminal."""
        text = printable(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.is_colored and style else text


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def snippet(labels: list[Label], listing: Listing, paint: Palette, margin: int) -> list[str]:
    def gutter(number: int | str = "") -> str:
        return paint(f"{number:>{margin}} |", "aside")

    rows, shown, last = [gutter()], None, 0
    for span, text, style in sorted(labels, key=lambda label: (label.span, label.style == "aside")):
        line = listing.position(span.start)[0]
        whole = listing.line_span(line)
        if not (shown and shown.start <= span.start and span.end <= shown.end):
            shown = _window(whole, span)
            if last and line > last + 1:
                rows.append(paint(f"{':':>{margin + 2}}", "aside"))
            dots, more = "..." * (shown.start > whole.start), "..." * (shown.end < whole.end)
            rows.append(f"{gutter(line)} {dots}{_text(listing, *shown).rstrip()}{more}")
        indent, last = len(dots) + _columns(_text(listing, shown.start, span.start)), line
        underline = ("-" if style == "aside" else "^") * max(1, span.end - span.start)
        rows.append(f"{gutter()} {' ' * indent}{paint(f'{underline} {text}', style)}")
    return rows


def _window(line: Span, span: Span) -> Span:
    start = line.start if span.end - line.start <= _WIDTH else max(line.start, span.start - _WIDTH // 2)
    return Span(start, min(line.end, max(start + _WIDTH, span.end)))


def _text(listing: Listing, start: int, end: int) -> str:
    return printable(listing.text[start:end].decode(errors="replace"))


def _columns(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
