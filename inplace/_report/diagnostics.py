"""The text of `inplace explain`: a diagnostic for each finding, and a total."""

from __future__ import annotations

from inplace._analysis.model.program import Operand
from inplace._analysis.model.reasons import Race
from inplace._passes.costs import Charge
from inplace._report import totals, words
from inplace._report.findings import CostFinding
from inplace._report.listing import Listing
from inplace._report.remedies import Remedies, Trial
from inplace._report.snippets import Label, Palette, snippet

_MAX_STEPS = 6  # of a chain of views that are shown
_MAX_LINES = 6  # of a finding's repeats that are listed


def try_remedies(findings: list[CostFinding], listing: Listing, optimized: Trial | None = None) -> Remedies:
    remedies = Remedies(listing, optimized)
    for finding, found in zip(findings, remedies.find(findings), strict=True):
        finding.remedies = found
    return remedies


def explanation(
    findings: list[CostFinding], shown: list[CostFinding], listing: Listing, is_colored: bool = False, scope: str = ""
) -> str:
    """`scope` says which filters chose the findings."""
    paint = Palette(is_colored)
    blocks = ["\n".join(_diagnostic(finding, listing, paint)) for finding in shown]
    charges = [charge for finding in findings for charge in finding.charges]
    causes = totals.by_cause([charge for charge in charges if charge.copies], listing.decisions)
    last = [f"{cause}: {totals.copies(same)}" for cause, same in causes.items()] if len(causes) > 1 else []
    last.append(paint(f"total: {totals.summary(charges)}", "strong"))
    if scope:
        last.append(paint(f"filtered: {scope}", ""))
    if len(shown) < len(findings):
        last.append(f"shown: {len(shown)} of {len(findings):,} causes; --top 0 shows all")
    return "\n\n".join([*blocks, "\n".join(last)]) + "\n"


def _diagnostic(finding: CostFinding, listing: Listing, paint: Palette) -> list[str]:
    charge = finding.charges[0]
    kind = "copy" if charge.copies else "allocation"
    where = "{}:{}:{}:".format(listing.name, *listing.position(listing.offset(charge.op)))
    headline = f"{_headline(charge, listing)} ({_cost(finding)})"
    labels = _labels(charge, listing, kind)
    margin = max(len(str(listing.position(label.span.start)[0])) for label in labels) + 1
    rows = [f"{paint(where, 'strong')} {paint(kind + ':', kind)} {paint(headline, 'strong')}"]
    rows += snippet(labels, listing, paint, margin)
    rows += [f"{'=':>{margin + 2}} {paint('note:', 'strong')} {paint(note, '')}" for note in notes_on(finding, listing)]
    rows += [f"{'=':>{margin + 2}} {paint('help:', 'help')} {paint(remedy, '')}" for remedy in finding.remedies or ()]
    return rows


def _headline(charge: Charge, listing: Listing) -> str:
    name, op = listing.name_of(charge.operand.value if charge.operand else charge.value), charge.op.name
    if charge.found and charge.operand is None:
        return f"{op} copies a buffer" if charge.copies else f"a buffer is allocated at {op}"
    if not charge.is_decided:
        return f"{op} copies {name}" if charge.copies else f"{op} allocates {name}"
    return f"{name} is copied for {op}" if charge.copies else f"{op} gets a new buffer in place of {name}"


def _cost(finding: CostFinding) -> str:
    charge, total = finding.charges[0], totals.amount(finding.bytes, finding.charges)
    if len(finding.charges) > 1:
        return f"{len(finding.charges):,} {'copies' if charge.copies else 'allocations'} like this, {total} in all"
    return totals.price(charge)


def _labels(charge: Charge, listing: Listing, kind: str) -> list[Label]:
    operand = charge.operand
    if operand is None:
        return [Label(listing.definition(charge.value), words.why_own(charge), kind)]
    if not charge.is_decided:
        labels = [Label(listing.use(operand), words.why_own(charge), kind)]
    elif words.subject(operand, listing.decisions) is None:
        labels = [Label(listing.use(operand), words.reason(operand, listing), kind)]
    else:
        return _witness(operand, listing, kind)
    return [*labels, Label(listing.definition(operand.value), f"{listing.name_of(operand.value)} is defined here")]


def _witness(operand: Operand, listing: Listing, kind: str) -> list[Label]:
    subject = words.subject(operand, listing.decisions)
    assert subject is not None
    write, value, read = subject
    name, labels = listing.name_of(value), []
    if read is not None:
        about = "is defined here"
        harm = f"this would overwrite {name}" if write.access.writes else f"the next iteration could overwrite {name}"
        labels.append(Label(listing.use(read), _need(write, read)))
    elif isinstance(race := listing.decisions.reason(operand), Race):
        about, harm = "is one buffer for all iterations", f"each iteration would write to {name}"
        labels.append(Label(listing.op_span(race.loop), "its iterations may run at the same time"))
    else:
        about, harm = words.why_read_only(value, listing), f"this would write to {name}"
    steps = words.path(operand, write.value, value, listing.decisions)
    if len(steps) > _MAX_STEPS:
        steps = steps[: _MAX_STEPS // 2] + steps[-_MAX_STEPS // 2 :]
    if read is None or all(target is not value for _, target in steps):
        labels.append(Label(listing.definition(value), f"{name} {about}"))
    labels += [Label(listing.definition(target), words.step(link, target, listing)) for link, target in steps]
    labels.append(Label(listing.use(write), harm, kind))
    if write is not operand:
        outcome = "is copied here" if operand.needs else "is not reused here"
        labels.append(Label(listing.use(operand), f"to prevent that, {listing.name_of(operand.value)} {outcome}", kind))
    return labels


def _need(write: Operand, read: Operand) -> str:
    if read.access.escapes:
        return "code on buffers may read it from here on"
    if read is write:
        return "and needs it again in the next iteration"
    if read.op is write.op:
        return "the same op needs it meanwhile"
    need = "this still reads it" if read.access.reads else "this still needs it"
    if read.op.time > write.op.time:
        return need
    return f"{need} while the op runs" if read.op.end > write.op.time else f"{need}, in the next iteration"


def notes_on(finding: CostFinding, listing: Listing) -> list[str]:
    charge, notes = finding.charges[0], []
    if origin := listing.origin(charge.op):
        notes.append(f"the op comes from {origin}")
    if rewrite := listing.run.rewrites.get(charge.op.handle):
        notes.append(f"{words.rewriter(listing)}: {rewrite}")
    causes = (other.allocation and other.allocation.malloc_cause for other in finding.charges)
    notes += (f"it keeps its malloc: {cause}" for cause in dict.fromkeys(causes) if cause)
    if charge.is_decided and not charge.copies:
        notes.append("nothing needs the old contents in the new buffer, so nothing is copied")
    if any(other.is_estimate for other in finding.charges):
        notes.append("the cost is dynamic; 16 stands in for each unknown size and trip count")
    if lines := sorted({listing.line(other.op) for other in finding.charges} - {listing.line(charge.op)}):
        more = f" and {len(lines) - _MAX_LINES:,} more" if len(lines) > _MAX_LINES else ""
        same = "the same cause" if finding.causes == 1 else "the same pattern"
        notes.append(f"{same} at line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_MAX_LINES]))}{more}")
    return notes
