"""One HTML file that needs no network. All that comes from the IR is JSON, which the script shows as text."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.model.program import MOST, Operand, Value
from inplace._passes.costs import Charge
from inplace._report import diagnostics, records, totals, words
from inplace._report.findings import CostFinding
from inplace._report.listing import Listing, Span
from inplace._report.remedies import Remedies
from inplace._report.timeline import Timelines

if TYPE_CHECKING:
    from inplace._passes.buffers.lifetimes import FunctionLifetimes

Memory: TypeAlias = "list[FunctionLifetimes] | str"  # the buffers of the bufferized module, or why there is none

_LONGEST_LINE = 2000  # bytes shown before, between and after the marks; a constant may have a billion
_SCRIPTS = ("lists.js", "listing.js", "search.js", "table.js", "details.js", "plot.js", "memory.js", "main.js")


class Request(NamedTuple):
    """What the user asked for."""

    command: str  # it explains this input again, with these options
    scope: str  # what the filters leave out
    line: int | None  # one that the filters name
    remedies: Remedies | None  # None if none are to be tried


def page(findings: list[CostFinding], listing: Listing, memory: Memory, request: Request) -> str:
    assets = files("inplace._report") / "web"

    def read(name: str) -> str:
        return (assets / name).read_text(encoding="utf-8")

    data = json.dumps(_Data(listing, request).of(findings, memory), separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join(map(read, _SCRIPTS))
    return Template(read("page.html")).substitute(style=read("page.css"), script=script, data=data)


class _Data:
    """Values and operands go by number. The order of each row's fields is the one that main.js unpacks."""

    def __init__(self, listing: Listing, request: Request) -> None:
        self.listing, self.request, self.program = listing, request, listing.run.program
        self.values = {value: k for k, value in enumerate(v for f in self.program.functions for v in f.values)}
        self.memrefs = [charge.value for charge in listing.charges if charge.value not in self.values]
        self.values |= {value: len(self.values) + k for k, value in enumerate(self.memrefs)}
        self.operands = {use: k for k, use in enumerate(o for f in self.program.functions for o in f.operands)}
        self.uses = {operand: listing.use(operand) for operand in self.operands}
        self.strings: dict[str | None, int] = {}

    def of(self, findings: list[CostFinding], memory: Memory) -> dict[str, Any]:
        listing, request = self.listing, self.request
        costs = [(charge, finding, k) for k, finding in enumerate(findings) for charge in finding.charges]
        costs.sort(key=lambda cost: (not cost[0].copies, -cost[0].bytes))  # the costliest get the trials
        charges = [charge for charge, _, _ in costs]
        return {
            "name": listing.name,
            "summary": totals.summary(charges),
            "scope": request.scope,
            "focus": request.line,
            "command": request.command,
            "causes": list(self._causes(charges)),
            "lines": self._lines(),
            "values": self._values(),
            "operands": list(map(self._operand, self.operands)),
            "costs": [self._cost(*cost) for cost in costs],
            "groups": [[len(f.charges), totals.amount(f.bytes, f.charges), f.remedies or []] for f in findings],
            "memory": memory if isinstance(memory, str) else Timelines(listing, self.values, self._string).of(memory),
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

    def _cost(self, charge: Charge, finding: CostFinding, group: int) -> list[Any]:
        operand, listing, alone = charge.operand, self.listing, CostFinding([charge])
        why = None if charge.is_decided else words.why_own(charge)
        texts = (charge.op.name, words.charge_cause(charge, listing.decisions), why, totals.price(charge))
        numbers = (self.values[operand.value if operand else charge.value], self.operands[operand] if operand else -1)
        where = self._line(self.uses[operand]) if operand else listing.line(charge.op)
        remedies, is_tried = self._remedies(charge, finding)
        lists = [list(map(self._string, each)) for each in (remedies, diagnostics.notes_on(alone, listing))]
        figures = (where, charge.copies, charge.bytes, charge.is_estimate and charge.bytes < MOST, group, is_tried)
        return [*numbers, *figures, *lists, *map(self._string, texts)]

    def _remedies(self, charge: Charge, finding: CostFinding) -> tuple[list[str], bool]:
        """A member of a group has remedies of its own, with its own lines."""
        if len(finding.charges) == 1 and finding.remedies is not None:
            return finding.remedies, True
        return self.request.remedies.find_for_one(charge) if self.request.remedies else ([], False)

    def _causes(self, charges: list[Charge]) -> Iterator[tuple[str, str, str]]:
        """Each with its total of copies, if it has any, and its total with allocations."""
        for cause, same in totals.by_cause(charges, self.listing.decisions).items():
            copied = [totals.copies(same)] * any(charge.copies for charge in same)
            both = copied + [totals.allocations(same)] * any(charge.allocates for charge in same)
            yield cause, f"{cause}: {copied[0]}" if copied else "", f"{cause}: {', '.join(both)}"
