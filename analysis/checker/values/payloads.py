"""The steps whose region gives one element: each becomes a table of those."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from inplace._analysis.checker.symbolic.code import Affine, Nest, Step, is_permutation
from inplace._analysis.checker.symbolic.integers import affine, within
from inplace._analysis.checker.symbolic.outcomes import doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, free_in, make, now, variable
from inplace._analysis.checker.values import arrays, hazards
from inplace._analysis.checker.values.accesses import Known
from inplace._analysis.checker.values.arrays import Index
from inplace._analysis.checker.values.hazards import Hazard, Walk
from inplace._analysis.checker.values.memory import Log, Pointer, State
from inplace._analysis.checker.values.steps import Steps, divides

Run = Callable[[Sequence[Known], State], tuple[Sequence[Any], State]]


class _Outcome(NamedTuple):
    elements: Sequence[Value]
    loaded: list[Pointer]  # from outside, by the payload itself


def _indices(level: int, count: int) -> tuple[Term, ...]:
    return tuple([variable(("index", level, k), 0) for k in range(count)])


def _run(steps: Steps, run: Run, step: Step, state: State, sizes: Index, arguments: Sequence[Any]) -> _Outcome:
    """The first arguments are the indices."""
    indices, start, outer, log = tuple(arguments[: len(sizes)]), now(), steps.log, Log()
    during = make("during", state.trace, indices)
    assert step.region
    is_plain = all(inner.kind.is_scalar and not divides(inner) for inner in step.region.steps)
    inside = State(state.contents, during, state.facts)
    if not is_plain:
        inside = State(dict(state.contents), during, state.facts.given(within(indices, sizes)))
    steps.log = log
    try:
        elements, inside = run(arguments, inside)
    finally:
        steps.log = outer
    accesses = [a for a in log.accesses if any(view.buffer.born < start for _, view in a.pointer.choices)]
    if any(access.writes for access in accesses) or any(view.buffer.born < start for view, _ in log.spoiled):
        raise doubt(step.origin, f"the payload of {step.origin.name} writes to memory from outside")
    if any(hasattr(element, "shape") for element in elements):
        raise doubt(step.origin, f"the elements of {step.origin.name} are vectors")
    if outer is not None:
        outer.accesses += accesses
    if inside.trace is not during:
        state.trace = make("effect", state.trace, "each", (arrays.table(indices, sizes, inside.trace),))
    return _Outcome(elements, [pointer for access in accesses for pointer in _lasting(access.pointer, start)])


def _lasting(pointer: Pointer, start: int) -> list[Pointer]:
    """What a payload loads at a fixed place, or else all of the memref that it loads from."""
    is_fixed = not free_in(tuple((holds, view.path) for holds, view in pointer.choices))
    return [pointer] if is_fixed else pointer.made_before(start)


def generate(steps: Steps, run: Run, level: int, state: State, step: Step, sizes: Sequence[Value]) -> list[Known]:
    indices = _indices(level, len(sizes))
    steps.require_sizes(state, sizes, step.origin)
    if 0 in sizes:
        return [arrays.filled(sizes, arrays.undefined())]
    return [arrays.table(indices, tuple(sizes), _run(steps, run, step, state, tuple(sizes), indices).elements[0])]


def structured(steps: Steps, run: Run, level: int, state: State, step: Step, operands: list[Any]) -> list[Known]:
    nest: Nest = step.data
    indices, sizes, outputs = _indices(level, nest.loops), _sizes(step, operands), range(nest.inputs, len(operands))
    for operand, places in zip(operands, nest.maps, strict=True):
        pairs = zip(places, getattr(operand, "shape", ()), strict=False)
        loops = [
            (size, affine(place, sizes)) for place, size in pairs if isinstance(place, tuple) and place[0] == "input"
        ]
        steps.require_equal(state, [size for size, _ in loops], [size for _, size in loops], step.origin)
    if 0 in sizes:
        return operands[nest.inputs :] if step.results else []
    is_once = all(is_permutation(nest.maps[k], nest.loops) for k in outputs)
    held = [
        steps.read(state, operand, step.origin) if nest.is_used[k] or (k in outputs and not is_once) else None
        for k, operand in enumerate(operands)
    ]
    elements = [
        variable(("sum", level, k - nest.inputs))
        if k in outputs and not is_once
        else _element(held[k], nest.maps[k], indices)
        for k in range(len(operands))
    ]
    bodies, loaded = _run(steps, run, step, state, sizes, [*indices, *elements])
    results: list[Known] = []
    for k in outputs:
        parts = _Outputs(nest, indices, sizes, elements[nest.inputs :], bodies, held[nest.inputs :])
        results.append(parts.array(k - nest.inputs, operands[k].shape, is_once, level))
    if step.results:
        return results
    written = []
    for k, array in zip(outputs, results, strict=True):
        assert isinstance(array, Term)
        array = steps.unless_hazard(list(_hazards(steps, state, nest, sizes, operands, k, loaded)), array, step.origin)
        others = [operand for j, operand in enumerate(operands) if nest.is_used[j] or j in outputs]
        written.append(steps.beside(array, operands[k], [*others, *loaded]))
    for k, array in zip(outputs, written, strict=True):
        steps.write(state, operands[k], array, step.origin)
    return []


def _place(indices: Sequence[Affine], point: Sequence[Value]) -> Index:
    return tuple([affine(index, point) for index in indices])


def _element(held: Any, indices: Sequence[Affine], point: Index) -> Any:
    return 0 if held is None else arrays.element(held, _place(indices, point)) if hasattr(held, "shape") else held


def _sizes(step: Step, operands: list[Any]) -> Index:
    """Of the loops. Operands agree on them, so a constant is taken if there is one."""
    sizes: dict[Affine, Value] = {}
    for operand, indices in zip(operands, step.data.maps, strict=True):
        for index, size in zip(indices, getattr(operand, "shape", ()), strict=False):
            if index not in sizes or (isinstance(size, int) and not isinstance(sizes[index], int)):
                sizes[index] = size
    if any(("input", k) not in sizes for k in range(step.data.loops)):
        raise doubt(step.origin, f"no operand of {step.origin.name} has the size of one of its loops")
    return tuple(sizes["input", k] for k in range(step.data.loops))


class _Outputs(NamedTuple):
    nest: Nest
    indices: tuple[Term, ...]
    sizes: Index
    sums: list[Any]  # the variable for what each holds so far
    bodies: Sequence[Value]
    inits: list[Any]

    def array(self, output: int, shape: Index, is_once: bool, level: int) -> Term:
        maps, mine = self.nest.maps[self.nest.inputs :], self.nest.maps[self.nest.inputs + output]
        loops = [index[1] for index in mine if isinstance(index, tuple) and index[0] == "input"]
        spare = (variable(("unit", level, dim), 0) for dim in range(len(shape)))
        variables = tuple(self.indices[i[1]] if isinstance(i, tuple) and i[0] == "input" else next(spare) for i in mine)
        if is_once:
            return arrays.table(variables, shape, self.bodies[output])
        group = [output]
        for member in group:  # the outputs that this one is computed from
            free = free_in((self.bodies[member],))
            group += [k for k, total in enumerate(self.sums) if total in free and k not in group]
        sums, bodies = tuple(self.sums[k] for k in group), tuple(self.bodies[k] for k in group)
        units = sum(index == 0 and size == 1 for index, size in zip(mine, shape, strict=True))
        if len(set(loops)) + units < len(mine) or any(maps[k] != mine for k in group):
            places = tuple(_place(maps[k], self.indices) for k in group)
            if group == [output]:  # of the old contents, each element depends on its own alone
                at = tuple(variable(("unit", level, dim), 0) for dim in range(len(shape)))
                first = (arrays.element(self.inits[output], at),)
                return arrays.table(at, shape, arrays.fold(self.indices + sums, self.sizes, bodies, first, places, at))
            inits = tuple(self.inits[k] for k in group)
            return arrays.named(arrays.fold(self.indices + sums, self.sizes, bodies, inits, places), shape)
        others = [k for k in range(self.nest.loops) if k not in loops]
        sizes = tuple(self.sizes[k] for k in others)
        firsts = tuple(arrays.element(self.inits[k], _place(mine, self.indices)) for k in group)
        if free_in(bodies).isdisjoint(sums) and all(isinstance(size, int) for size in sizes):
            firsts = ()
        return arrays.table(
            variables, shape, arrays.fold(tuple(self.indices[k] for k in others) + sums, sizes, bodies, firsts)
        )


def _hazards(
    steps: Steps, state: State, nest: Nest, sizes: Index, operands: list[Any], output: int, loaded: list[Pointer]
) -> Iterator[Hazard]:
    check = partial(hazards.within_op, steps.oracle, state.facts, sizes)
    write, is_once = (
        Walk(operands[output], partial(_place, nest.maps[output])),
        is_permutation(nest.maps[output], nest.loops),
    )
    may_repeat = nest.is_used[output] and any(view.passes("spread") for _, view in write.pointer.choices)
    if may_repeat:  # each step would see what another has written to the same element
        whole = Walk(write.pointer, tuple)
        yield from hazards.within_op(steps.oracle, state.facts, write.pointer.shape, whole, whole, True, False)
    for k, operand in enumerate(operands):
        if k != output and isinstance(operand, Pointer) and (nest.is_used[k] or k >= nest.inputs):
            in_step = is_once and nest.maps[k] == nest.maps[output]
            yield from check(write, Walk(operand, partial(_place, nest.maps[k])), k < nest.inputs, in_step)
    for pointer in dict.fromkeys(loaded):
        yield from check(write, Walk(pointer), False, False)
