"""Facts as SMT-LIB text, and z3's answers about them. Equal texts are asked once."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

Term: TypeAlias = str
Answer: TypeAlias = Literal["sat", "unsat", "unknown"]

RLIMIT = 2_000_000  # z3's own count of its work, which is the same on every machine
_NAME = re.compile(r"\bv\d+\b")
_FUNCTION = re.compile(r"\((coordinate_\d+_(\d+)) ")


def number(value: int) -> Term:
    return str(value) if value >= 0 else f"(- {-value})"


def every(terms: Iterable[Term]) -> Term:
    return f"(and true {' '.join(terms)})"


def equal(these: Iterable[Term], those: Iterable[Term]) -> Term:
    return every(f"(= {a} {b})" for a, b in zip(these, those, strict=True) if a != b)


class Names:
    """Integer variables. The definition of one is asserted wherever it is mentioned."""

    def __init__(self) -> None:
        self._definitions: dict[Term, Term] = {}

    def new(self, definition: Term = "true") -> Term:
        """In the definition, `@` is the new variable."""
        name = f"v{len(self._definitions)}"
        self._definitions[name] = definition.replace("@", name)
        return name

    def script(self, facts: Iterable[Term]) -> str:
        asserted, names = list(dict.fromkeys(facts)), {}
        for fact in asserted:  # grows by the definitions of the names in it
            for name in _NAME.findall(fact):
                if name not in names:
                    names[name] = f"(declare-const {name} Int)\n"
                    asserted.append(self._definitions[name])
        body = "".join(f"(assert {fact})\n" for fact in asserted if fact not in ("true", "(not false)", every(())))
        functions = dict(_FUNCTION.findall(body)).items()
        declared = [f"(declare-fun {name} ({' Int' * int(arity)}) Int)\n" for name, arity in functions]
        return "".join([*declared, *names.values(), body])


class Solver:
    def __init__(self, on_query: Callable[[str], None] | None) -> None:
        self._on_query = on_query
        self._answers: dict[str, Answer] = {}
        self._context: Any = None

    def answer(self, script: str) -> Answer:
        if script not in self._answers:
            self._answers[script] = self._solve(script)[0]
            if self._on_query:
                self._on_query(f"(set-info :status {self._answers[script]})\n{script}(check-sat)\n")
        return self._answers[script]

    def example(self, script: str, shown: Iterable[Term]) -> dict[Term, int]:
        """A solution of a satisfiable script, with small numbers for the names that are shown if there is one."""
        names = [name for name in shown if f"(declare-const {name} " in script]
        for limits in ("(<= 0 @ 16)", "(<= 0 @ 65536)", "(<= (- 65536) @ 65536)", "true"):
            answer, solver = self._solve(script + "".join(f"(assert {limits})".replace("@", name) for name in names))
            if answer == "sat":
                break
        model = solver.model() if answer == "sat" else ()
        return {name.name(): model[name].as_long() for name in model if _NAME.fullmatch(name.name())}

    def _solve(self, script: str) -> tuple[Answer, Any]:
        import z3

        self._context = self._context or z3.Context()
        solver = z3.SimpleSolver(ctx=self._context)  # the default solver's tactics look at the clock
        solver.set("rlimit", RLIMIT)
        solver.from_string(script)
        result = solver.check()
        return "sat" if result == z3.sat else "unsat" if result == z3.unsat else "unknown", solver
