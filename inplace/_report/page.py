"""One HTML file that needs no network. All that comes from the IR is JSON, which the script shows as text."""

from __future__ import annotations

import json
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any, TypeAlias

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.model.program import Operand, Value
from inplace._passes.costs import Charge
from inplace._report import diagnostics, records, words
from inplace._report.findings import CostFinding
from inplace._report.listing import Listing, Span

if TYPE_CHECKING:
    from inplace._passes.buffers.lifetimes import FunctionLifetimes

Memory: TypeAlias = "list[FunctionLifetimes] | str"  # the buffers of the bufferized module, or why there is none

_LONGEST_LINE = 2000  # bytes shown before, between and after the marks; a constant may have a billion
_SCRIPTS = ("listing.js", "table.js", "plot.js", "main.js")


def page(findings: list[CostFinding], listing: Listing, memory: Memory) -> str:
    assets = files("inplace._report") / "web"

    def read(name: str) -> str:
        return (assets / name).read_text(encoding="utf-8")

    data = json.dumps(_Data(listing).of(findings, memory), separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join(map(read, _SCRIPTS))
    return Template(read("page.html")).substitute(style=read("page.css"), script=script, data=data)


class _Data:
    """Values and operands go by number. The order of each row's fields is the one that main.js unpacks."""

    def __init__(self, listing: Listing) -> None:
        self.listing, self.program = listing, listing.run.program
        self.values = {value: k for k, value in enumerate(v for f in self.program.functions for v in f.values)}
        self.memrefs = [charge.value for charge in listing.charges if charge.value not in self.values]
        self.values |= {value: len(self.values) + k for k, value in enumerate(self.memrefs)}
        self.operands = {use: k for k, use in enumerate(o for f in self.program.functions for o in f.operands)}
        self.uses = {operand: listing.use(operand) for operand in self.operands}
        self.strings: dict[str | None, int] = {}

    def of(self, findings: list[CostFinding], memory: Memory) -> dict[str, Any]:
        charges = [charge for finding in findings for charge in finding.charges]
        return {
            "name": self.listing.name,
            "summary": diagnostics.summary(charges).removeprefix("total: "),
            "lines": self._lines(),
            "values": self._values(),
            "operands": list(map(self._operand, self.operands)),
            "costs": [self._cost(charge, k) for k, finding in enumerate(findings) for charge in finding.charges],
            "remedies": [finding.remedies for finding in findings],
            "memory": memory if isinstance(memory, str) else _plots(memory),
            "strings": list(self.strings),
        }

    def _string(self, text: str | None) -> int:
        return self.strings.setdefault(text, len(self.strings))

    def _line(self, span: Span) -> int:
        return self.listing.position(span.start)[0]

    def _lines(self) -> list[list[Any]]:
        """Each is a list of texts and marks. A mark is its text, a value, and an operand or -1 for the definition."""
        listing = self.listing
        marks = {listing.definition(value): (k, -1) for value, k in reversed(self.values.items())}
        for operand, span in self.uses.items():
            if span not in marks or not listing.decisions.in_place(operand):
                marks[span] = self.values[operand.value], self.operands[operand]
        pending, lines = sorted(marks, reverse=True), []
        for number in range(1, len(listing.line_starts) + 1):
            (start, end), pieces = listing.line_span(number), list[Any]()
            while pending and pending[-1].start <= end:
                if (span := pending.pop()).start >= start:
                    pieces += self._text(start, span.start), [self._text(*span), *marks[span]]
                    start = span.end
            lines.append([*pieces, self._text(start, end).rstrip()])
        return lines

    def _text(self, start: int, end: int) -> str:
        text = self.listing.text[start : min(end, start + _LONGEST_LINE)].decode(errors="replace")
        return text + " ... " * (end > start + _LONGEST_LINE)

    def _values(self) -> list[list[Any]]:
        listing, types = self.listing, records.type_names(self.program)
        leaders: dict[Value, list[int]] = {value: [] for value in self.values}
        for find in (alias_sets, equivalence_sets):
            for members in records.partition(listing, find):
                for value in members:
                    leaders[value].append(self.values[members[0]])
        leaders |= {value: [self.values[value]] * 2 for value in self.memrefs}
        types[None] = "memref"
        return [
            [listing.name_of(value), self._line(listing.definition(value)), self._string(types[value.type]), *sets]
            for value, sets in leaders.items()
        ]

    def _operand(self, operand: Operand) -> list[Any]:
        listing, witness = self.listing, None
        if subject := words.subject(operand, listing.decisions):
            write, value, read = subject
            steps = [
                [self.values[t], words.step(o, t, listing)]
                for o, t in words.path(operand, write.value, value, listing.decisions)
            ]
            witness = [self.values[value], self.operands[write], self.operands[read] if read else -1, steps]
        state = "in-place" if listing.decisions.in_place(operand) else "copied" if operand.needs else "fresh"
        texts = (operand.op.name, state, words.reason(operand, listing), listing.origin(operand.op))
        return [self.values[operand.value], self._line(self.uses[operand]), *map(self._string, texts), witness]

    def _cost(self, charge: Charge, finding: int) -> list[Any]:
        operand = charge.operand
        why = None if charge.is_decided else words.why_own(charge)
        texts = (charge.op.name, words.charge_cause(charge, self.listing.decisions), why)
        numbers = (self.values[operand.value if operand else charge.value], self.operands[operand] if operand else -1)
        where = self._line(self.uses[operand]) if operand else self.listing.line(charge.op)
        return [*numbers, where, charge.copies, charge.bytes, charge.is_estimate, finding, *map(self._string, texts)]


def _plots(functions: list[FunctionLifetimes]) -> list[dict[str, Any]]:
    return [
        {
            "name": function.function,
            "steps": function.positions,
            "buffers": [[a.first, a.last, a.bytes, _line_in(a.location)] for a in function.allocations],
        }
        for function in functions
        if function.allocations
    ]


def _line_in(location: str) -> int:
    return int(location.rsplit(":", 2)[1]) if ":" in location else 0
