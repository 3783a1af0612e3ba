"""The checker's findings with the user's names and lines, as data and as text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from inplace._analysis.checker.findings import Event, Finding, Harm, Note
from inplace._analysis.model.index import Symbol
from inplace._analysis.model.program import Block, Op, Operand
from inplace._registry import Role, traits_of
from inplace._report import words
from inplace._report.listing import Listing
from inplace._report.snippets import Label, Palette, printable, snippet

_MAX_STEPS = 16  # of a path that are printed
# The kind, the headline, and the labels of the write and of the other op.
_WORDS = {
    Harm.LOST: ("conflict", "{write} overwrites {what}, which {other} still reads", "overwritten here", "read here"),
    Harm.CLASH: ("conflict", "{write} writes {what} through two operands", "written here", "and here"),
    Harm.RACE: ("race", "two iterations that may run at once both write {what}", "one writes here", "another here"),
    Harm.STRAY: ("race", "{write} overwrites {what}, which the iteration does not own", "written here", "shared here"),
    Harm.READ_ONLY: ("read-only", "{write} writes to {what}, which {why}", "written here", ""),
    Harm.ESCAPED: ("conflict", "{write} overwrites {what}, which {other} gave away", "written here", "given here"),
    Harm.FREED: ("conflict", "{write} frees the buffer of {what}, which {other} still uses", "freed here", "used here"),
    Harm.MISREAD: ("conflict", "the window of {write} is all of {what}", "taken to be so here", ""),
    Harm.UNFILLED: ("missing copy", "{other} reads {what}, which {write} does not copy", "not copied", "read here"),
}  # fmt: skip


@dataclass(frozen=True)
class TensorUse:
    """One op's use of a tensor, at one point of a run."""

    op: str
    location: str  # file:line:col
    source: str  # that line
    indices: dict[str, int]  # the integers that matter, by name


@dataclass(frozen=True)
class Counterexample:
    """`write` hits `element` of `value`. `read` is the access that suffers, if there is one: in a race, a write."""

    kind: str  # conflict, race, read-only or missing copy
    value: str
    element: tuple[int, ...] | None
    write: TensorUse
    read: TensorUse | None
    path: tuple[str, ...]  # why the two share a buffer, and then how control gets from one to the other


class Narrator:
    def __init__(self, finding: Finding, listing: Listing) -> None:
        self._finding, self._listing = finding, listing

    def counterexample(self) -> Counterexample:
        finding = self._finding
        write = self._access(finding.write, finding.at_write)
        read = self._access(finding.other, finding.at_other) if finding.other else None
        name = self._listing.name_of(finding.value)
        return Counterexample(_WORDS[finding.harm][0], name, finding.element, write, read, self._path())

    def text(self) -> str:
        finding, listing = self._finding, self._listing
        _, template, at_write, at_other = _WORDS[finding.harm]
        name = listing.name_of(finding.value)
        headline = template.format(
            write=finding.write.op.name,
            other=finding.other.op.name if finding.other else "a later op",
            what=name + (str(list(finding.element)) if finding.element else ""),
            why=words.why_read_only(finding.value, listing) if finding.is_certain else "may be read-only",
        )
        verdict = f"refuted: {headline}" if finding.is_certain else f"unknown: cannot tell whether {headline}"
        labels = [
            Label(listing.definition(finding.value), f"{name} is defined here"),
            Label(listing.use(finding.write), at_write + self._when(finding.at_write), "copy"),
        ]
        if finding.other:
            labels.append(Label(listing.use(finding.other), at_other + self._when(finding.at_other), "copy"))
        margin = max(len(str(listing.position(label.span.start)[0])) for label in labels) + 1
        notes = [f"path: {step}" for step in self._path()]
        if len(notes) > _MAX_STEPS:
            notes[_MAX_STEPS // 2 : -_MAX_STEPS // 2] = [f"path: ... {len(notes) - _MAX_STEPS} more steps"]
        if (
            finding.harm is Harm.READ_ONLY
            and finding.value.op
            and traits_of(finding.value.op.name).role is Role.CALL
            and not listing.options.bufferize_function_boundaries
        ):
            notes.append("help: if the decisions were made with --bufferize-function-boundaries, give it here too")
        if finding.doubt:
            notes.append(f"note: {finding.doubt}")
        elif finding.other and finding.other.op is not finding.write.op:
            notes.append(f"note: {finding.other.op.name} is at {self._location(finding.other.op)}")
        rows = [printable(f"{self._location(finding.write.op)}: {verdict}")]
        rows += snippet(labels, listing, Palette(is_colored=False), margin)
        return "\n".join(rows + [f"{'=':>{margin + 2}} {printable(note)}" for note in notes])

    def _location(self, op: Op) -> str:
        return "{}:{}:{}".format(self._listing.name, *self._listing.position(self._listing.offset(op)))

    def _access(self, operand: Operand, numbers: Mapping[Symbol, int]) -> TensorUse:
        start, end = self._listing.line_span(self._listing.line(operand.op))
        source = self._listing.text[start:end].decode(errors="replace").strip()
        return TensorUse(operand.op.name, self._location(operand.op), source, self._indices(numbers))

    def _when(self, numbers: Mapping[Symbol, int]) -> str:
        indices = ", ".join(f"{name} = {number}" for name, number in self._indices(numbers).items())
        return f", when {indices}" if indices else ""

    def _indices(self, numbers: Mapping[Symbol, int]) -> dict[str, int]:
        """A true `i1` is -1 in the model."""
        ordered = sorted(numbers.items(), key=lambda entry: entry[0].serial)
        return {self._name(symbol): abs(number) if symbol.width == 1 else number for symbol, number in ordered}

    def _name(self, symbol: Symbol) -> str:
        listing, handle = self._listing, symbol.handle
        if handle is None:
            loop = symbol.block and symbol.block.region.op
            return f"the trip at line {listing.line(loop)}" if loop else "the trip"
        if tensor := listing.run.reader.values.get(handle):
            shape = tensor.shape or ()
            dims = (k for k, size in enumerate(shape) if not isinstance(size, int) and size.terms[0][0] is symbol)
            return f"dim({listing.name_of(tensor)}, {next(dims, '?')})"
        return listing.name_of_scalar(handle)

    def _path(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self._step, self._finding.notes)))

    def _step(self, note: Note) -> str:
        listing, subject = self._listing, note.subject
        if isinstance(subject, Op):
            return f"{subject.name} at line {listing.line(subject)} may return one buffer as two results"
        if isinstance(subject, Operand):
            name, at = listing.name_of(subject.value), f"{subject.op.name} at line {listing.line(subject.op)}"
            if note.event is Event.PASSES:
                return f"{at} passes the element on from {name}"
            return (
                f"{at} takes {name} in place"
                if listing.decisions.in_place(subject)
                else f"{at} shares one copy of {name}"
            )
        return f"control {'comes back to' if note.event is Event.REPEATS else 'enters'} {self._block(subject)}"

    def _block(self, block: Block) -> str:
        owner, line = block.region.op, self._listing.line
        if owner is None or block is not block.region.blocks[0]:
            return f"the block of line {line(block.ops[0])}" if block.ops else "another block"
        part = "the body" if len(owner.regions) == 1 else f"region {owner.regions.index(block.region)}"
        return f"{part} of {owner.name} at line {line(owner)}"
