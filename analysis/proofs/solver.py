"""Is a query unsatisfiable? z3 is asked only where small numbers and affine arithmetic cannot tell."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache, lru_cache
from threading import Lock
from typing import Any

from inplace._analysis.proofs.affine import is_infeasible
from inplace._analysis.proofs.formula import Query

RESOURCE_LIMIT = 500_000  # in z3's own steps, which are the same on every machine
_IN_USE = Lock()  # the one context is not for two threads at once
_GUESSES = (4, 0)  # tried first for a variable that is not a counter
_FALLBACKS = (0, 1, 2, -1)
_TRUTHS = ("<=", "=", "not", "or")
_MEANINGS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "div": lambda a, b: a // b if b else 0,
    "mod": lambda a, b: a % b if b else 0,
    "ite": lambda condition, a, b: a if condition else b,
    "<=": operator.le,
    "=": operator.eq,
    "not": operator.not_,
    "or": lambda *truths: any(truths),
}


@lru_cache(maxsize=4096)
def is_unsatisfiable(query: Query) -> bool | None:
    """None if z3 cannot tell."""
    return not has_plain_model(query) and (is_infeasible(query) or _ask_z3(query))


def has_plain_model(query: Query) -> bool:
    """Search greedily for a model among a few small numbers. That finds most real conflicts without z3."""
    stages: list[int] = []  # of each node: the last variable that it depends on
    members: dict[int, list[int]] = {-1: []}
    for number, (kind, *arguments) in enumerate(query.nodes):
        stages.append(number if kind == "var" else -1 if kind == "const" else max(stages[k] for k in arguments))
        members.setdefault(stages[-1], []).append(number)
    facts, values = set(query.facts), [0] * len(stages)

    def holds(stage: int, choice: int) -> bool:
        for number in members[stage]:
            kind, *arguments = query.nodes[number]
            if kind in _MEANINGS:
                values[number] = _MEANINGS[kind](*[values[k] for k in arguments])
                if not values[number] and number in facts:
                    return False
            else:
                values[number] = choice if kind == "var" else arguments[0]
        return True

    def settle(stage: int, guess: int) -> bool:
        low, high, is_counter = query.nodes[stage][1:]
        choices = _FALLBACKS if is_counter else (guess, *_FALLBACKS)
        return any(holds(stage, choice) for choice in choices if low <= choice <= high)

    return holds(-1, 0) and any(all(settle(stage, guess) for stage in members if stage >= 0) for guess in _GUESSES)


def smt_lib(query: Query) -> str:
    lines = []
    for number, (kind, *arguments) in enumerate(query.nodes):
        if kind == "var":
            low, high = map(_numeral, arguments[:2])
            lines.append(f"(declare-const t{number} Int) (assert (<= {low} t{number} {high}))")
        else:
            body = _numeral(arguments[0]) if kind == "const" else f"({kind} {' '.join(f't{k}' for k in arguments)})"
            lines.append(f"(define-fun t{number} () {'Bool' if kind in _TRUTHS else 'Int'} {body})")
    return "\n".join([*lines, *(f"(assert t{fact})" for fact in query.facts)])


def _numeral(number: int) -> str:
    return str(number) if number >= 0 else f"(- {-number})"


def _ask_z3(query: Query) -> bool | None:
    """z3 works in a thread of its own, so that Ctrl-C raises here at once.

    In the main thread Python would handle the signal only after the query, or in one of z3's destructors,
    which drop exceptions.
    """
    from concurrent.futures import ThreadPoolExecutor, wait

    running: list[Any] = []
    with _IN_USE, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(_check, smt_lib(query), running)
        try:
            return answer.result()
        finally:
            while not answer.done():  # z3 forgets an interrupt that comes before it has started
                for solver in running[:]:
                    solver.interrupt()
                wait([answer], timeout=0.01)


@cache
def _context() -> Any:
    import z3

    return z3.Context()


def _check(script: str, running: list[Any]) -> bool | None:
    import z3

    solver = z3.SimpleSolver(ctx=_context())  # the default solver's tactics look at the clock
    solver.set(rlimit=RESOURCE_LIMIT, ctrl_c=False)  # z3's own handler turns Ctrl-C into "unknown"
    solver.from_string(script)
    running.append(solver)
    result = solver.check()
    running.clear()
    return None if result == z3.unknown else bool(result == z3.unsat)
