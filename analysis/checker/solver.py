"""Facts as SMT-LIB text, and z3's answers about them. Equal texts are asked once."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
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
        self._running: Any = None  # z3's solver, while it works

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
            bounded = script + "".join(f"(assert {limits})".replace("@", name) for name in names)
            answer, numbers = self._solve(bounded, wants_model=True)
            if answer == "sat":
                break
        return numbers

    def _solve(self, script: str, wants_model: bool = False) -> tuple[Answer, dict[Term, int]]:
        """z3 works in a thread of its own, so that Ctrl-C raises here at once, and not in one of its destructors."""
        with ThreadPoolExecutor(1) as pool:
            outcome = pool.submit(self._check, script, wants_model)
            try:
                return outcome.result()
            finally:
                while not outcome.done():  # z3 forgets an interrupt that comes before it has started
                    if (solver := self._running) is not None:
                        solver.interrupt()
                    wait([outcome], timeout=0.01)

    def _check(self, script: str, wants_model: bool) -> tuple[Answer, dict[Term, int]]:
        import z3

        self._context = self._context or z3.Context()
        solver = z3.SimpleSolver(ctx=self._context)  # the default solver's tactics look at the clock
        solver.set(rlimit=RLIMIT, ctrl_c=False)  # z3's own handler turns Ctrl-C into "unknown"
        solver.from_string(script)
        self._running = solver
        result = solver.check()
        self._running = None
        if result != z3.sat:
            return "unsat" if result == z3.unsat else "unknown", {}
        model = solver.model() if wants_model else ()
        return "sat", {name.name(): model[name].as_long() for name in model if _NAME.fullmatch(name.name())}
