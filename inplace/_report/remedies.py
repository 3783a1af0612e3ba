"""Ways to get rid of a copy. Each is tried on a module of its own, and is offered only if it worked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from inplace._analysis.model.program import Op, Reason
from inplace._analysis.model.reasons import Conflict, ReadOnly
from inplace._errors import InplaceError, file_position
from inplace._mlir import bindings_of, ir, plain_ops
from inplace._mlir.live import copy_of, verify
from inplace._mlir.text import Input
from inplace._options import Options
from inplace._passes import costs
from inplace._passes.costs import Charge
from inplace._report import edits, words
from inplace._report.findings import CostFinding
from inplace._report.listing import Decide, Decided, Listing, for_listing

_SPARE_OPS = 4_000  # that may be analyzed again, in all, for copies that the terminal does not show one by one
_MAX_SPARE_TRIALS = 50

_Change = tuple[str, dict[str, Any]]  # what to tell the user, and the options that it sets
_OPTIMIZE: _Change = ("use --optimize", {"optimize": True})
_BY_CAUSE: dict[str, list[_Change]] = {
    "conflict": [("use --prove", {"prove": True})],
    "read-only": [("use --bufferize-function-boundaries", {"bufferize_function_boundaries": True})],
    "layout": [
        (f"use --function-boundary-type-conversion={choice}", {"function_boundary_type_conversion": choice})
        for choice in ("identity-layout-map", "infer-layout-map")
    ],
    "option": [
        ("drop --copy-before-write", {"copy_before_write": False}),
        ("drop --no-analysis-func-filter", {"no_analysis_func_filter": ()}),
    ],
}


class _Outcome(NamedTuple):
    copies: Counter[Any]  # by the offset of the op, or until a listing is at hand, by its file position
    allocations: Counter[Any]
    total: tuple[int, int]


Trial: TypeAlias = Callable[[], _Outcome | None]


def optimizing(source: Input, options: Options, decide: Decide) -> Trial | None:
    """The longest trial. Every finding needs it, and it needs only the text, so it can start before the analysis."""
    if options.optimize or options.from_annotations or not source.is_text:
        return None
    changed = for_listing(options).model_copy(update=_OPTIMIZE[1])
    return lambda: _try(source.without_locations().parse(changed), changed, decide)


def _try(module: ir.Module, options: Options, decide: Decide) -> _Outcome | None:
    try:
        run = decide(module, options)
    except (InplaceError, ir.MLIRError):
        return None
    return _outcome(run, lambda op: file_position(op.handle.location))


def _outcome(run: Decided, where: Callable[[Op], Hashable]) -> _Outcome:
    charges = costs.charges(run.program, run.decisions.out_of_place)
    copies = Counter(where(charge.op) for charge in charges if charge.copies)
    allocations = Counter(where(charge.op) for charge in charges if charge.allocates)
    return _Outcome(copies, allocations, costs.total(charges))


class Remedies:
    def __init__(self, listing: Listing, optimized: Trial | None = None) -> None:
        """`optimized` waits for the trial of --optimize, if that is under way."""
        self._listing, self._optimized = listing, optimized
        self._now = _outcome(listing.run, listing.offset)
        self._by_options: dict[str, _Outcome | None] = {}
        ops = sum(len(function.ops) for function in listing.run.program.functions)
        self._spare_trials = min(_MAX_SPARE_TRIALS, _SPARE_OPS // max(ops, 1))

    def find(self, findings: list[CostFinding]) -> list[list[str]]:
        """The edits go first, so as not to wait for a trial that is under way."""
        if self._listing.options.from_annotations or not findings:
            return [[] for _ in findings]
        self._listing.announce("try remedies")
        edited = [list(self._edits(finding)) for finding in findings]
        return list(map(self._find, findings, edited))

    def _find(self, finding: CostFinding, edited: list[tuple[str, _Outcome | None]]) -> list[str]:
        first, second = self._changes(finding)
        alone = self._working(finding, [*edited, *map(self._with_options, first)])
        return alone or self._working(finding, map(self._with_options, second))

    def find_for_one(self, charge: Charge) -> tuple[list[str], bool]:
        """Those of one copy, and whether all were tried. Past the spare trials, only old outcomes are used."""
        finding = CostFinding([charge])
        first, second = self._changes(finding)
        is_known = [advice in self._by_options for advice, _ in first + second]
        trials = is_known.count(False) + bool(self._reasons_to_edit(finding))
        if trials <= self._spare_trials:
            self._spare_trials -= trials
            return self.find([finding])[0], True
        alone, together = (
            [self._with_options(c) for c in changes if c[0] in self._by_options] for changes in (first, second)
        )
        found = self._working(finding, alone)
        is_whole = bool(found) and len(alone) == len(first) and not self._reasons_to_edit(finding)
        return found or self._working(finding, together), is_whole

    def _changes(self, finding: CostFinding) -> tuple[list[_Change], list[_Change]]:
        """The options to try, and those to try if nothing else works."""
        cause = words.charge_cause(finding.charges[0], self._listing.decisions)
        own = list(filter(self._is_new, _BY_CAUSE.get(cause, ())))
        optimize = [_OPTIMIZE] if self._is_new(_OPTIMIZE) else []
        return own + optimize, [
            (f"{advice} and --optimize", changes | _OPTIMIZE[1]) for advice, changes in own if optimize
        ]

    def _working(self, finding: CostFinding, trials: Iterable[tuple[str, _Outcome | None]]) -> list[str]:
        return [f"{advice} ({gain})" for advice, after in trials if after and (gain := self._gain(finding, after))]

    def _is_new(self, change: _Change) -> bool:
        return any(getattr(self._listing.options, name) != value for name, value in change[1].items())

    def _with_options(self, change: _Change) -> tuple[str, _Outcome | None]:
        advice, changes = change
        if advice not in self._by_options and change is _OPTIMIZE and self._optimized:
            self._by_options[advice] = self._by_offset(self._optimized())
        elif advice not in self._by_options:
            self._by_options[advice] = self._try(copy_of(self._as_written), changes)
        return advice, self._by_options[advice]

    def _reasons_to_edit(self, finding: CostFinding) -> list[Reason | None]:
        operands = [charge.operand for charge in finding.charges if charge.operand and charge.is_decided]
        reasons = list(map(self._listing.decisions.reason, operands))
        return reasons if reasons and isinstance(reasons[0], Conflict | ReadOnly) else []

    def _edits(self, finding: CostFinding) -> Iterator[tuple[str, _Outcome | None]]:
        if not (reasons := self._reasons_to_edit(finding)):
            return
        module = self._as_written if self._as_written is self._listing.run.module else copy_of(self._as_written)
        with bindings_of(module), plain_ops(), module.context, module.operation.location:
            editor = edits.TextEdits(module, self._listing)
            done = list(dict.fromkeys(filter(None, (_edit(editor, reason) for reason in reasons))))
            edited = editor.edited() if done else None
        if edited is None:
            return
        try:
            verify(edited.operation)
        except InplaceError:
            return
        others = f", and likewise in {words.counted(len(done) - 1, 'other place')}" if done[1:] else ""
        yield done[0] + others, self._try(edited, {})

    @cached_property
    def _as_written(self) -> ir.Module:
        """With positions for locations. It is never changed."""
        listing = self._listing
        return listing.run.module if listing.is_as_written else listing.plain.parse(listing.options)

    def _try(self, module: ir.Module, changes: dict[str, Any]) -> _Outcome | None:
        return self._by_offset(_try(module, self._listing.options.model_copy(update=changes), self._listing.decide))

    def _by_offset(self, outcome: _Outcome | None) -> _Outcome | None:
        def moved(counts: Counter[Any]) -> Counter[int]:
            return Counter(self._listing.offset_at(*position[1:]) if position else 0 for position in counts.elements())

        return outcome and _Outcome(moved(outcome.copies), moved(outcome.allocations), outcome.total)

    def _gain(self, finding: CostFinding, after: _Outcome) -> str | None:
        """A copy that only moves elsewhere is no gain, so the total must fall too."""
        is_copy, count = finding.charges[0].copies, len(finding.charges)
        now, later = (outcome.copies if is_copy else outcome.allocations for outcome in (self._now, after))
        own = Counter(self._listing.offset(charge.op) for charge in finding.charges)
        gone = sum(max(0, min(number, now[offset] - later[offset])) for offset, number in own.items())
        old, new = self._now.total[not is_copy], after.total[not is_copy]
        if not gone or new >= old or after.total >= self._now.total:
            return None
        removed = "it" if count == 1 else f"all {count:,}" if gone == count else f"{gone:,} of {count:,}"
        if count == 1 and finding.bytes != old - new:
            removed += f", which is {words.size(finding.bytes)}"
        verb = "copied" if is_copy else "allocated"
        return f"tried: removes {removed}; saves {words.size(old - new)} of the {words.size(old)} {verb} in all"


def _edit(editor: edits.TextEdits, reason: Reason | None) -> str | None:
    if isinstance(reason, Conflict):
        with suppress(InplaceError):  # without the rewrites, the module may be refused
            return editor.move_reads(reason)
    return editor.make_writable(reason.value) if isinstance(reason, ReadOnly) else None
