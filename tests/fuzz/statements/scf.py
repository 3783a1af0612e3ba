"""Structured branches and sequential loops."""

from collections.abc import Callable, Sequence
from typing import Any

from tests.fuzz.builder import RAGGED, Builder, statement
from tests.fuzz.indices import compare, compute, condition, index, most
from tests.fuzz.operands import carried_types, with_type, with_types
from tests.fuzz.printing import show_unused
from tests.fuzz.statements.tensor import update
from tests.fuzz.syntax import Index, Number, Region, Tensor, Value, commas, typed, types
from tests.fuzz.validity import require

Body = Callable[..., Sequence[Value]]  # fills a region, given its builder and arguments, and says what it yields


def random_body(b: Builder, result_types: Sequence[Tensor], carried: Sequence[Value] = ()) -> list[Value]:
    """Random statements, and values to yield: updates of the `carried` ones, or anything in scope."""
    outer_scope = [value for value in b.scope if value not in b.block.arguments]
    b.statements(3)
    carried = list(carried)
    if len(set(result_types)) == 1 and b.chance(0.3):
        b.rng.shuffle(carried)
    results = []
    for position, tensor in enumerate(result_types):
        if carried and RAGGED not in tensor.shape and b.chance(0.5):
            results.append(update(b, carried[position]) if b.chance(0.7) else carried[position])
        else:
            results.append(with_type(b, tensor))
    b.draft.used.update(results)
    show_unused(b, outer_scope)
    return results


def _arm(b: Builder, body: Body) -> Region:
    inner = b.nested()
    inner.terminate("scf.yield", body(inner))
    return inner.region


def if_else(b: Builder, flag: Value, result_types: Sequence[object], then: Body, otherwise: Body) -> tuple[Value, ...]:
    text = f"scf.if {flag} -> ({commas(result_types)}) $ else $"
    regions = _arm(b, then), _arm(b, otherwise)
    return b.emit(text, result_types, lambda flag, x, y: x() if flag else y(), flag, regions=regions)


def for_loop(
    b: Builder, bounds: tuple[int, Number, int], inits: Sequence[Value], carried: Sequence[object], body: Body
) -> tuple[Value, ...]:
    def meaning(bounds: tuple[int, int, int], state: tuple[Any, ...], run: Callable) -> tuple[Any, ...]:
        require(bounds[2] > 0, "step is not positive")
        for i in range(*bounds):
            state = run(i, *state)
        return state

    lower, upper, step = bounds
    counter, *arguments = b.values([Index.among(range(lower, max(most(upper), lower + 1), step)), *carried])
    inner = b.nested([counter, *arguments])
    inner.terminate("scf.yield", body(inner, counter, *arguments))
    operands = [b.constant(bound) for bound in bounds]
    text = "scf.for {} = {} to {} step {}".format(counter, *operands)
    text += f" iter_args({assignments(arguments, inits)}) -> ({commas(carried)}) $" if carried else " $"
    return b.emit(text, carried, meaning, operands, inits, regions=(inner.region,))


def assignments(arguments: Sequence[Value], inits: Sequence[Value]) -> str:
    return commas(f"{argument} = {init}" for argument, init in zip(arguments, inits, strict=True))


def _trips(b: Builder) -> Number:
    return index(b, 0, 3, symbolic=0.8) if b.chance(0.3) else b.rng.choice([0, 1, 2, 2, 3, 3])


@statement(4, nests=True)
def branch(b: Builder) -> None:
    results = carried_types(b, 2) if b.chance(0.9) else []
    if_else(b, condition(b), results, *[lambda inner: random_body(inner, results)] * 2)


@statement(1, nests=True)
def index_switch(b: Builder) -> None:
    results, selector = carried_types(b, 2), b.constant(index(b, 0, 2, symbolic=0.9))
    regions = tuple(_arm(b, lambda inner: random_body(inner, results)) for _ in range(3))
    text = f"scf.index_switch {selector} -> {commas(results)}\ncase 0 $\ncase 1 $\ndefault $"
    b.emit(text, results, lambda i, *arms: arms[min(i, 2)](), selector, regions=regions)


@statement(6, nests=True)
def counted_loop(b: Builder) -> None:
    carried = carried_types(b)
    bounds = (0, _trips(b), 1) if b.chance(0.8) else (1, b.rng.randint(0, 6), 2)
    for_loop(b, bounds, with_types(b, carried), carried, lambda inner, _, *state: random_body(inner, carried, state))


@statement(2, nests=True)
def while_loop(b: Builder) -> None:
    def meaning(state: tuple[Any, ...], before: Callable, after: Callable) -> tuple[Any, ...]:
        while True:
            again, *forwarded = before(*state)
            if not again:
                return tuple(forwarded)
            state = after(*forwarded)

    carried, trips = carried_types(b, 2), _trips(b)
    same = b.chance(0.7)
    forwarded = carried if same else carried_types(b, 2)
    inits, counter_type = [b.constant(0), *with_types(b, carried)], Index.among(range(most(trips) + 1))

    counter, *state = arguments = b.values([counter_type, *carried])
    before = b.nested(arguments)
    passed = [counter, *(state if same and b.chance(0.4) else random_body(before, forwarded, state if same else ()))]
    again = compare(before, counter, "ult", trips)
    before.emit(f"scf.condition({again}) {typed(passed)}", [], lambda *contents: contents, again, *passed)

    counter, *state = b.values([counter_type, *forwarded])
    after = b.nested([counter, *state], labelled=True)
    yielded = random_body(after, carried, state if same else ())
    after.terminate("scf.yield", [compute(after, counter, "+", 1), *yielded])

    text = f"scf.while ({assignments(arguments, inits)}) : ({types(inits)}) -> ({types(passed)}) $ do $"
    b.emit(text, [counter_type, *forwarded], meaning, inits, regions=(before.region, after.region))
