"""Compares two modules, function by function."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from inplace._analysis.checker.solver import Solver
from inplace._analysis.checker.symbolic.code import Function, Module, Origin, Sort
from inplace._analysis.checker.symbolic.facts import Oracle
from inplace._analysis.checker.symbolic.outcomes import Budget, Fault, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, given, new_universe, op_of, subterms
from inplace._analysis.checker.values.accesses import Reading
from inplace._analysis.checker.values.boundaries import Boundary, Setting, require_same_signature
from inplace._analysis.checker.values.contracts import Contract
from inplace._analysis.checker.values.induction import LoopProver
from inplace._analysis.checker.values.machine import NoReturn, Recursion
from inplace._analysis.checker.values.promises import Promises
from inplace._analysis.checker.values.prover import Difference
from inplace._analysis.checker.values.steps import Steps


class _Effort(NamedTuple):
    unrolled: int  # loops of so many trips are run trip by trip
    units: int  # of work
    units_per_step: int  # of the two programs


# Short loops are quickest to unroll, and then a difference is certain. Induction is tried next, and then patience.
_LARGE = 3_000  # steps of a program for which induction comes first
_EFFORTS = (_Effort(32, 20_000, 5), _Effort(0, 100_000, 40), _Effort(2_048, 300_000, 100))


def check_values(
    original: Module, candidate: Module, reading: Reading, solver: Solver, owns_results: bool
) -> Fault | None:
    """A refutation if there is one, else a doubt. None means that all is proved."""
    faults = [doubt(o, f"{o.name} holds code that the checker cannot follow") for o in original.loose + candidate.loose]
    faults += _different_globals(original, candidate)
    comparison = _Comparison(original, candidate, reading, solver, owns_results)
    for model in original.entries():
        if not any(fault.kind for fault in faults):
            faults += filter(None, [comparison.of(model)])
    return next((fault for fault in faults if fault.kind), faults[0] if faults else None)


def _different_globals(original: Module, candidate: Module) -> Iterator[Fault]:
    for name, model in original.globals.items():
        other = candidate.globals.get(name)
        if other is None and (model.is_public or not model.is_constant):
            yield Fault(
                "difference" if model.is_public else None, f"@{name} is gone", [Mark(model.origin, "the original")]
            )
        elif other and (model.is_public or not model.is_constant):
            mine, theirs = ((g.contents, g.type.shape, g.type.element, g.is_constant) for g in (model, other))
            if mine != theirs:
                marks = Mark(other.origin, "this one"), Mark(model.origin, "the original")
                yield Fault("difference", f"@{name} is another global", marks)


class _Comparison:
    def __init__(
        self, original: Module, candidate: Module, reading: Reading, solver: Solver, owns_results: bool
    ) -> None:
        self._original, self._candidate, self._solver, self._owns_results = original, candidate, solver, owns_results
        self._readings = Reading(True, original.hides_writes), reading
        recursive = {function.name: function for function in original.recursive()}
        # A function that is wrapped keeps its name in front. This is only a guess, which the proof bears out.
        self._models = {
            function: model
            for function in candidate.recursive()
            if (model := recursive.get(function.name) or recursive.get(function.name.rpartition("_")[0]))
        }
        self._contracts: dict[Function, Contract] = {}

    def of(self, model: Function) -> Fault | None:
        function = self._candidate.functions.get(model.name)
        if function is None or not function.body:
            kind = "difference" if model.is_public else None
            return Fault(kind, f"@{model.name} has no body in the other program", [Mark(model.origin, "the original")])
        try:
            return self._with_efforts(model, function, follows_calls=True)
        except Recursion:
            pass
        with suppress(Recursion):
            fault = self._recursion_fault or self._with_efforts(model, function, follows_calls=False)
            return fault and Fault(None, f"by induction over the recursive calls: {fault.message}", fault.marks)
        return doubt(function.origin, "the two programs do not have the same recursive functions")

    def _with_efforts(
        self, model: Function, function: Function, follows_calls: bool, is_entry: bool = True
    ) -> Fault | None:
        faults: list[Fault] = []
        counts: set[int] = set()
        done: list[int] = []  # the efforts that ended within their budgets
        is_large = self._original.size > _LARGE
        for effort in sorted(_EFFORTS, key=lambda effort: effort.unrolled * is_large):
            if any(
                not any(min(n, effort.unrolled) < count <= max(n, effort.unrolled) for count in counts) for n in done
            ):
                continue
            setting = self._setting(effort, follows_calls)
            try:
                with new_universe():
                    self._compare(model, function, setting, counts, is_entry)
                return None
            except NoReturn:
                return doubt(function.origin, "some path never comes back")
            except Fault as fault:
                if fault.kind:
                    return fault
                faults.insert(0 if setting.budget.left >= 0 and not done else len(faults), fault)
                done += [effort.unrolled] * (setting.budget.left >= 0)
        return faults[0]

    def _setting(self, effort: _Effort, follows_calls: bool) -> Setting:
        budget = Budget(effort.units + effort.units_per_step * (self._original.size + self._candidate.size))
        models = {} if follows_calls else self._models | {model: model for model in self._models.values()}
        return Setting(self._original, budget, effort.unrolled, self._owns_results, models, self._contracts)

    def _boundaries(self, oracle: Oracle, setting: Setting, promises: Promises) -> list[Boundary]:
        sides = zip((self._original, self._candidate), self._readings, strict=True)
        return [Boundary(module, Steps(oracle, reading, promises), setting) for module, reading in sides]

    def _compare(self, model: Function, function: Function, setting: Setting, counts: set[int], is_entry: bool) -> None:
        require_same_signature(function, model)
        oracle = Oracle(self._solver, setting.budget, function.origin)
        one, other = self._boundaries(oracle, setting, promises := Promises(oracle))
        other.machine.wrapped = next((f for f, its in self._models.items() if its is model), None)
        one.machine.trip_counts = other.machine.trip_counts = counts
        a = one.observe(model, model)
        b = other.observe(function, model, a.results)
        prover = LoopProver(
            oracle, setting.budget, function.origin, (one.machine.made_by, other.machine.made_by), b.facts
        )

        def compare(x: Any, y: Any) -> Difference | None:
            """Arguments on which the original is invalid do not count. Few proofs need that, and it is slower."""
            if (difference := prover.compare(x, y, b.facts)) is None:
                return None
            valid = [promise for promise in promises.all() if isinstance(promise, Term) and not promise.free]
            return prover.compare(x, y, b.facts.given(*valid)) if valid else difference

        pairs: list[tuple[str, Any, Any]] = [("an effect", a.trace, b.trace)]
        pairs += [(f"result {k}", x, y) for k, (x, y) in enumerate(zip(a.results, b.results, strict=True))]
        pairs += [(f"the home of result {k}", a.results[k], array) for k, array in b.homes.items()]
        for what, x, y in pairs:
            if difference := compare(x, y):
                raise _fault(oracle, replace(difference, doubt=difference.doubt or prover.doubt), what, model, function)
        prover.forgives_loans = is_entry
        prover.forget_failures()
        for place, array in a.memory.items():
            if place in b.memory and (difference := compare(array, b.memory[place])):
                what = f"@{place}" if isinstance(place, str) else f"what argument {place} holds at the end"
                raise _fault(oracle, replace(difference, doubt=difference.doubt or prover.doubt), what, model, function)

    @cached_property
    def _recursion_fault(self) -> Fault | None:
        """Work out the contracts, and show that each recursive function is like its original."""
        try:
            for is_guessing in (True, False):
                while any([self._widen(function, model, is_guessing) for function, model in self._models.items()]):  # noqa: C419
                    pass
            faults = (
                self._with_efforts(model, f, follows_calls=False, is_entry=False) for f, model in self._models.items()
            )
            return next(filter(None, faults), None)
        except Fault as fault:
            return fault

    def _widen(self, function: Function, model: Function, is_guessing: bool) -> bool:
        """At first a call of a function with no contract is taken not to return."""
        require_same_signature(function, model)
        setting, old = self._setting(_EFFORTS[1], follows_calls=False), self._contracts.get(model)
        with new_universe(), suppress(NoReturn):
            oracle = Oracle(self._solver, setting.budget, function.origin)
            one, other = self._boundaries(oracle, setting, Promises(oracle))
            for boundary in (one, other):
                boundary.machine.is_guessing = is_guessing
                boundary.keep_log()
            a = one.observe(model, model)
            b = other.observe(function, model, a.results)
            new = b.contract.join(a.contract._replace(homes=b.contract.homes))
            self._contracts[model] = new.join(old or new)
        return self._contracts.get(model) != old


def _fault(oracle: Oracle, difference: Difference, what: str, model: Function, function: Function) -> Fault:
    mine, theirs = difference.observers
    seen: list[tuple[Origin | None, str]] = [
        (theirs or function.origin, "seen here"),
        (mine, "and here in the original"),
    ]
    reason = difference.doubt or (
        None if oracle.possible(difference.facts) == "sat" else "z3 reached its resource limit"
    )
    if any(term.op in ("layout", "scattered") for term in subterms([difference.b, *difference.facts.conditions])):
        reason = reason or "it depends on where memory lies"
    if isinstance(a := difference.a, Term) and a.op == "wrong":
        return Fault(None, f"in the original, {a.args[0].message}", a.args[0].marks)
    if isinstance(b := difference.b, Term) and b.op == "wrong":
        cause: Fault = b.args[0]
        marks = [*cause.marks, *(Mark(origin, label) for origin, label in seen if origin)]
        return Fault(None if reason else cause.kind, cause.message, marks)
    seen += [(difference.makers[1], "this gives one value"), (difference.makers[0], "where the original has another")]
    marks = [Mark(origin, label) for origin, label in seen if origin]
    observer = theirs or mine
    subject = f"what {observer.name} does" if observer else what
    if reason:
        return Fault(None, f"cannot tell whether {subject} is the same in @{model.name}: {reason}", marks)
    scalars = [k for k, type_ in enumerate(model.inputs) if type_.sort in (Sort.INDEX, Sort.INTEGER, Sort.BOOLEAN)]
    atoms = set[Term]().union(*map(oracle.atoms, difference.facts.conditions))
    shown = {f"argument {k}": term for k in scalars if (term := given(("argument", k))) in atoms}
    index = difference.index or ()
    numbers = oracle.example(difference.facts, [*index, *shown.values()])
    element = None if difference.index is None else tuple(numbers[: len(index)])
    is_unwritten = isinstance(b, int | Term) and op_of(b) == "undefined"
    message = f"{subject} differs in @{model.name}{f', at {list(element)}' if element else ''}"
    message += ": it comes from memory that nothing has written" * is_unwritten
    named = dict(zip(shown, numbers[len(index) :], strict=True))
    return Fault("missing copy" if is_unwritten else "difference", message, marks, element=element, numbers=named)
