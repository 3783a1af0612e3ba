"""Refute a query by affine arithmetic alone: substitution, the GCD test and Fourier-Motzkin elimination.

What is not affine stands for any integer. So "infeasible" is certain, and anything else is for z3 to answer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from math import gcd
from typing import NamedTuple, TypeAlias

from inplace._analysis.proofs.formula import Node, Query

Form: TypeAlias = dict[int, int]
"""A factor, never 0, for the number of each unknown's node, and for CONSTANT."""
CONSTANT = -1

_MOST_NODES = 100  # z3 is quicker on a larger query
_MOST_CASES = 16
_MOST_INEQUALITIES = 128


class _Atom(NamedTuple):
    form: Form
    is_equation: bool  # the form is 0; otherwise it is at least 0


def is_infeasible(query: Query) -> bool:
    if len(query.nodes) > _MOST_NODES:
        return False
    forms = linear_forms(query.nodes)
    clauses = [list(_arms(query.nodes, forms, number)) for number, node in enumerate(query.nodes) if node[0] == "ite"]
    clauses += [list(_cases(query.nodes, forms, fact, True)) for fact in query.facts]
    atoms = list(_definitions(query.nodes, forms))
    atoms += [atom for cases in clauses if len(cases) == 1 for atom in cases[0]]
    choices = [cases for cases in clauses if len(cases) > 1]
    pending = [(atoms, 0)]
    for _ in range(_MOST_CASES):
        atoms, chosen = pending.pop()
        if not _contradict(atoms):
            if chosen == len(choices):
                return False
            pending += [(atoms + case, chosen + 1) for case in choices[chosen]]
        if not pending:
            return True
    return False


def linear_forms(nodes: Sequence[Node]) -> list[Form]:
    """A remainder by a constant is its dividend less a multiple of an unknown, the quotient."""
    forms: list[Form] = []
    for number, (kind, *arguments) in enumerate(nodes):
        form = {number: 1}
        if kind == "const":
            form = _sum({}, {CONSTANT: 1}, arguments[0])
        elif kind in ("+", "-", "*", "mod"):
            a, b = forms[arguments[0]], forms[arguments[1]]
            if kind == "*" and _is_constant(a):
                a, b = b, a
            if kind in ("+", "-"):
                form = _sum(a, b, 1 if kind == "+" else -1)
            elif kind == "*" and _is_constant(b):
                form = _sum({}, a, b.get(CONSTANT, 0))
            elif kind == "mod" and _divisor(b):
                form = _sum(a, form, -_divisor(b))
        forms.append(form)
    return forms


def _definitions(nodes: Sequence[Node], forms: list[Form]) -> Iterator[_Atom]:
    for number, (kind, *arguments) in enumerate(nodes):
        form = forms[number]
        if kind == "var":
            low, high = arguments[:2]
        elif kind in ("div", "mod") and (divisor := _divisor(forms[arguments[1]])):
            form, low, high = form if kind == "mod" else _sum(forms[arguments[0]], form, -divisor), 0, divisor - 1
        else:
            continue
        yield _Atom(_sum(form, {CONSTANT: -1}, low), False)
        yield _Atom(_sum(_sum({}, {CONSTANT: 1}, high), form, -1), False)


def _arms(nodes: Sequence[Node], forms: list[Form], number: int) -> Iterator[list[_Atom]]:
    condition, *arms = nodes[number][1:]
    for holds, arm in zip((True, False), arms, strict=True):
        for case in _cases(nodes, forms, condition, holds):
            yield [*case, _Atom(_sum(forms[number], forms[arm], -1), True)]


def _cases(nodes: Sequence[Node], forms: list[Form], number: int, holds: bool) -> Iterator[list[_Atom]]:
    """If the node has this truth value, then all the atoms of one of the cases hold."""
    kind, *arguments = nodes[number]
    if kind == "not":
        yield from _cases(nodes, forms, arguments[0], not holds)
    elif kind == "or" and holds:
        yield from (case for argument in arguments for case in _cases(nodes, forms, argument, True))
    elif kind in ("<=", "="):
        gap = _sum(forms[arguments[1]], forms[arguments[0]], -1)
        if holds:
            yield [_Atom(gap, kind == "=")]
        else:
            signs = (-1, 1) if kind == "=" else (-1,)
            yield from ([_Atom(_sum({CONSTANT: -1}, gap, sign), False)] for sign in signs)
    else:
        yield []


def _contradict(atoms: list[_Atom]) -> bool:
    equations = [atom.form for atom in atoms if atom.is_equation]
    inequalities = [atom.form for atom in atoms if not atom.is_equation]
    while equations:
        form = equations.pop()
        divisor, constant = _common_factor(form), form.get(CONSTANT, 0)
        if constant % divisor if divisor else constant:
            return True
        unit = next((key for key, factor in form.items() if key != CONSTANT and abs(factor) == divisor), None)
        if unit is None:
            inequalities += [form, _sum({}, form, -1)]
            continue
        form = {key: factor // form[unit] for key, factor in form.items()}
        for forms in (equations, inequalities):
            forms[:] = [_sum(other, form, -other[unit]) if unit in other else other for other in forms]
    return _have_no_solution(inequalities)


def _have_no_solution(inequalities: list[Form]) -> bool:
    while len(inequalities) <= _MOST_INEQUALITIES:
        tightest: dict[frozenset[tuple[int, int]], int] = {}
        for form in inequalities:
            divisor, constant = _common_factor(form), form.get(CONSTANT, 0)
            if divisor:  # the unknowns are integers, so the constant may be rounded down
                terms = frozenset((key, factor // divisor) for key, factor in form.items() if key != CONSTANT)
                tightest[terms] = min(constant // divisor, tightest.get(terms, constant // divisor))
            elif constant < 0:
                return True
        if not tightest:
            break
        forms = [_sum(dict(terms), {CONSTANT: 1}, constant) for terms, constant in tightest.items()]
        uses = Counter(key for terms in tightest for key, _ in terms)
        unknown = min(uses, key=lambda key: (uses[key], key))
        lower, upper = ([form for form in forms if form.get(unknown, 0) * sign > 0] for sign in (1, -1))
        inequalities = [form for form in forms if unknown not in form]
        inequalities += [_sum(_sum({}, a, -b[unknown]), b, a[unknown]) for a in lower for b in upper]
    return False


def residue(form: Form) -> tuple[int, int]:
    """A modulus, or 0 for a constant, and a number that the form always equals modulo that."""
    return _common_factor(form), form.get(CONSTANT, 0)


def _sum(a: Form, b: Form, factor: int) -> Form:
    """`a + factor * b`."""
    total = a.copy()
    for key, own in b.items():
        if value := total.pop(key, 0) + factor * own:
            total[key] = value
    return total


def _common_factor(form: Form) -> int:
    return gcd(*[factor for key, factor in form.items() if key != CONSTANT])


def _is_constant(form: Form) -> bool:
    return form.keys() <= {CONSTANT}


def _divisor(form: Form) -> int:
    """The form's value if that is a positive constant, or else 0."""
    return max(form.get(CONSTANT, 0), 0) if _is_constant(form) else 0
