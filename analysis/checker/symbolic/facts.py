"""What is known on a path. Bounds answer most questions about it, and z3 the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from math import inf

from inplace._analysis.checker.solver import Answer, Solver, number
from inplace._analysis.checker.symbolic.code import Origin
from inplace._analysis.checker.symbolic.estimates import Estimator, Samples, slack
from inplace._analysis.checker.symbolic.integers import CONDITIONS, conjuncts, linear, negation, subtract
from inplace._analysis.checker.symbolic.outcomes import Budget
from inplace._analysis.checker.symbolic.terms import Term, Value, op_of

ARITHMETIC = CONDITIONS | {"number", "sum", "product", "quotient", "remainder", "maximum"}
_INTERPRETED = ARITHMETIC | {"choice"}
_UNITS_PER_QUERY = 50


class Facts:
    """It never changes."""

    __slots__ = ("_bounds", "conditions")

    def __init__(self) -> None:
        self.conditions: frozenset[Value] = frozenset()
        self._bounds: dict[Value, tuple[float, float]] = {}  # of sums that have no constant

    def given(self, *conditions: Value) -> Facts:
        new = [part for condition in conditions for part in conjuncts(condition) if part not in self.conditions]
        if not new:
            return self
        facts = Facts()
        facts.conditions, facts._bounds = self.conditions.union(new), dict(self._bounds)
        for condition in new:
            if isinstance(condition, Term):
                facts._narrow(condition)
        return facts

    def _narrow(self, condition: Term) -> None:
        test = condition.args[0] if condition.op == "not" else condition
        if test.op in ("nonnegative", "zero"):
            edge = -linear(test.args[0])[0]
            rest = subtract(test.args[0], -edge)
            low, high = self.range(rest)
            if test.op == "nonnegative":
                low, high = (max(low, edge), high) if test is condition else (low, min(high, edge - 1))
            else:
                low, high = (edge, edge) if test is condition else (low + (low == edge), high - (high == edge))
            self._bounds[rest] = low, high

    def range(self, value: Value) -> tuple[float, float]:
        constant, atoms = linear(value)
        low: float = 0
        high: float = 0
        for atom, factor in atoms:
            ends = self._bounds.get(atom) or (atom.low, atom.high)
            low, high = low + factor * ends[factor < 0], high + factor * ends[factor > 0]
        if len(atoms) > 1 and (known := self._bounds.get(subtract(value, constant))):
            low, high = max(low, known[0]), min(high, known[1])
        return low + constant, high + constant

    def decide(self, condition: Value) -> bool | None:
        """Without z3."""
        if isinstance(condition, int) or condition in self.conditions:
            return bool(condition)
        if condition.op == "not":
            inner = self.decide(condition.args[0])
            return None if inner is None else not inner
        if negation(condition) in self.conditions:
            return False
        if condition.op == "and":
            parts = [self.decide(part) for part in condition.args]
            return False if False in parts else None if None in parts else True
        low, high = self.range(condition.args[0])
        if condition.op == "nonnegative":
            return True if low >= 0 else False if high < 0 else None
        return True if low == high == 0 else False if low > 0 or high < 0 else None


def atoms_of(values: Iterable[Value]) -> list[Term]:
    """The terms in these of which z3 is told nothing but their bounds."""
    pending = [value for value in values if isinstance(value, Term)]
    seen = set(pending)
    for term in pending:
        for part in _operands(term):
            if isinstance(part, Term) and part not in seen:
                seen.add(part)
                pending.append(part)
    return sorted((term for term in seen if term.op not in _INTERPRETED), key=lambda term: term.serial)


def _operands(term: Term) -> Sequence[Value]:
    return [atom for atom, _ in term.args[1]] if term.op == "sum" else term.args if term.op in _INTERPRETED else ()


def _is_bound(condition: Value) -> bool:
    test = condition.args[0] if isinstance(condition, Term) and condition.op == "not" else condition
    if not isinstance(test, Term) or test.op not in ("nonnegative", "zero"):
        return False
    _, atoms = linear(test.args[0])
    return len(atoms) == 1 and atoms[0][0].op not in _INTERPRETED


def _serial(value: Value) -> int:
    return -1 if isinstance(value, int) else value.serial


class Oracle:
    def __init__(self, solver: Solver, budget: Budget | None = None, origin: Origin | None = None) -> None:
        self._solver, self._budget, self._origin = solver, budget, origin
        self._answers: dict[frozenset[Value], Answer] = {}
        self._samples, self._risers = Samples(), dict[Value, list[Term]]()
        self._atoms: dict[Value, frozenset[Term]] = {}

    def possible(self, facts: Facts, condition: Value = 1) -> Answer:
        """Only the facts that have a bearing on the condition count; with no condition, all do."""
        if (known := facts.decide(condition)) is False:
            return "unsat"
        conditions = self._relevant(facts, condition) if known is None else facts.conditions
        if conditions not in self._answers:
            self._answers[conditions] = self._answer(facts, self._binding(conditions), condition)
        return self._answers[conditions]

    def _answer(self, facts: Facts, conditions: frozenset[Value], condition: Value) -> Answer:
        if self._samples.satisfying(sorted(conditions, key=_serial)):
            return "sat"
        points = self._samples.satisfying(filter(_is_bound, conditions - {condition}))
        if points and self._is_false(condition, facts, points):
            return "unsat"
        if self._budget and self._origin:
            self._budget.spend(self._origin, _UNITS_PER_QUERY)
        return self._solver.answer(_Script(conditions).text)

    def _binding(self, conditions: frozenset[Value]) -> frozenset[Value]:
        """Without each inequality that an unknown of its own can make true, as the size of a workspace does."""
        uses = Counter(atom for condition in conditions for atom in self.atoms(condition))
        return frozenset(c for c in conditions if not any(uses[atom] == 1 for atom in self._rising(c)))

    def _rising(self, condition: Value) -> list[Term]:
        """The unknowns that make it true if they are large enough."""
        if condition not in self._risers:
            _, atoms = linear(slack(condition) or 0)
            inner = atoms_of(atom for atom, _ in atoms if atom.op in _INTERPRETED)
            self._risers[condition] = [
                a for a, n in atoms if n > 0 and a.high == inf and a.op not in _INTERPRETED and a not in inner
            ]
        return self._risers[condition]

    def _is_false(self, condition: Value, facts: Facts, points: Sequence[int]) -> bool:
        estimator = Estimator(self._samples, points, lambda value: facts.range(value)[0])

        def holds(claim: Value) -> bool:
            if (value := slack(claim)) is not None:
                bounds = [f for f in facts.conditions if set(self._rising(f)) & set(self._rising(claim))]
                rests = (subtract(value, slack(fact) or 0) for fact in sorted(bounds, key=_serial))
                return estimator.is_nonnegative(value) or any(map(estimator.is_nonnegative, rests))
            if op_of(claim) == "and":
                return all(map(holds, conjuncts(claim)))
            parts = conjuncts(negation(claim))
            return len(parts) > 1 and any(holds(negation(part)) for part in parts)

        return holds(negation(condition))

    def may_hold(self, facts: Facts, condition: Value) -> bool:
        """Where bounds alone are at stake, z3 would add little."""
        if (known := facts.decide(condition)) is not None:
            return known
        is_plain = all(_is_bound(part) for fact in self._relevant(facts, condition) for part in conjuncts(fact))
        return is_plain or self.possible(facts, condition) != "unsat"

    def example(self, facts: Facts, shown: Sequence[Value]) -> list[int]:
        """Their values on one run of a possible path."""
        script = _Script(facts.conditions, shown)
        numbers = self._solver.example(script.text, script.shown) if any(isinstance(v, Term) for v in shown) else {}
        return [v if isinstance(v, int) else numbers.get(name, 0) for v, name in zip(shown, script.shown, strict=True)]

    def atoms(self, condition: Value) -> frozenset[Term]:
        if condition not in self._atoms:
            self._atoms[condition] = frozenset(atoms_of([condition]))
        return self._atoms[condition]

    def _relevant(self, facts: Facts, condition: Value) -> frozenset[Value]:
        found, atoms, count = {condition}, set(self.atoms(condition)), 0
        while count != len(found):
            count = len(found)
            for fact in facts.conditions - found:
                if not atoms.isdisjoint(self.atoms(fact)):
                    found.add(fact)
                    atoms |= self.atoms(fact)
        return frozenset(found)


class _Script:
    """Each term is an integer with a name, so that equal questions about different terms have one text."""

    def __init__(self, conditions: Iterable[Value], shown: Sequence[Value] = ()) -> None:
        self._names: dict[Term, str] = {}
        self._lines: list[str] = []
        for condition in sorted(conditions, key=_serial):
            self._lines.append(f"(assert {self._condition(condition)})\n")
        self.shown = [self._integer(value) for value in shown]
        self.text = "".join(self._lines)

    def _condition(self, value: Value) -> str:
        if isinstance(value, int):
            return "true" if value else "false"
        if value not in self._names:
            if value.op in ("not", "and"):
                text = f"({value.op} {' '.join([self._condition(part) for part in value.args])})"
            else:
                text = f"({'=' if value.op == 'zero' else '>='} {self._integer(value.args[0])} 0)"
            self._names[value] = f"c{len(self._names)}"
            self._lines.append(f"(define-fun {self._names[value]} () Bool {text})\n")
        return self._names[value]

    def _integer(self, value: Value) -> str:
        if isinstance(value, int):
            return number(value)
        if value.op in CONDITIONS:
            return f"(ite {self._condition(value)} 1 0)"
        if value not in self._names:
            definition = self._definition(value)
            name = self._names[value] = f"v{len(self._names)}"
            facts = [definition.replace("@", name)] if definition else []
            facts += [f"(<= {number(int(value.low))} {name})"] if value.low > -inf else []
            facts += [f"(<= {name} {number(int(value.high))})"] if value.high < inf else []
            self._lines += [f"(declare-const {name} Int)\n", *(f"(assert {fact})\n" for fact in facts)]
        return self._names[value]

    def _definition(self, term: Term) -> str | None:
        if term.op == "sum":
            parts = [f"(* {number(factor)} {self._integer(atom)})" for atom, factor in term.args[1]]
            return f"(= @ (+ {number(term.args[0])} {' '.join(parts)}))"
        if term.op == "choice":
            condition, a, b = term.args
            return f"(= @ (ite {self._condition(condition)} {self._integer(a)} {self._integer(b)}))"
        names = [self._integer(part) for part in _operands(term)]
        if term.op == "product":
            for k, factor in enumerate(term.args):
                if factor.high - factor.low == 1:  # z3 is far quicker with two cases than with a product
                    rest, low = " ".join(names[:k] + names[k + 1 :]), int(factor.low)
                    cases = f"(* {number(low)} {rest}) (* {number(low + 1)} {rest})"
                    return f"(= @ (ite (= {names[k]} {number(low)}) {cases}))"
            return f"(= @ (* {' '.join(names)}))"
        if term.op == "maximum":
            return "(= @ (ite (< {0} {1}) {1} {0}))".format(*names)
        if term.op == "quotient":
            return "(= @ (ite (> {1} 0) (div {0} {1}) (div (- {0}) (- {1}))))".format(*names)
        if term.op == "remainder":
            return "(=> (> {1} 0) (= @ (mod {0} {1})))".format(*names)
        return None
