"""Symbolic values. Equal terms are one object, and an integer constant is a plain `int`."""

from __future__ import annotations

import itertools
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import inf
from typing import Any, TypeAlias, TypeVar

_NONE: frozenset[Term] = frozenset()
_RECURSION_LIMIT = 2_000_000  # a term is as deep as its program is long; no recursion on terms goes through C


class Term:
    """`low` and `high` bound it on every run. `free` has the variables in it that nothing in it binds."""

    __slots__ = ("args", "free", "high", "low", "op", "serial", "shape")
    op: str
    args: tuple[Any, ...]
    serial: int
    low: float
    high: float
    free: frozenset[Term]
    shape: tuple[Value, ...]  # only an array has one

    def __repr__(self) -> str:
        return f"{self.op}#{self.serial}"


Value: TypeAlias = Term | int
Builder = TypeVar("Builder", bound=Callable[..., Value])
_BUILDERS: dict[str, Callable[..., Value]] = {}


class _Universe(threading.local):
    def __init__(self) -> None:
        self.terms: dict[tuple[str, tuple[Any, ...]], Term] = {}
        self.memo: dict[Hashable, Value] = {}
        self.serials = itertools.count()


universe = _Universe()


@contextmanager
def new_universe() -> Iterator[None]:
    """Terms live as long as this does."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        universe.terms, universe.memo, universe.serials = {}, {}, itertools.count()


def now() -> int:
    """Terms that are made later have a greater serial."""
    return next(universe.serials)


def make(
    op: str,
    *args: Any,
    low: float = -inf,
    high: float = inf,
    shape: tuple[Value, ...] | None = None,
    binds: tuple[Term, ...] = (),
) -> Term:
    term = universe.terms.get((op, args))
    if term is None:
        term = universe.terms[op, args] = Term()
        term.op, term.args, term.serial, term.low, term.high = op, args, now(), low, high
        term.free = frozenset((term,)) if op == "variable" else free_in(args)
        if binds:
            term.free = term.free.difference(binds) or _NONE
        if shape is not None:
            term.shape = shape
    return term


def free_in(parts: tuple[Any, ...]) -> frozenset[Term]:
    found = _NONE
    for part in parts:
        inner = part.free if type(part) is Term else free_in(part) if type(part) is tuple else _NONE
        if inner and not inner <= found:
            found = found | inner if found else inner
    return found


def subterms(roots: Iterable[Any], enters: Callable[[Term], bool] = lambda term: True) -> Iterator[Term]:
    """Of terms and of tuples, each once."""
    pending, seen = list(roots), set()
    while pending:
        part = pending.pop()
        if isinstance(part, tuple):
            pending += part
        elif isinstance(part, Term) and part not in seen:
            seen.add(part)
            yield part
            pending += part.args if enters(part) else ()


def variable(name: Hashable, low: float = -inf, high: float = inf) -> Term:
    return make("variable", name, low, high, low=low, high=high)


def fresh(low: float = -inf, high: float = inf) -> Term:
    return variable(now(), low, high)


def given(name: Hashable, low: float = -inf, high: float = inf) -> Term:
    """Any value, but the same one wherever it stands. Nothing is ever substituted for it."""
    return make("given", name, low, high, low=low, high=high)


def low_of(value: Value) -> float:
    return value if isinstance(value, int) else value.low


def high_of(value: Value) -> float:
    return value if isinstance(value, int) else value.high


def op_of(value: Value) -> str:
    return value.op if isinstance(value, Term) else "number"


def builds(op: str) -> Callable[[Builder], Builder]:
    """The function takes the arguments of such a term, and simplifies them."""

    def register(builder: Builder) -> Builder:
        _BUILDERS[op] = builder
        return builder

    return register


def rebuilt(term: Term, args: tuple[Any, ...]) -> Value:
    return _BUILDERS[term.op](*args) if term.op in _BUILDERS else make(term.op, *args)


def substitute(whole: Any, values: Mapping[Term, Value]) -> Any:
    """In a term or a tuple. The values must have no variable that a term in `whole` binds."""
    done: dict[Term, Value] = dict(values)
    replaced = frozenset(values)

    def visit(part: Any) -> Any:
        if type(part) is tuple:
            return tuple([visit(inner) for inner in part])
        if type(part) is not Term or replaced.isdisjoint(part.free):
            return part
        if part not in done:
            done[part] = rebuilt(part, visit(part.args))
        return done[part]

    return visit(whole)
