"""Integers and conditions as terms, in a normal form: sums of products, and comparisons of a sum with 0.

An index is a whole number, which never overflows. Narrower integers wrap, so arithmetic on them is folded if it is
constant and otherwise left uninterpreted. A condition is 0 or 1.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import gcd, inf

from inplace._analysis.checker.symbolic.code import Affine, Sort, Type
from inplace._analysis.checker.symbolic.terms import Term, Value, builds, high_of, low_of, make, op_of

CONDITIONS = frozenset(("nonnegative", "zero", "not", "and"))
_MAX_PRODUCT = 64  # terms that multiplying out may give


def linear(value: Value) -> tuple[int, Sequence[tuple[Term, int]]]:
    if isinstance(value, int):
        return value, ()
    return (value.args[0], value.args[1]) if value.op == "sum" else (0, ((value, 1),))


@builds("sum")
def total(constant: int, parts: Iterable[tuple[Value, int]]) -> Value:
    factors: dict[Term, int] = {}
    for part, factor in parts:
        number, atoms = linear(part)
        constant += number * factor
        for atom, inner in atoms:
            factors[atom] = factors.get(atom, 0) + inner * factor
    kept = tuple(sorted([pair for pair in factors.items() if pair[1]], key=lambda pair: pair[0].serial))
    if not kept:
        return constant
    if not constant and len(kept) == 1 and kept[0][1] == 1:
        return kept[0][0]
    low = constant + sum([factor * (atom.low if factor > 0 else atom.high) for atom, factor in kept])
    high = constant + sum([factor * (atom.high if factor > 0 else atom.low) for atom, factor in kept])
    return make("sum", constant, kept, low=low, high=high)


def add(a: Value, b: Value) -> Value:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return b if a == 0 else a if b == 0 else total(0, ((a, 1), (b, 1)))


def subtract(a: Value, b: Value) -> Value:
    if isinstance(a, int) and isinstance(b, int):
        return a - b
    return a if b == 0 else total(0, ((a, 1), (b, -1)))


def multiply(a: Value, b: Value) -> Value:
    if isinstance(a, int):
        return a * b if isinstance(b, int) else b if a == 1 else total(0, ((b, a),))
    if isinstance(b, int):
        return multiply(b, a)
    (m, these), (n, those) = linear(a), linear(b)
    if len(these) * len(those) > _MAX_PRODUCT:
        return _monomial(a, b)
    mixed = [(_monomial(x, y), i * j) for x, i in these for y, j in those]
    return total(-m * n, [(a, n), (b, m), *mixed])


def _monomial(a: Term, b: Term) -> Term:
    atoms = sorted([x for y in (a, b) for x in (y.args if y.op == "product" else (y,))], key=lambda x: x.serial)
    if a.low < 0 or b.low < 0:
        return make("product", *atoms)
    return make("product", *atoms, low=a.low * b.low, high=a.high * b.high if a.high and b.high else 0)


@builds("product")
def product(*factors: Value) -> Value:
    one: Value = 1
    return reduce(multiply, factors, one)


@builds("quotient")
def quotient(a: Value, b: Value) -> Value:
    """Rounded down."""
    if not isinstance(b, int) or b <= 0:
        if isinstance(a, int) and isinstance(b, int) and b:
            return a // b
        if isinstance(b, Term) and multiply(exact := multiples(a, b), b) == a:  # no divisor is 0
            return exact
        return make("quotient", a, b, low=0 if low_of(a) >= 0 and low_of(b) >= 0 else -inf)
    constant, atoms = linear(a)
    rest = total(constant % b, [(atom, factor) for atom, factor in atoms if factor % b])
    low, high = (end if abs(end) == inf else int(end) // b for end in (low_of(rest), high_of(rest)))
    return add(multiples(a, b), int(low) if low == high else make("quotient", rest, b, low=low, high=high))


def multiples(value: Value, unit: Value) -> Value:
    """How often the unit goes into those terms of a sum that have it as a factor, and into its constant."""
    constant, atoms = linear(value)
    if isinstance(unit, int):
        return total(constant // unit, [(atom, n // unit) for atom, n in atoms if n % unit == 0]) if unit else 0
    parts = []
    for atom, factor in atoms:
        others = list(atom.args) if atom.op == "product" else [atom]
        if unit in others:
            others.remove(unit)
            parts.append((product(*others), factor))
    return total(0, parts)


@builds("remainder")
def remainder(a: Value, b: Value) -> Value:
    if not isinstance(b, int) or b <= 0:
        if isinstance(a, int) and isinstance(b, int) and b:
            return a % b
        return make("remainder", a, b, low=0 if low_of(b) >= 0 else -inf)
    constant, atoms = linear(a)
    rest = total(constant % b, [(atom, factor) for atom, factor in atoms if factor % b])
    times = quotient(rest, b)
    return subtract(rest, times * b) if isinstance(times, int) else make("remainder", rest, b, low=0, high=b - 1)


@builds("nonnegative")
def nonnegative(value: Value) -> Value:
    if low_of(value) >= 0 or high_of(value) < 0:
        return int(low_of(value) >= 0)
    constant, atoms = linear(value)
    if atoms[0][1] < 0:
        return negation(nonnegative(subtract(-1, value)))
    if (common := gcd(*[factor for _, factor in atoms])) > 1:
        value = total(constant // common, [(atom, factor // common) for atom, factor in atoms])
    return make("nonnegative", value, low=0, high=1)


@builds("zero")
def zero(value: Value) -> Value:
    if isinstance(value, int) or value.low > 0 or value.high < 0:
        return int(value == 0)
    if value.op in CONDITIONS:
        return negation(value)
    constant, atoms = linear(value)
    common = gcd(*[factor for _, factor in atoms]) * (1 if atoms[0][1] > 0 else -1)
    if constant % common:
        return 0
    return make("zero", total(constant // common, [(atom, f // common) for atom, f in atoms]), low=0, high=1)


def truth(value: Value) -> Value:
    return value if op_of(value) in CONDITIONS else negation(zero(value))


@builds("not")
def negation(condition: Value) -> Value:
    if isinstance(condition, int):
        return int(not condition)
    return condition.args[0] if condition.op == "not" else make("not", condition, low=0, high=1)


@builds("and")
def both(*conditions: Value) -> Value:
    parts: set[Term] = set()
    for condition in conditions:
        if isinstance(condition, Term):
            parts.update(condition.args if condition.op == "and" else (condition,))
        elif not condition:
            return 0
    for part in parts:
        if part.op == "not" and parts.issuperset(conjuncts(part.args[0])):
            return 0
    if len(parts) < 2:
        return parts.pop() if parts else 1
    return make("and", *sorted(parts, key=lambda part: part.serial), low=0, high=1)


def conjuncts(condition: Value) -> tuple[Value, ...]:
    return (
        ()
        if condition == 1
        else condition.args
        if isinstance(condition, Term) and condition.op == "and"
        else (condition,)
    )


def either(*conditions: Value) -> Value:
    """What all have in common is taken out, so that the guards of a branch's arms add up to that of the branch."""
    possible = [set(conjuncts(condition)) for condition in conditions if condition != 0]
    common = set.intersection(*possible) if possible else set()
    return both(*common, negation(both(*[negation(both(*(parts - common))) for parts in possible])))


def at_most(a: Value, b: Value) -> Value:
    return nonnegative(subtract(b, a))


def less(a: Value, b: Value) -> Value:
    return negation(at_most(b, a))


def equal(a: Value, b: Value) -> Value:
    return zero(subtract(a, b))


def within(index: Sequence[Value], shape: Sequence[Value]) -> Value:
    return both(*[nonnegative(i) for i in index], *[less(i, size) for i, size in zip(index, shape, strict=True)])


@builds("choice")
def choice(condition: Value, a: Value, b: Value) -> Value:
    """Of scalars or of arrays."""
    if isinstance(condition, int) or a == b:
        return a if condition else b
    if condition.op == "not":
        return choice(condition.args[0], b, a)
    if isinstance(a, Term) and a.op == "choice" and a.args[0] is condition:
        return choice(condition, a.args[1], b)
    if isinstance(b, Term) and b.op == "choice" and b.args[0] is condition:
        return choice(condition, a, b.args[2])
    if (a, b) in ((1, 0), (0, 1)):
        return condition if a else negation(condition)
    if isinstance(a, Term) and isinstance(b, Term) and hasattr(a, "shape"):
        shape = tuple([choice(condition, m, n) for m, n in zip(a.shape, b.shape, strict=True)])
        return make("choice", condition, a, b, shape=shape)
    return make("choice", condition, a, b, low=min(low_of(a), low_of(b)), high=max(high_of(a), high_of(b)))


@builds("maximum")
def maximum(a: Value, b: Value) -> Value:
    gap = subtract(a, b)
    if low_of(gap) >= 0 or high_of(gap) <= 0:
        return a if low_of(gap) >= 0 else b
    a, b = sorted((a, b), key=lambda value: -1 if isinstance(value, int) else value.serial)
    return make("maximum", a, b, low=max(low_of(a), low_of(b)), high=max(high_of(a), high_of(b)))


def minimum(a: Value, b: Value) -> Value:
    return subtract(0, maximum(subtract(0, a), subtract(0, b)))


def _unsigned_less(a: Value, b: Value) -> Value:
    x, y = nonnegative(a), nonnegative(b)
    return either(both(x, negation(y)), both(either(both(x, y), both(negation(x), negation(y))), less(a, b)))


def _truncated(a: Value, b: Value) -> Value:
    size = quotient(maximum(a, subtract(0, a)), maximum(b, subtract(0, b)))
    negative = subtract(0, size)
    return choice(nonnegative(a), choice(nonnegative(b), size, negative), choice(nonnegative(b), negative, size))


def _ceiling(a: Value, b: Value) -> Value:
    return quotient(add(a, b - 1), b) if isinstance(b, int) and b > 0 else subtract(0, quotient(subtract(0, a), b))


_Binary = Callable[[Value, Value], Value]
_AT_ANY_WIDTH: dict[str, _Binary] = {
    "eq": equal,
    "ne": lambda a, b: negation(equal(a, b)),
    "slt": less,
    "sle": at_most,
    "sgt": lambda a, b: less(b, a),
    "sge": lambda a, b: at_most(b, a),
    "ult": _unsigned_less,
    "ule": lambda a, b: negation(_unsigned_less(b, a)),
    "ugt": lambda a, b: _unsigned_less(b, a),
    "uge": lambda a, b: negation(_unsigned_less(a, b)),
    "mins": minimum,
    "maxs": maximum,
}
_SIGNED: dict[str, _Binary] = {
    "add": add,
    "sub": subtract,
    "mul": multiply,
    "floordiv": quotient,
    "ceildiv": _ceiling,
    "mod": remainder,
    "divs": _truncated,
    "rems": lambda a, b: (
        remainder(a, b) if min(low_of(a), low_of(b)) >= 0 else subtract(a, multiply(_truncated(a, b), b))
    ),
}
_UNSIGNED: dict[str, _Binary] = {
    "divu": quotient,
    "remu": remainder,
    "ceildivu": _ceiling,
    "minu": minimum,
    "maxu": maximum,
}
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_ON_CONDITIONS: dict[str, _Binary] = {
    "and": both,
    "or": either,
    "xor": lambda a, b: either(both(a, negation(b)), both(negation(a), b)),
}


def compute(name: str, values: Sequence[Value], result: Type, argument_width: int) -> Value:
    if argument_width == 1:
        values = [truth(value) for value in values]
        if name in _ON_CONDITIONS:
            return _ON_CONDITIONS[name](*values)
        if name == "zext":
            return values[0]
        values = [subtract(0, value) for value in values]  # as a signed number, true is -1
    found = _integer(name, tuple(values), result.width, argument_width, int(result.sort is Sort.INDEX))
    return truth(found) if result.sort is Sort.BOOLEAN else found


def wrapping(name: str, values: Sequence[Value], result: Type, argument_width: int) -> Value:
    """As `compute`, but narrow sums and products are interpreted too. That is slower, and is worth it for sizes."""
    if result.sort is not Sort.INTEGER or argument_width == 1 or name not in ("add", "sub", "mul", "resize"):
        return compute(name, values, result, argument_width)
    exact, half = values[0] if name == "resize" else _SIGNED[name](*values), 1 << (result.width - 1)
    if name == "resize" and result.width >= argument_width:
        return exact
    return subtract(remainder(add(exact, half), 2 * half), half)


@builds("integer")
def _integer(name: str, values: tuple[Value, ...], width: int, argument_width: int, is_index: int) -> Value:
    a, b, half = values[0], values[-1], 1 << (width - 1)
    if name in _AT_ANY_WIDTH:
        return _AT_ANY_WIDTH[name](a, b)
    fits = width >= argument_width or (-half <= low_of(a) and high_of(a) < half)
    if fits and (name == "resize" or (name == "zext" and low_of(a) >= 0)):
        return a
    if isinstance(a, int) and isinstance(b, int) and isinstance(folded := _fold(name, a, b, argument_width), int):
        return (folded + half) % (2 * half) - half
    if is_index and name in _SIGNED:
        return _SIGNED[name](a, b)
    if is_index and isinstance(b, int) and (exact := _by_power_of_two(name, a, b)) is not None:
        return exact
    if name == "remu" and isinstance(b, int) and b > 0:
        return remainder(a if b & (b - 1) == 0 else choice(nonnegative(a), a, add(a, 2 * half)), b)
    other = make("integer", name, values, width, argument_width, is_index, low=-half, high=half - 1)
    return choice(both(nonnegative(a), nonnegative(b)), _UNSIGNED[name](a, b), other) if name in _UNSIGNED else other


def _by_power_of_two(name: str, a: Value, b: int) -> Value | None:
    if name in ("shl", "shrs") or (name == "shru" and low_of(a) >= 0):
        return (multiply if name == "shl" else quotient)(a, 1 << b) if 0 <= b < 63 else None
    if name == "and" and b < 0 and b & -b == -b:
        return multiply(quotient(a, -b), -b)
    return remainder(a, b + 1) if name == "and" and b >= 0 and b & (b + 1) == 0 else None


def _fold(name: str, a: int, b: int, width: int) -> Value | None:
    x, y = a % (1 << width), b % (1 << width)
    if name in _SIGNED or name in _UNSIGNED:
        return _SIGNED[name](a, b) if name in _SIGNED else _UNSIGNED[name](x, y)
    if name in _BITWISE:
        return int(_BITWISE[name](a, b))
    if name in ("resize", "zext"):
        return a if name == "resize" else x
    return None if y >= width else a << y if name == "shl" else (a if name == "shrs" else x) >> y


def affine(expression: Affine, inputs: Sequence[Value]) -> Value:
    if isinstance(expression, int):
        return expression
    if expression[0] == "input":
        return inputs[int(expression[1])]
    name, a, b = expression
    return _SIGNED[name](affine(a, inputs), affine(b, inputs))


def has_trip(lower: Value, upper: Value, step: Value, trip: Value) -> Value:
    return both(less(0, step), less(add(lower, multiply(trip, step)), upper))


def trip_count(lower: Value, upper: Value, step: Value) -> Value:
    step = maximum(step, 1)
    return maximum(0, quotient(add(subtract(upper, lower), subtract(step, 1)), step))


def leaves_bounds(window: Iterable[Sequence[Value]], shape: Sequence[Value]) -> Value:
    """The condition that a window has an element outside the shape."""
    offsets, sizes, strides = window
    last = [add(o, multiply(subtract(n, 1), s)) for o, n, s in zip(offsets, sizes, strides, strict=True)]
    return both(*[less(0, size) for size in sizes], negation(both(within(offsets, shape), within(last, shape))))
