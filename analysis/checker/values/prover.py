"""Shows that a term of the candidate equals one of the original, or finds where they part.

Uninterpreted operations are equal if their arguments are. An element is followed back through slices, updates and
choices, case by case.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from inplace._analysis.checker.symbolic.code import Origin
from inplace._analysis.checker.symbolic.facts import ARITHMETIC, Facts, Oracle
from inplace._analysis.checker.symbolic.integers import choice, equal, negation, truth, within
from inplace._analysis.checker.symbolic.outcomes import Budget
from inplace._analysis.checker.symbolic.terms import Term, Value, free_in, fresh, op_of, rebuilt, substitute
from inplace._analysis.checker.values import arrays

_WHOLE = ("table", "named")  # arrays that are first compared as a whole, so that each pair is compared once
_LEMMAS = ("choice", "effect", "final", "apply", "integer", "fold", "result", "trap")
_INVERTIBLE = ("add", "sub", "xor", "resize")  # with one undefined operand, any result is possible


@dataclass(frozen=True)
class Difference:
    """On runs with these facts, the original has `a` where the candidate has `b`."""

    a: Any
    b: Any
    facts: Facts
    doubt: str | None = None  # why they may be equal all the same
    index: tuple[Value, ...] | None = None  # in the outermost array that was compared
    makers: tuple[Origin | None, Origin | None] = (None, None)
    observers: tuple[Origin | None, Origin | None] = (None, None)  # the first effects that differ


class Prover(ABC):
    def __init__(
        self, oracle: Oracle, budget: Budget, origin: Origin, made_by: Sequence[Mapping[Value, Origin]], facts: Facts
    ) -> None:
        self._oracle, self._budget, self._origin, self._made_by = oracle, budget, origin, made_by
        self._promised = self._scope = facts
        self.forgives_loans = False  # memory that was lent to a tensor may hold anything
        self.doubt: str | None = None  # why no difference is certain
        self._last: Difference | None = None  # between numbers in conditions
        self._proved: dict[tuple[Any, Any], list[frozenset[Value]]] = defaultdict(list)
        self._failed: dict[tuple[Any, Any, frozenset[Value]], Difference] = {}
        self._indices: set[Term] = set()  # the variables that stand for any element
        self._originals: set[Term] = set()  # numbers that the original branches on or indexes with
        self._opened: list[tuple[Term, Term]] = []  # the arrays whose elements are being compared
        self._relating: set[tuple[Term, Term]] = set()
        self._carried: set[Term] = set()  # the variables for what a loop has before a trip

    def forget_failures(self) -> None:
        self._failed.clear()

    def compare(self, a: Any, b: Any, facts: Facts) -> Difference | None:
        if a == b:
            return None
        if type(a) is tuple or type(b) is tuple:
            return self._compare_all(a, b, facts)
        if not (isinstance(a, int | Term) and isinstance(b, int | Term)):
            return Difference(a, b, facts)
        for needed in self._proved.get((a, b), ()):
            if needed <= facts.conditions:
                return None
        is_array = hasattr(a, "shape")
        if is_array != hasattr(b, "shape"):
            return Difference(a, b, facts)
        if is_array or (op_of(a) in _LEMMAS and not free_in((a, b)) & self._indices):
            # Most hold on every path, and then need be shown only once.
            free = free_in((a, b))
            general = self._scope if free else self._promised
            if general.conditions <= facts.conditions and not (difference := self._remembered(a, b, general)):
                return None
            kept = [c for c in facts.conditions if (free_in((c,)) & self._indices) <= free]
            if len(kept) < len(facts.conditions):
                difference = self._remembered(a, b, Facts().given(*kept))
                return difference and self._unless_impossible(difference, facts)
        return self._remembered(a, b, facts)

    def _compare_all(self, these: Any, those: Any, facts: Facts) -> Difference | None:
        if type(these) is not type(those) or len(these) != len(those):
            return Difference(these, those, facts)
        for a, b in zip(these, those, strict=True):
            if difference := self.compare(a, b, facts):
                return difference
        return None

    def _remembered(self, a: Any, b: Any, facts: Facts) -> Difference | None:
        if known := self._failed.get((a, b, facts.conditions)):
            return known
        self._budget.spend(self._origin)
        difference = self._arrays(a, b, facts) if hasattr(a, "shape") else self._scalars(a, b, facts)
        if difference is None:
            self._proved[a, b].append(facts.conditions)
            return None
        self._failed[a, b, facts.conditions] = difference = self._placed(difference, a, b)
        return difference

    def _placed(self, difference: Difference, a: Value, b: Value) -> Difference:
        """With the innermost ops that are known to have made the two."""
        terms = [x.args[0] if isinstance(x, Term) and x.op == "element" else x for x in (a, b)]
        mine, theirs = (made_by.get(x) for made_by, x in zip(self._made_by, terms, strict=True))
        if "effect" in (op_of(a), op_of(b)):
            return difference if any(difference.observers) else replace(difference, observers=(mine, theirs))
        return replace(difference, makers=(difference.makers[0] or mine, difference.makers[1] or theirs))

    def _unless_impossible(self, difference: Difference, facts: Facts) -> Difference | None:
        return None if self._oracle.possible(facts) == "unsat" else difference

    def _differ(self, a: Any, b: Any, facts: Facts, doubt: str | None = None) -> Difference | None:
        return self._unless_impossible(Difference(a, b, facts, doubt), facts)

    # Arrays

    def _arrays(self, a: Term, b: Term, facts: Facts) -> Difference | None:
        if difference := self.compare(a.shape, b.shape, facts):
            return difference
        if a.op == b.op == "named" and not self.compare(a.args[0], b.args[0], facts):
            return None
        is_alike = a.op == b.op and a.op in ("reshape", "update") and a.args[1] == b.args[1]
        if is_alike and a.args[0].shape == b.args[0].shape and not self.compare(a.args, b.args, facts):
            return None
        index = self._any_index(a.shape)
        inside = self._given(facts, within(index, a.shape))
        if 0 in inside.conditions:
            return None
        x, y = (
            arrays.element(array, index) if array.op in ("named", "lent") else arrays.opened(array, index)
            for array in (a, b)
        )
        self._opened.append((a, b))
        difference = self.compare(x, y, inside)
        self._opened.pop()
        return difference and replace(difference, index=index)

    def _any_index(self, shape: Sequence[Value]) -> tuple[Value, ...]:
        index = tuple([0 if n == 1 else fresh(0, n - 1) if isinstance(n, int) and n else fresh(0) for n in shape])
        self._indices.update([i for i in index if isinstance(i, Term)])
        return index

    def _given(self, facts: Facts, condition: Value) -> Facts:
        """A condition of the original."""
        self._originals.update(self._oracle.atoms(condition))
        return facts.given(condition)

    # Scalars

    def _scalars(self, a: Any, b: Any, facts: Facts) -> Difference | None:
        while True:
            self._budget.spend(self._origin)
            if a == b or self._is_undefined(a):
                return None
            if op_of(a) == "element":  # the original promises that it is there
                if self.forgives_loans and a.args[0].op == "lent":
                    return None
                facts = self._given(facts, within(a.args[1], a.args[0].shape))
            if (step := self._simpler(a, b, facts)) is not None:
                if op_of(a) == op_of(b) == "element" and self._are_views_of_equals(a, b, facts):
                    return None
                a, b = step
                if op_of(a) in _LEMMAS:
                    return self.compare(a, b, facts)
            elif op_of(a) == "choice" or (op_of(b) == "choice" and not (_is_in(a, "table") and self._tests_data(b))):
                return self._by_cases(a, b, facts)
            elif op_of(a) == op_of(b) == "element" and self._are_equal_arrays(a, b, facts):
                return None
            elif _is_in(a, "table") or _is_in(b, "table"):
                a, b = [arrays.opened(*x.args) if _is_in(x, "table") else x for x in (a, b)]
                return self.compare(a, b, facts)
            else:
                return self._leaves(a, b, facts)

    def _is_undefined(self, a: Any) -> bool:
        if op_of(a) == "integer" and a.args[0] in _INVERTIBLE:
            return any([self._is_undefined(operand) for operand in a.args[1]])  # noqa: C419
        return op_of(a) == "undefined"

    def _simpler(self, a: Any, b: Any, facts: Facts) -> tuple[Value, Value] | None:
        """One step that needs no cases. The original goes first, since it adds facts."""
        for side, x in enumerate((a, b)):
            simpler = None
            if op_of(x) == "choice":
                if (known := facts.decide(x.args[0])) is None:
                    if side == 0:
                        return None
                    continue
                simpler = x.args[1 if known else 2]
            elif op_of(x) == "element" and x.args[0].op not in _WHOLE and not (side and x.args[0].op == "lent"):
                simpler = arrays.opened(*x.args)
            if simpler is not None:
                return (a, simpler) if side else (simpler, b)
        return None

    def _tests_data(self, term: Term) -> bool:
        return any(atom.op == "apply" for atom in self._oracle.atoms(term.args[0]))

    def _are_views_of_equals(self, a: Term, b: Term, facts: Facts) -> bool:
        (x, i), (y, j) = a.args, b.args
        return bool(
            i == j
            and x.op == y.op
            and x.op in ("reshape", "update")
            and x.shape == y.shape
            and not self.compare(x, y, facts)
        )

    def _are_equal_arrays(self, a: Term, b: Term, facts: Facts) -> bool:
        (x, i), (y, j) = a.args, b.args
        if x.op != "table" or y.op != "table" or len(i) != len(j) or self.compare(x.shape, y.shape, facts):
            return False
        return not (self.compare(i, j, facts) or self.compare(x, y, facts))

    def _by_cases(self, a: Any, b: Any, facts: Facts) -> Difference | None:
        self._last = None
        if op_of(a) == op_of(b) and a.args[0] is not b.args[0] and self._are_alike(a.args[0], b.args[0], facts):
            for k, test in ((1, truth), (2, negation)):
                if self._oracle.may_hold(facts, test(a.args[0])):
                    inner = self._given(facts, test(a.args[0])).given(test(b.args[0]))
                    if difference := self.compare(a.args[k], b.args[k], inner):
                        return difference
            return None
        cause = self._last
        side = int(op_of(a) != "choice")
        condition, *arms = (a, b)[side].args
        facts = self._related(facts, 0, condition) if side else self._related(facts, condition, 0)
        for holds, arm in zip((condition, negation(condition)), arms, strict=True):
            if self._oracle.may_hold(facts, holds):
                pair = (a, arm) if side else (arm, b)
                if difference := self.compare(*pair, facts.given(holds)):
                    return cause or difference  # that the conditions differ says more
        return None

    def _are_alike(self, a: Any, b: Any, facts: Facts) -> bool:
        """Is it the same arithmetic, on numbers that are equal? That needs no z3."""
        if a == b:
            return True
        if type(a) is type(b) is tuple and len(a) == len(b):
            return all([self._are_alike(x, y, facts) for x, y in zip(a, b, strict=True)])  # noqa: C419
        if not (type(a) is type(b) is Term) or a.op != b.op:
            return False
        return self._are_alike(a.args, b.args, facts) if a.op in ARITHMETIC else self._are_equal(a, b, facts)

    def _are_equal(self, a: Value, b: Value, facts: Facts) -> bool:
        """Of numbers in conditions. If they only seem to differ, so may what depends on them."""
        difference = self.compare(a, b, facts)
        if difference and (difference.doubt or "wrong" in (op_of(difference.a), op_of(difference.b))):
            self.doubt = difference.doubt or "it depends on a number that the checker could not follow"
        self._last = difference
        return difference is None

    def _related(self, facts: Facts, mine: Value, theirs: Value) -> Facts:
        """With the numbers in a value of either program that are equal to those of the other which the facts name."""
        these, those = (set(filter(self._is_computed, self._oracle.atoms(value))) for value in (mine, theirs))
        self._originals |= these
        if not (these or those - self._originals):
            return facts
        named = set(filter(self._is_computed, set[Term]().union(*map(self._oracle.atoms, facts.conditions))))
        pairs = {
            *product((named & self._originals) | these, those - these),
            *product(these - named, named - self._originals),
        }
        for x, y in sorted(pairs - self._relating, key=lambda pair: (pair[0].serial, pair[1].serial)):
            if x is not y and equal(x, y) not in facts.conditions:
                self._relating.add((x, y))
                if self._are_equal(x, y, facts):
                    facts = facts.given(equal(x, y))
                self._relating.remove((x, y))
        return facts

    def _is_computed(self, atom: Term) -> bool:
        return atom in self._carried if atom.op == "variable" else atom.op not in ("given", "layout", "undefined")

    def _leaves(self, a: Any, b: Any, facts: Facts) -> Difference | None:
        x, y = op_of(a), op_of(b)
        if x == "trap":
            return self.compare(a.args[0], b.args[0] if y == "trap" else b, facts)
        if {x, y} == {"integer", "number"} and (step := _toward_numbers(a if x == "integer" else b)) is not None:
            return self.compare(step, b, facts) if x == "integer" else self.compare(a, step, facts)
        if "wrong" in (x, y) or y == "trap":
            return self._differ(a, b.args[1] if y == "trap" else b, facts)
        if _is_in(a, "named") and _is_in(b, "named") and self._are_in_equal_arrays(a, b, facts):
            return None
        difference = self._alike(a, b, facts) if x == y else Difference(a, b, facts)
        if difference is None:
            return None
        for side, term in enumerate((a, b)):
            if _is_in(term, "named") and (earlier := self._before_loop(term, facts)) is not None:
                return self.compare(a, earlier, facts) if side else self.compare(earlier, b, facts)
        if _is_in(a, "named") and _is_in(b, "named") and self._agree_in_loops(a, b, facts):
            return None
        if x in ARITHMETIC or y in ARITHMETIC or x != y or x == "variable":
            return self._numbers(a, b, facts, difference)
        return self._unless_impossible(self._doubted(difference, a, b), facts)

    def _are_in_equal_arrays(self, a: Term, b: Term, facts: Facts) -> bool:
        """Of what loops leave. In a chain of loops, each pair is then compared once, and not for each reader."""
        (x, i), (y, j) = a.args, b.args
        general = self._scope if free_in((x, y)) else self._promised
        if not op_of(x.args[0]) == op_of(y.args[0]) == "final" or (x, y) in self._opened:
            return False
        return general.conditions <= facts.conditions and not (self.compare(x, y, general) or self.compare(i, j, facts))

    def _alike(self, a: Any, b: Any, facts: Facts) -> Difference | None:
        """Of two terms with one operator."""
        if op_of(a) in ARITHMETIC or a.op in ("given", "layout"):
            return None if op_of(a) in ARITHMETIC and self._are_alike(a, b, facts) else Difference(a, b, facts)
        if a.op == "element":
            (x, i), (y, j) = a.args, b.args
            if y.op != "named":
                return Difference(a, b, facts, "the memory was lent to a tensor")
            return self.compare((x.args[0], x.shape, i), (y.args[0], y.shape, j), facts)
        if a.op == "variable":
            return self._hypothesis(a, b, facts)
        if a.op == "final":
            return self._loops(a, b, facts)
        if a.op == "fold":
            return self._folds(a, b, facts)
        return self.compare(a.args, b.args, facts)

    def _numbers(self, a: Any, b: Any, facts: Facts, difference: Difference) -> Difference | None:
        if "effect" not in (op_of(a), op_of(b)):
            if op_of(a) in ARITHMETIC or op_of(b) in ARITHMETIC:
                facts = self._related(facts, a, b)
            differs = negation(equal(a, b))
            if not self._oracle.may_hold(facts, differs):
                return None
            if difference.a == a:
                difference = replace(difference, facts=facts.given(differs))
        return self._unless_impossible(self._doubted(difference, a, b), facts)

    def _doubted(self, difference: Difference, a: Value, b: Value) -> Difference:
        """Terms that hide what they stand for prove nothing by being different."""
        atoms = [*self._oracle.atoms(a), *self._oracle.atoms(b)]
        names = [atom.args[0].args[0] if _is_in(atom, "named") else atom for atom in atoms]
        if difference.doubt is None:
            if any([name.op == "final" or name in self._carried for name in names]):  # noqa: C419
                return replace(difference, doubt="no induction over the trips of a loop shows it")
            if any([name.op in ("layout", "behind", "lent", "scattered") for name in names]):  # noqa: C419
                return replace(difference, doubt="it depends on where memory lies")
        return difference

    def _folds(self, a: Term, b: Term, facts: Facts) -> Difference | None:
        (these, sizes, *mine), (those, counts, *theirs) = a.args, b.args
        if len(these) != len(those):
            return Difference(a, b, facts)
        if difference := self.compare(sizes, counts, facts):
            return difference
        index = self._any_index([*sizes])
        names = [*index, *[fresh() for _ in these[len(sizes) :]]]
        x, y = (
            substitute(tuple(rest), dict(zip(old, names, strict=True)))
            for old, rest in ((these, mine), (those, theirs))
        )
        if len(x) != len(y):
            return Difference(a, b, facts)
        inside = self._given(facts, within(index, sizes))
        return self.compare(x[1], y[1], facts) or self.compare((x[0], *x[2:]), (y[0], *y[2:]), inside)

    # Loops

    @abstractmethod
    def _loops(self, a: Term, b: Term, facts: Facts) -> Difference | None:
        """Of what two loops leave."""

    @abstractmethod
    def _hypothesis(self, a: Term, b: Term, facts: Facts) -> Difference | None:
        """Of two variables, which may be what two loops have before a trip."""

    @abstractmethod
    def _before_loop(self, term: Term, facts: Facts) -> Value | None:
        """What the element was before a loop, if no trip so far has changed it."""

    @abstractmethod
    def _agree_in_loops(self, a: Term, b: Term, facts: Facts) -> bool:
        """Are these elements of two loops' arrays equal, though the arrays may not be?"""


def _toward_numbers(value: Any) -> Value | None:
    """One step toward folding arithmetic, which the other program has done since it knew the operands sooner."""
    if op_of(value) == "element" and value.args[0].op not in ("named", "lent"):
        return arrays.opened(*value.args)
    for k, operand in enumerate(value.args[1] if op_of(value) == "integer" else ()):

        def given(part: Value, k: int = k) -> Value:
            name, operands, *rest = value.args
            return rebuilt(value, (name, (*operands[:k], part, *operands[k + 1 :]), *rest))

        if op_of(operand) == "choice":
            return choice(operand.args[0], given(operand.args[1]), given(operand.args[2]))
        if (step := _toward_numbers(operand)) is not None:
            return given(step)
    return None


def _is_in(value: Any, op: str) -> bool:
    """Is it an element of such an array?"""
    return op_of(value) == "element" and value.args[0].op == op
