"""Bounds hold, and buffers of dynamic size never overlap, whatever the inputs are."""

import itertools
import operator
import random
from math import prod

import pytest

from inplace._analysis.buffers.bounds import Bounds, Merge
from inplace._analysis.buffers.formulas import Atoms, wrapped
from inplace._analysis.buffers.ranges import UNKNOWN, Range, exactly, substitute
from inplace._analysis.buffers.stacking import Item, arrange
from inplace._analysis.model.index import Symbol, add, variable
from inplace._passes.read.indices import Indices


def value_of(formula, inputs):
    def atom(part):
        given = [value_of(argument, inputs) for argument in part.arguments]
        if part.kind in ("input", "wrap"):
            return inputs[part.key] if part.kind == "input" else wrapped(given[0], part.key)
        return {"max": max, "min": min, "floordiv": lambda pair: pair[0] // pair[1]}[part.kind](given)

    return formula if isinstance(formula, int) else sum(n * prod(map(atom, m)) for m, n in formula.terms.items())


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def unsigned(function):
    return lambda a, b, width: function(a % 2**width, b % 2**width)


SIGNED = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "mins": min, "maxs": max, "and": operator.and_,
    "floordiv": operator.floordiv, "ceildiv": lambda a, b: -(-a // b), "divs": toward_zero,
    "rems": lambda a, b: a - b * toward_zero(a, b),
}  # fmt: skip
OPERATORS = {name: lambda a, b, width, f=f: f(a, b) for name, f in SIGNED.items()} | {
    "divu": unsigned(operator.floordiv), "remu": unsigned(operator.mod), "minu": unsigned(min), "maxu": unsigned(max),
    "ceildivu": unsigned(lambda a, b: -(-a // b)),
}  # fmt: skip
TESTS = {"slt": operator.lt, "sge": operator.ge, "sgt": operator.gt, "eq": operator.eq, "ne": operator.ne}


def random_number(rng, indices, known):
    """An index, and the value that it has."""
    (a, x), (b, y), (c, z) = (rng.choice(known) for _ in range(3))
    if rng.random() < 0.2:
        test = rng.choice(list(TESTS))
        other, value = rng.choice([(b, y), (c, z)])
        return indices.apply("select", indices.apply(test, a, b, width=1), a, other), x if TESTS[test](x, y) else value
    name, width = rng.choice(list(OPERATORS)), rng.choice([64, 64, 8])
    if width < 64:
        a, b = (indices.apply("resize", each, width=width) for each in (a, b))
        x, y = wrapped(x, width), wrapped(y, width)
    if y == 0 and ("div" in name or "rem" in name):
        return a, x
    return indices.apply(name, a, b, width=width, argument_width=width), wrapped(OPERATORS[name](x, y, width), width)


@pytest.mark.parametrize("seeds", [range(start, start + 300) for start in (0, 300)])
def test_every_integer_lies_within_its_bounds(seeds):
    bounded = 0
    for seed in seeds:
        rng, atoms = random.Random(seed), Atoms()
        inputs = {"n": rng.choice([0, 1, 7, 300]), "k": rng.randint(-200, 200)}
        n, k = (atoms.get("input", (), name, name == "n") for name in inputs)
        leaves = [
            (exactly(n), inputs["n"]),
            (exactly(k), inputs["k"]),
            (Range(0, n), rng.randint(0, inputs["n"])),
            (Range(-3, 200), rng.randint(-3, 200)),
            (UNKNOWN, rng.randint(-200, 200)),
        ]
        known = [(variable(Symbol(handle=found)), value) for found, value in leaves] + [(c, c) for c in (-2, 0, 1, 4)]
        indices, bounds = Indices({}, lambda *_: None), Bounds(lambda symbol: symbol.handle)
        for _ in range(12):
            index, value = random_number(rng, indices, known)
            if abs(value) < 1 << 20:
                known.append((index, value))
                low, high = bounds.of(index)
                assert low is None or value_of(low, inputs) <= value, seed
                assert high is None or value <= value_of(high, inputs), seed
                bounded += high is not None
    assert bounded > 5 * len(seeds)


def carried(again, trips=None):
    """The range of a value that starts as n."""
    n = Atoms().get("input", (), "n", True)
    start, symbol, indices = variable(Symbol(handle=exactly(n))), Symbol(), Indices({}, lambda *_: None)
    symbol.handle = Merge([start], [again(variable(symbol), indices.apply)], trips)
    return n, Bounds(lambda each: each.handle).of(variable(symbol))


def test_a_loop_that_keeps_or_shrinks_a_size_is_bounded_by_the_first():
    n, found = carried(lambda x, apply: x)
    assert found == exactly(n)
    n, found = carried(lambda x, apply: apply("floordiv", x, 2))
    assert value_of(found.high, {"n": 10}) == 10


def test_a_loop_that_grows_a_size_is_bounded_only_if_its_trips_and_steps_are():
    n, found = carried(lambda x, apply: add(x, 3), trips=5)
    assert found.high == n + 15
    assert carried(lambda x, apply: add(x, 3))[1].high is None
    assert carried(lambda x, apply: add(x, x), trips=5)[1].high is None


def test_a_callee_s_formula_that_falls_with_its_input_is_bounded_by_the_least_input():
    n = Atoms().get("input", (), "n", True)
    assert substitute(100 - 2 * n, lambda atom: Range(1, 10)) == Range(80, 98)


@pytest.mark.parametrize("seed", range(20))
def test_buffers_that_are_live_together_never_overlap(seed):
    rng, atoms = random.Random(seed), Atoms()
    n, m = (atoms.get("input", (), name, True) for name in "nm")
    starts = [rng.randrange(20) for _ in range(14)]
    sizes = [100, 3000, 0, 3 * n, 64 * n, n * n, n * m, 40 * m + 7]
    items = [Item(start, start + rng.randrange(6), rng.choice(sizes)) for start in starts]
    offsets, size, _ = arrange(items, 16)
    for inputs in ({"n": a, "m": b} for a, b in [(0, 0), (1, 900), (900, 1), (13, 17), (64, 64)]):
        spans = [
            (value_of(at, inputs), value_of(at + item.size, inputs)) for at, item in zip(offsets, items, strict=True)
        ]
        assert all(start % 16 == 0 <= start and end <= value_of(size, inputs) for start, end in spans)
        for (a, here), (b, there) in itertools.combinations(zip(items, spans, strict=True), 2):
            assert a.last < b.first or b.last < a.first or max(here[0], there[0]) >= min(here[1], there[1])
