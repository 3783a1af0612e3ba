"""Have the independent checker prove or refute a module's decisions, or all that is made of it."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from inplace._analysis.liveness.needed_windows import copied_window
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.live import Live, Printed, copy_of
from inplace._mlir.source import Source, load, process
from inplace._mlir.text import Input
from inplace._mlir.walk import nested_ops
from inplace._ops.specs import load_specs
from inplace._options import Options, parse_options
from inplace._passes.annotate import DECISIONS
from inplace._pipeline import Clock, Run, is_rewritten, load_to_analyze, working_on
from inplace._registry import Role, traits_of

if TYPE_CHECKING:
    from inplace._analysis.checker.symbolic.code import Module
    from inplace._report.counterexample import Counterexample
    from inplace._report.faults import Located

_PROVED = "proved: with these in-place decisions, every read sees what value semantics promises"
_SAME = "each function gives the results, leaves the memory and has the effects that it does in the original"
_MEMORY = "each buffer is freed once, none is used after its free, and no live views of an arena overlap or leave it"
_NOT_PROVED = {
    "refuted": "the output was refuted, so nothing is written",
    "unknown": "the output was not proved, so nothing is written; `inplace verify` checks the decisions alone",
}


@dataclass(frozen=True)
class Verification:
    """What the checker made of the decisions. `str()` says it for people."""

    verdict: Literal["proved", "refuted", "unknown"]
    counterexample: Counterexample | None = None  # exactly if they are refuted
    _text: str = field(default=_PROVED, repr=False)

    def __str__(self) -> str:
        return self._text


def verify(
    module: Source,
    *,
    same_as: Source | None = None,
    memory: bool = False,
    dump_smt: Path | None = None,
    **options: Any,
) -> Verification:
    """Check the decisions in annotated IR, or those that plain IR gets. `dump_smt` is a folder for z3's queries.

    With `same_as`, check instead that the module computes what that one does. With `memory`, check its frees
    and arenas.
    """
    settings = parse_options(options)

    def checked(given: Input | Live) -> Verification:
        if not memory and same_as is None:
            source = _plain(given)
            return verify_module(load_to_analyze(source, settings), settings, dump_smt, source)
        original = None if same_as is None else process(same_as, settings, partial(located, options=settings))
        return verify_program(located(given, settings), original, memory, settings, dump_smt)

    return process(module, settings, checked)


def _plain(given: Input | Live) -> Input | Live:
    return given.without_locations() if isinstance(given, Input) else given


def located(given: Input | Live, options: Options) -> Located:
    from inplace._report.faults import Located

    source = _plain(given)
    return Located(load(source, options, may_change=False), source)


def verify_program(
    candidate: Located,
    original: Located | None,
    memory: bool,
    options: Options,
    dump_smt: Path | None = None,
    may_leak: Callable[[Sequence[ir.Operation]], Iterable[bool]] = lambda allocations: (),
) -> Verification:
    """`may_leak` tells which of the candidate's allocations need no free."""
    from inplace._analysis.checker.programs import check_program
    from inplace._ops.meanings import described, lift
    from inplace._report.faults import Account

    given, lifted = [candidate, *filter(None, [original])], list["Module"]()
    meanings = described.meanings(load_specs(options))
    with working_on(candidate.module):
        for each in reversed(given):
            with Run(each.module, options).working():
                lifted.insert(0, lift(each.module.operation, meanings))
        on_query = None if dump_smt is None else _query_writer(Path(dump_smt))
        allocations = lifted[0].allocations
        unmanaged = set(itertools.compress(allocations, may_leak([step.origin.handle for step in allocations])))
        fault = check_program(lifted[0], lifted[1] if original else None, memory, unmanaged, on_query)
        if fault is None:
            claims = [_SAME] * bool(original) + [_MEMORY] * memory
            return Verification("proved", None, f"proved: {'; '.join(claims)}")
        account = Account(fault, given)
        return Verification("refuted" if fault.kind else "unknown", account.counterexample(), account.text())


def verify_module(
    module: ir.Module, options: Options, dump_smt: Path | None = None, source: Input | Live | None = None
) -> Verification:
    with working_on(module):
        implied = options.model_copy(update={"verify": True} | _implied_options(module))
    verification = check(Run(module, implied).analyze(), dump_smt, source)
    notes = _not_checked(options, implied)
    if implied.bufferize_function_boundaries and not options.bufferize_function_boundaries:
        notes.append("the annotations show --bufferize-function-boundaries, so this is about that option")
    return replace(verification, _text="\nnote: ".join([str(verification), *notes]))


def _not_checked(options: Options, implied: Options) -> list[str]:
    """The checker sees only the decisions, so a verdict must not seem to cover what the other options do."""
    notes = []
    if implied.optimize:
        notes.append("the rewrites of --optimize were not checked; the decisions are those of the rewritten program")
    elif options.optimize:
        notes.append("the rewrites of --optimize were not checked; annotated IR is taken as it is")
    if options.dealloc:
        notes.append(f"the frees of {'--dealloc' if options.dealloc else '--arena'} were not checked")
    if options.arena:
        notes.append("the arena of --arena was not checked")
    return notes


def check(run: Run, dump_smt: Path | None = None, source: Input | Live | None = None) -> Verification:
    """Positions are those in `source`, which the module was made from; without one, in the module as it prints."""
    from inplace._analysis import checker

    with working_on(run.module):
        refused = run.decisions.out_of_place
        copied = {operand: window for operand in refused if (window := copied_window(operand))}
        finding = checker.check(
            run.program, checker.Claims(refused, copied), None if dump_smt is None else _query_writer(Path(dump_smt))
        )
        if finding is None:
            return Verification("proved")
        from inplace._report.counterexample import Narrator
        from inplace._result import listing_of

        narrator = Narrator(finding, listing_of(run, source or Live(run.module)))
        if finding.is_certain:
            return Verification("refuted", narrator.counterexample(), narrator.text())
        return Verification("unknown", None, narrator.text())


class CheckedRun(Run):
    """A run under `verify`: it stops unless the decisions are proved, and then all that it makes of the module."""

    def __init__(
        self, module: ir.Module, options: Options, clock: Clock | None, source: Input | Live, dump_smt: Path | None
    ) -> None:
        super().__init__(module, options, clock)
        self._source, self._dump_smt = source, dump_smt
        self._original: ir.Module
        self._for_rewriting = self._is_lowered = False

    def analyze(self, for_rewriting: bool = False) -> Run:
        self._for_rewriting, self._is_lowered = for_rewriting, for_rewriting and not self.options.test_analysis_only
        if self._is_lowered or is_rewritten(self.module, self.options):
            self._original = copy_of(self.module)
        super().analyze(for_rewriting)
        with self.clock.phase("verify"):
            _require(check(self, self._dump_smt, self._source), "the decisions were not proved, so nothing is done")
        if self.is_rewritten and not self._is_lowered:
            self._check_output()
        return self

    def follower(self, options: Options) -> Run:
        run = CheckedRun(copy_of(self.module), options, None, self._source, self._dump_smt)
        run._original = self._original if self.is_rewritten else self.module
        run._for_rewriting = run._is_lowered = True
        return run.following(self)

    def finish(self) -> ir.Module:
        super().finish()
        if self._is_lowered:
            self._check_output()
        return self.module

    def _check_output(self) -> None:
        with self.clock.phase("verify"):
            verification = self._compare(self, self._original, self._source)
            if verification.verdict != "proved":
                _require(self._at_users_lines() or verification, _NOT_PROVED[verification.verdict])

    def _compare(self, run: Run, original: ir.Module, text: Input | Live | Printed) -> Verification:
        from inplace._report.faults import Located

        frees_all = self._is_lowered and self.options.dealloc
        both = Located(run.module, text), Located(original, text)
        return verify_program(*both, frees_all, self.options, self._dump_smt, partial(_left_to_the_program, run))

    def _at_users_lines(self) -> Verification | None:
        """New ops take the locations of old ones. If those are no positions, all is done again on a twin's."""
        from inplace._report.listing import plain_text

        source = self._source
        if isinstance(source, Live) and source.given is self.module:  # a pass has changed it
            source = Live(self._original)
        if (plain := plain_text(source, lambda: self._original)) is source:
            return None
        twin = Run(plain.parse(self.options), self.options)
        original = copy_of(twin.module)
        twin.analyze(self._for_rewriting)
        if self._is_lowered:
            twin.finish()
        again = self._compare(twin, original, plain)
        return None if again.verdict == "proved" else again


def _left_to_the_program(run: Run, allocations: Sequence[ir.Operation]) -> Iterator[bool]:
    """Those that are marked so, or that escape. Those are known by their locations, which several ops may share."""
    from inplace._passes.buffers.rules import is_manual

    left = Counter(map(str, run.unmanaged))
    found = Counter(str(op.location) for op in allocations if left)
    for op in allocations:
        yield is_manual(op) or (bool(left) and found[str(op.location)] <= left[str(op.location)])


def _require(verification: Verification, otherwise: str) -> None:
    if verification.verdict != "proved":
        raise InplaceError(f"{str(verification).rstrip()}\nerror: {otherwise}")


def _implied_options(module: ir.Module) -> dict[str, bool]:
    """What annotations say of how they are to be read."""
    names: set[str] = set()
    for op in nested_ops(module.operation):
        attributes = op.attributes
        names.update(name for name in (DECISIONS, "__equivalent_func_args__") if name in attributes)
        is_defined = traits_of(op.name).role is Role.FUNCTION and len(op.regions[0].blocks)
        if is_defined and any("bufferization.access" in given for given in attributes.get("arg_attrs") or ()):
            names.add("bufferization.access")
    if DECISIONS not in names:
        return {}
    boundaries = {"bufferize_function_boundaries": True} if len(names) > 1 else {}
    return {"from_annotations": True, "optimize": False} | boundaries


def _query_writer(folder: Path) -> Callable[[str], None]:
    """Files that are there already are kept, so the parts of a split file can share a folder."""
    paths = (path for k in itertools.count(1) if not (path := folder / f"query-{k:05}.smt2").exists())

    def write(script: str | None) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if script is not None:
                next(paths).write_text(script)
        except OSError as error:
            raise InplaceError(f"{folder}: error: cannot write the queries there: {error.strerror}") from None

    write(None)
    return write
