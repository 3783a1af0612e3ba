"""What ops require of their sizes, places and divisors. The original promises it; for the candidate it must follow."""

from __future__ import annotations

from collections import defaultdict

from inplace._analysis.checker.symbolic.facts import Facts, Oracle
from inplace._analysis.checker.symbolic.integers import both, conjuncts, either, negation
from inplace._analysis.checker.symbolic.terms import Term, Value


class Promises:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._paths: dict[Value, set[frozenset[Value]]] = defaultdict(set)  # on which each condition holds

    def add(self, facts: Facts, condition: Value) -> None:
        path = frozenset(filter(self._is_plain, facts.conditions))
        for part in filter(self._is_plain, conjuncts(condition)):
            self._paths[part].add(path)

    def may_break(self, facts: Facts, condition: Value, is_strict: bool) -> bool:
        """What depends on data has other terms in each program, so it is trusted unless this `is_strict`."""
        parts = [
            part for part in conjuncts(condition) if (is_strict or self._is_plain(part)) and not facts.decide(part)
        ]
        parts = [part for part in parts if not any(path <= facts.conditions for path in self._paths.get(part, ()))]
        if not parts:
            return False
        return self._oracle.possible(facts.given(*self.all()), negation(both(*parts))) != "unsat"

    def all(self) -> list[Value]:
        return [either(negation(both(*path)), part) for part, paths in self._paths.items() for path in paths]

    def _is_plain(self, condition: Value) -> bool:
        return all(map(_is_common, self._oracle.atoms(condition)))


def _is_common(atom: Term) -> bool:
    """Does it stand for the same in both programs? What nothing has written does: it may be anything in either."""
    if atom.op == "variable":
        return bool(atom.args[0][0] in ("trip", "index"))
    return atom.op in ("given", "undefined") or (atom.op == "size" and atom.args[0].op == "given")
