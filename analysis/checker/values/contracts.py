"""What a recursive function does to its arguments, so that its calls need not be followed.

A call then counts as an effect whose results follow from what the original reads. That is an induction over the
depth of the calls: each such function is compared with its original, assuming that the calls in it agree.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from inplace._analysis.checker.symbolic.terms import subterms

Place: TypeAlias = int | str  # an argument's position, or a global's name


class Contract(NamedTuple):
    needed: frozenset[Place] = frozenset()  # the original depends on their contents
    accessed: frozenset[Place] = frozenset()
    written: frozenset[Place] = frozenset()
    homes: frozenset[tuple[int, int]] = frozenset()  # a result, and the argument that it always is
    overlaps: frozenset[tuple[int, Place]] = frozenset()  # a result, and where it may lie
    siblings: frozenset[tuple[int, int]] = frozenset()  # results that may overlap
    read_only: frozenset[int] = frozenset()

    def join(self, other: Contract) -> Contract:
        either = Contract._make(mine | theirs for mine, theirs in zip(self, other, strict=True))
        return either._replace(homes=self.homes & other.homes)


def inputs_of(roots: Iterable[Any]) -> frozenset[Place]:
    """The arguments and globals whose contents occur in these terms."""
    terms = subterms(roots, enters=lambda term: term.op != "size" or term.args[0].op != "given")
    return frozenset(term.args[0][1] for term in terms if term.op == "given" and isinstance(term.args[0], tuple))
