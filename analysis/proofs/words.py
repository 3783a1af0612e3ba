"""Two's-complement arithmetic on unbounded integers. A word is its signed value.

An operation whose result is poison, or is not modelled, gives an unknown word.
"""

from __future__ import annotations

from inplace._analysis.model.index import Operator
from inplace._analysis.proofs.formula import ONE, ZERO, Formula, Term, constant

_MINUS_ONE = constant(-1)
_ON_UNSIGNED: dict[Operator, Operator] = {
    "divu": "floordiv", "remu": "mod", "ceildivu": "ceildiv", "minu": "mins", "maxu": "maxs", "shru": "shrs",
    "zext": "resize", "ult": "slt", "ule": "sle", "ugt": "sgt", "uge": "sge",
}  # fmt: skip


def unknown(f: Formula, width: int) -> Term:
    half = 1 << width - 1
    return f.variable(-half, half - 1)


def wrap(f: Formula, number: Term, width: int) -> Term:
    half, size = 1 << width - 1, constant(1 << width)
    if -half <= number.low and number.high < half:
        return number
    if number.low < -3 * half or number.high >= 3 * half:
        return f.subtract(f.modulo(f.add(number, constant(half)), size), constant(half))
    raised = f.choose(f.less(number, constant(-half)), f.add(number, size), number)
    return f.narrow(f.choose(f.less(number, constant(half)), raised, f.subtract(number, size)), -half, half - 1)


def apply(f: Formula, operator: Operator, arguments: list[Term], width: int, argument_width: int) -> Term:
    """The result of an operation that has certainly run, so that its divisor is not zero."""
    if operator in _ON_UNSIGNED:
        operator = _ON_UNSIGNED[operator]
        arguments = [_unsigned(f, argument, argument_width) for argument in arguments]
    return wrap(f, _exact(f, operator, arguments, width), width)


def _unsigned(f: Formula, word: Term, width: int) -> Term:
    return f.narrow(f.choose(f.less(word, ZERO), f.add(word, constant(1 << width)), word), 0, (1 << width) - 1)


def _exact(f: Formula, operator: Operator, arguments: list[Term], width: int) -> Term:
    a, b = arguments[0], arguments[-1]
    match operator:
        case "resize":
            return a
        case "add":
            return f.add(a, b)
        case "sub":
            return f.subtract(a, b)
        case "mul":
            return f.multiply(a, b)
        case "mins":
            return f.minimum(a, b)
        case "maxs":
            return f.maximum(a, b)
        case "select":
            return f.choose(f.differ(a, ZERO), arguments[1], b)
        case "eq" | "ne" | "slt" | "sle" | "sgt" | "sge":
            compare = {"eq": f.equal, "ne": f.differ}.get(operator, f.less if operator[-1] == "t" else f.at_most)
            return f.choose(compare(b, a) if operator[1] == "g" else compare(a, b), _MINUS_ONE, ZERO)
        case "divs" | "rems":
            return _divide_to_zero(f, operator, a, b)
        case "floordiv" | "ceildiv" | "mod":
            return _divide(f, operator, a, b, width)
        case "and" | "or" | "xor":
            return _bitwise(f, operator, a, b, width)
        case "shl" | "shrs":
            return _shift(f, operator, a, b, width)
    return unknown(f, width)


def _divide(f: Formula, operator: Operator, a: Term, b: Term, width: int) -> Term:
    """An affine map leaves a negative divisor undefined, and its lowering does not round as arith does."""
    f.assume(f.differ(b, ZERO))
    divisor = f.maximum(b, ONE)
    if operator == "ceildiv":
        result = f.add(f.divide(f.subtract(a, ONE), divisor), ONE)
    else:
        result = f.modulo(a, divisor) if operator == "mod" else f.divide(a, divisor)
    return result if b.low >= 0 else f.choose(f.less(b, ZERO), unknown(f, width), result)


def _divide_to_zero(f: Formula, operator: Operator, a: Term, b: Term) -> Term:
    def times_sign(number: Term, of: Term) -> Term:
        return f.choose(f.less(of, ZERO), f.subtract(ZERO, number), number)

    f.assume(f.differ(b, ZERO))
    dividend, divisor = f.narrow(times_sign(a, a), 0, max(-a.low, a.high)), f.maximum(times_sign(b, b), ONE)
    if operator == "rems":
        return times_sign(f.modulo(dividend, divisor), a)
    return times_sign(times_sign(f.divide(dividend, divisor), a), b)


def _bitwise(f: Formula, operator: Operator, a: Term, b: Term, width: int) -> Term:
    if width == 1 and operator != "xor":
        return f.maximum(a, b) if operator == "and" else f.minimum(a, b)
    both = _common_bits(f, a, b, width)
    if operator == "and":
        return both
    either = f.subtract(f.add(a, b), both)
    return either if operator == "or" else f.subtract(either, both)


def _common_bits(f: Formula, a: Term, b: Term, width: int) -> Term:
    if width == 1:
        return f.maximum(a, b)
    if b.low == b.high:
        return _mask(f, a, b.low)
    if a.low == a.high:
        return _mask(f, b, a.low)
    both = unknown(f, width)
    for word in (a, b):
        f.assume(f.any((f.less(word, ZERO), f.at_most(ZERO, both))), f.any((f.less(word, ZERO), f.at_most(both, word))))
    return both


def _mask(f: Formula, word: Term, mask: int) -> Term:
    """Each run of ones in the mask is the difference of two remainders."""
    if mask < 0:
        return f.subtract(word, _mask(f, word, ~mask))
    total = ZERO
    while mask:
        first = mask & -mask
        beyond = (mask + first) & ~mask
        total = f.add(total, f.subtract(f.modulo(word, constant(beyond)), f.modulo(word, constant(first))))
        mask -= beyond - first
    return total


def _shift(f: Formula, operator: Operator, a: Term, b: Term, width: int) -> Term:
    result = unknown(f, width) if b.low < 0 or b.high >= width else None
    for bits in range(max(b.low, 0), min(b.high + 1, width)):
        shifted = (f.multiply if operator == "shl" else f.divide)(a, constant(1 << bits))
        result = shifted if result is None else f.choose(f.equal(b, constant(bits)), shifted, result)
    assert result is not None
    return result
