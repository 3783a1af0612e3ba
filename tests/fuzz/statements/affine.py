"""affine.for and affine.if with tensor results."""

from collections.abc import Callable
from typing import Any

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import most
from tests.fuzz.operands import carried_types, with_types
from tests.fuzz.statements.scf import assignments, random_body
from tests.fuzz.syntax import Index, Value, commas


def _valid_operand(b: Builder) -> Value:
    """Affine ops take only their own counters, and what is defined at the top of the function."""
    known = [*b.affine, *(value for value in b.entry.arguments if isinstance(value.type, Index))]
    return b.recent(known) if known and b.chance(0.85) else b.constant(b.rng.randint(0, 3))


@statement(3, nests=True, kind="affine")
def affine_for(b: Builder) -> None:
    def meaning(upper: int, state: tuple[Any, ...], run: Callable) -> tuple[Any, ...]:
        for i in range(lower, upper, step):
            state = run(i, *state)
        return state

    carried = carried_types(b)
    inits, lower, step = with_types(b, carried), b.rng.choice([0, 0, 1]), b.rng.choice([1, 1, 2])
    upper = _valid_operand(b) if b.chance(0.3) else b.rng.choice([0, 1, 2, 3, 3, 4])
    counter, *state = b.values([Index.among(range(lower, max(most(upper), lower + 1), step)), *carried])
    inner = b.nested([counter, *state])
    inner.affine += (counter,)
    inner.terminate("affine.yield", random_body(inner, carried, state))
    bound = f"affine_map<(d0) -> (d0)>({upper})" if isinstance(upper, Value) else upper
    text = f"affine.for {counter} = {lower} to {bound} step {step}"
    text += f" iter_args({assignments(state, inits)}) -> ({commas(carried)}) $"
    b.emit(text, carried, meaning, upper, inits, regions=(inner.region,))


@statement(2, nests=True, kind="affine")
def affine_if(b: Builder) -> None:
    results, operand, limit = carried_types(b, 2), _valid_operand(b), b.rng.randint(1, 2)
    constraint, holds = b.rng.choice([(">=", int.__ge__), ("==", int.__eq__)])
    arms = [b.nested(), b.nested()]
    for arm in arms:
        arm.terminate("affine.yield", random_body(arm, results))
    text = f"affine.if affine_set<(d0) : (d0 - {limit} {constraint} 0)>({operand}) -> ({commas(results)}) $ else $"
    regions = tuple(arm.region for arm in arms)
    b.emit(text, results, lambda i, x, y: x() if holds(i, limit) else y(), operand, regions=regions)
