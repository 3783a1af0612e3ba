"""Numbers that a function can compute on entry: polynomials in the sizes of its arguments.

What is no polynomial, such as a maximum or a quotient, is an atom of its own. Equal atoms are one object.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from math import prod
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["input", "max", "min", "floordiv", "wrap", "call"]
Monomial: TypeAlias = "tuple[Atom, ...]"  # in order of serial
Formula: TypeAlias = "int | Polynomial"

MAX_TERMS = 16  # a longer sum becomes an atom
MAX_RIVALS = 16  # among more, a maximum does not look for those that others exceed


@dataclass(slots=True, eq=False)
class Atom:
    kind: Kind
    arguments: tuple[Formula, ...]
    key: Any  # which input, the width to wrap at, or the function to call
    is_natural: bool  # never negative
    serial: int  # greater than those of the atoms in its arguments
    atoms: Atoms


class Atoms:
    def __init__(self) -> None:
        self._known: dict[Hashable, Atom] = {}

    def get(self, kind: Kind, arguments: Iterable[Formula], key: Hashable, is_natural: bool) -> Polynomial:
        name = kind, tuple(arguments), key
        if name not in self._known:
            self._known[name] = Atom(*name, is_natural, len(self._known), self)
        return Polynomial({(self._known[name],): 1})


class Polynomial:
    """Never a constant, which is an int."""

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms, self._hash = terms, hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __add__(self, other: Formula) -> Formula:
        terms = dict(self.terms)
        for monomial, factor in _terms(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return _formula(terms)

    def __mul__(self, other: Formula) -> Formula:
        terms: dict[Monomial, int] = {}
        for left, a in _terms(short(self)).items():
            for right, b in _terms(short(other)).items():
                monomial = tuple(sorted(left + right, key=lambda atom: atom.serial))
                terms[monomial] = terms.get(monomial, 0) + a * b
        return _formula(terms)

    def __neg__(self) -> Polynomial:
        return Polynomial({monomial: -factor for monomial, factor in self.terms.items()})

    def __sub__(self, other: Formula) -> Formula:
        return self + -other

    def __rsub__(self, other: Formula) -> Formula:
        return -self + other

    def __radd__(self, other: int) -> Formula:
        return self + other

    def __rmul__(self, other: int) -> Formula:
        return self * other

    @property
    def atoms(self) -> Atoms:
        return next(atom.atoms for monomial in self.terms for atom in monomial)


def _terms(formula: Formula) -> dict[Monomial, int]:
    return {(): formula} if isinstance(formula, int) else formula.terms


def _formula(terms: dict[Monomial, int]) -> Formula:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    return Polynomial(terms) if any(terms) else terms.get((), 0)


def short(formula: Formula) -> Formula:
    if isinstance(formula, int) or len(formula.terms) <= MAX_TERMS:
        return formula
    return formula.atoms.get("max", [formula], None, is_natural(formula))


def is_natural(formula: Formula) -> bool:
    """Is it sure not to be negative?"""
    if isinstance(formula, int):
        return formula >= 0
    return all(factor > 0 and all(atom.is_natural for atom in monomial) for monomial, factor in formula.terms.items())


def at_most(a: Formula, b: Formula) -> bool:
    """Is `a <= b` sure to hold?"""
    above, below = [a], [b]
    if atom := _as_atom(a):
        is_quotient = atom.kind == "floordiv" and atom.is_natural
        above += atom.arguments[: MAX_RIVALS if atom.kind == "min" else is_quotient]
    if (atom := _as_atom(b)) and atom.kind == "max":
        below += atom.arguments[:MAX_RIVALS]
    return any(is_natural(high - low) for low in above for high in below)


def _as_atom(formula: Formula) -> Atom | None:
    if isinstance(formula, int) or len(formula.terms) > 1:
        return None
    ((monomial, factor),) = formula.terms.items()
    return monomial[0] if factor == len(monomial) == 1 else None


def most(*formulas: Formula) -> Formula:
    return _extreme("max", formulas, at_most, any)


def least(*formulas: Formula) -> Formula:
    return _extreme("min", formulas, lambda a, b: at_most(b, a), all)


def _extreme(
    kind: Kind,
    formulas: Iterable[Formula],
    loses: Callable[[Formula, Formula], bool],
    sign: Callable[[Iterable[bool]], bool],
) -> Formula:
    kept: list[Formula] = []
    for formula in dict.fromkeys(formulas):
        if len(kept) > MAX_RIVALS:
            kept.append(formula)
        elif not any(loses(formula, other) for other in kept):
            kept = [*(other for other in kept if not loses(other, formula)), formula]
    if len(kept) == 1:
        return short(kept[0])
    atoms = next(formula.atoms for formula in kept if isinstance(formula, Polynomial))
    return atoms.get(kind, kept, None, sign(map(is_natural, kept)))


def quotient(a: Formula, divisor: Formula) -> Formula:
    """Rounded down. The divisor is positive."""
    if isinstance(divisor, Polynomial):
        return 0 if a == 0 else divisor.atoms.get("floordiv", [a, divisor], None, is_natural(a))
    if isinstance(a, int) or all(factor % divisor == 0 for monomial, factor in a.terms.items() if monomial):
        return _formula({monomial: factor // divisor for monomial, factor in _terms(a).items()})
    return a.atoms.get("floordiv", [a, divisor], None, is_natural(a))


def padded(size: Formula, alignment: int) -> Formula:
    return quotient(size + (alignment - 1), alignment) * alignment


def wrapped(a: Formula, width: int) -> Formula:
    """What a signed integer of so many bits holds of it."""
    half = 1 << width - 1
    return (a + half) % (2 * half) - half if isinstance(a, int) else a.atoms.get("wrap", [a], width, False)


def atoms_in(formulas: Iterable[Formula], is_known: Callable[[Atom], bool] = lambda atom: False) -> list[Atom]:
    """Each comes after those that it is made of."""
    found: set[Atom] = set()
    pending = list(formulas)
    for formula in pending:
        for monomial in _terms(formula):
            for atom in monomial:
                if atom not in found and not is_known(atom):
                    found.add(atom)
                    pending += atom.arguments
    return sorted(found, key=lambda atom: atom.serial)


def evaluate(formulas: list[Formula], guess: int) -> list[int]:
    """Their values if every input is `guess`, and every call gives its square."""
    values: dict[Atom, int] = {}

    def value(formula: Formula) -> int:
        return sum(factor * prod(map(values.__getitem__, monomial)) for monomial, factor in _terms(formula).items())

    for atom in atoms_in(formulas):
        given = list(map(value, atom.arguments))
        if atom.kind in ("input", "call"):
            values[atom] = guess if atom.kind == "input" else guess * guess
        elif atom.kind == "floordiv":
            values[atom] = given[0] // max(given[1], 1)
        else:
            values[atom] = min(given) if atom.kind == "min" else max(given)
    return list(map(value, formulas))
