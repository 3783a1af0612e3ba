"""What a function's caller and its external callees give it, and see of it.

The original's signatures say what the arguments and results are. The candidate may leave results in homes.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

from inplace._analysis.checker.symbolic.code import Function, Module, Origin, Sort, Step, Type
from inplace._analysis.checker.symbolic.facts import Facts
from inplace._analysis.checker.symbolic.integers import equal
from inplace._analysis.checker.symbolic.outcomes import Budget, Fault, Mark, doubt
from inplace._analysis.checker.symbolic.terms import Term, Value, given, make
from inplace._analysis.checker.values import arrays
from inplace._analysis.checker.values.accesses import Known
from inplace._analysis.checker.values.contracts import Contract, Place, inputs_of
from inplace._analysis.checker.values.machine import Machine, NoReturn
from inplace._analysis.checker.values.memory import (
    Buffer,
    Log,
    Pointer,
    State,
    anything,
    everything,
    link,
    may_share,
    wrong,
)
from inplace._analysis.checker.values.steps import Steps, constant, opaque


class Observed(NamedTuple):
    trace: Value
    results: list[Value]
    homes: dict[int, Term]  # what those of the results hold at the end
    memory: dict[Place, Term]
    facts: Facts  # that the conventions promise
    contract: Contract  # if a log was kept


def _buffer(pointer: Pointer) -> Buffer:
    return pointer.choices[0][1].buffer


def _places(function: Function, model: Function) -> tuple[dict[int, int], dict[int, int]]:
    """For each of the model's results, the argument that it is left in, or else its position among the results."""
    pairs = enumerate(function.parameters)
    homes = {
        p.result: k
        for k, p in pairs
        if p.result is not None
        and function.inputs[k].sort is Sort.BUFFER
        and not (k < len(model.inputs) and model.inputs[k].sort is Sort.BUFFER)
    }
    count = len(model.outputs)
    keeps_homes = len(function.outputs) >= count and not any(
        p.is_added for p in function.parameters[len(model.inputs) :]
    )
    returned = [result for result in range(count) if keeps_homes or result not in homes]
    return homes, {result: k for k, result in enumerate(returned)}


def _are_alike(a: Type, b: Type) -> bool:
    """Only the original's arrays may have become buffers."""
    return (a.element, a.shape) == (b.element, b.shape) and (a.sort is b.sort or b.sort is Sort.ARRAY)


def require_same_signature(function: Function, model: Function) -> None:
    homes, returned = _places(function, model)
    inputs = list(zip(function.inputs, model.inputs, strict=False))
    fits = (
        len(inputs) == len(model.inputs)
        and len(returned) <= len(function.outputs)
        and all(r < len(model.outputs) for r in homes)
    )
    if not (
        fits
        and all(_are_alike(*pair) for pair in inputs)
        and all(_are_alike(function.outputs[k], model.outputs[result]) for result, k in returned.items())
        and all(_are_alike(function.inputs[k], model.outputs[result]) for result, k in homes.items())
    ):
        marks = Mark(function.origin, "this one"), Mark(model.origin, "the original")
        raise Fault("difference" if model.is_public else None, f"@{model.name} has another signature", marks)


class Setting(NamedTuple):
    """What both programs are run with."""

    original: Module
    budget: Budget
    unrolled: int
    owns_results: bool  # those of external functions
    models: Mapping[Function, Function]  # for the functions whose calls are not followed, the original's
    contracts: Mapping[Function, Contract]  # by the original's function


class Boundary:
    def __init__(self, module: Module, steps: Steps, setting: Setting) -> None:
        self._module, self._original, self._steps, self._setting = module, setting.original, steps, setting
        self.machine = Machine(steps, self._call, setting.budget, setting.unrolled, setting.models)
        self._memory: dict[Place, Pointer] = {}  # all that the function is given
        self._foreign: list[Pointer] = []  # what external functions have given, and may still use
        self._seen: list[Place] = []  # that which the original has as memory, and may change
        self._exposed: list[Place] = []  # that which an external function may read and write too

    def keep_log(self) -> None:
        self._steps.log = Log()

    def observe(self, function: Function, model: Function, expected: Sequence[Value] = ()) -> Observed:
        """`expected` has the original's results, whose sizes their homes have."""
        state = State({}, given("start"), Facts())
        self._make_globals(state)
        homes, returned = _places(function, model)
        arguments = [self._argument(state, function, model, k, expected) for k in range(len(function.inputs))]
        self._memory |= {k: argument for k, argument in enumerate(arguments) if isinstance(argument, Pointer)}
        self._let_alias(model, arguments)
        facts, before = Facts(), state.copy()
        for result, k in homes.items():
            facts = facts.given(*map(equal, expected[result].shape, arguments[k].shape))  # type: ignore[union-attr]
        passed = [a.base() if isinstance(a, Pointer) and _buffer(a).is_unranked else a for a in arguments]
        values, state = self.machine.invoke(function, passed, state)
        given_ = [values[returned[k]] if k in returned else arguments[homes[k]] for k in range(len(model.outputs))]
        results = [self._steps.read(state, value, function.origin) for value in given_]
        memory = {place: state.read(self._memory[place]) for place in self._seen}
        left = {result: state.read(arguments[k]) for result, k in homes.items()}
        observed = Observed(state.trace, results, left, memory, facts, Contract())
        return (
            observed
            if self._steps.log is None
            else observed._replace(contract=self._contract(observed, given_, before, state))
        )

    def _contract(self, observed: Observed, results: Sequence[Any], before: State, after: State) -> Contract:
        assert self._steps.log is not None
        places = {_buffer(pointer): place for place, pointer in self._memory.items()}
        written = frozenset(place for b, place in places.items() if after.contents[b] is not before.contents[b])
        changed = [array for place, array in observed.memory.items() if place in written]
        needed = (
            inputs_of([observed.trace, *observed.results, *changed]) if self._steps.reading.is_original else frozenset()
        )
        accessed = {
            places[b] for access in self._steps.log.accesses for b in _buffers_under(access.pointer) if b in places
        }
        under = {k: _buffers_under(result) for k, result in enumerate(results) if isinstance(result, Pointer)}
        homes = [
            (k, j)
            for k in under
            for j, p in self._memory.items()
            if isinstance(j, int) and p.choices == results[k].choices
        ]
        return Contract(
            needed,
            written.union(accessed),
            written,
            frozenset(homes),
            frozenset((k, places[buffer]) for k in under for buffer in under[k] if buffer in places),
            frozenset((j, k) for j, k in combinations(under, 2) if _may_overlap(results[j], results[k])),
            frozenset(
                k
                for k in under
                if any(buffer.is_read_only and not isinstance(places.get(buffer), int) for buffer in under[k])
            ),
        )

    def _make_globals(self, state: State) -> None:
        for name, each in self._module.globals.items():
            if each.type.shape is None or None in each.type.shape:
                continue
            if each.is_constant and each.contents:
                array = constant(each.contents, each.type)
            else:
                array = opaque(given(("global", name)), each.type, each.origin)
            assert isinstance(array, Term)
            model = self._original.globals.get(name)
            pointer = state.new(array, name=name, is_read_only=each.is_constant, is_arena=False)
            self._steps.globals[each] = self._memory[name] = pointer
            if model and not each.is_constant:
                self._seen.append(name)
                self._exposed += [name] * (model.is_public or model.is_written)

    def _argument(self, state: State, function: Function, model: Function, k: int, expected: Sequence[Any]) -> Any:
        type_, parameter = function.inputs[k], function.parameters[k]
        is_unranked = type_.shape is None and k < len(model.inputs) and model.inputs[k].sort is Sort.BUFFER
        type_ = type_._replace(shape=(None,)) if is_unranked else type_
        like = expected[parameter.result].shape if k >= len(model.inputs) and parameter.result is not None else None
        value = opaque(given(("argument", k)), type_, function.origin, like)
        if type_.sort is not Sort.BUFFER:
            return value
        if k >= len(model.inputs):
            return state.new(arrays.filled(like or value.shape, arrays.undefined()), is_arena=parameter.result is None)
        if model.inputs[k].sort is not Sort.BUFFER:
            return state.new(value, name=k, is_read_only=not model.parameters[k].is_written, is_arena=False)
        self._seen.append(k)
        self._exposed += [k] * (not model.parameters[k].is_unaliased)
        return state.new(value, name=k, is_arena=False, is_unranked=is_unranked)

    def _let_alias(self, model: Function, arguments: Sequence[Any]) -> None:
        """The original's memref arguments may overlap each other and its mutable memref globals."""
        assert model.body
        given_ = [k for k, type_ in enumerate(model.inputs) if type_.sort is Sort.BUFFER]
        shared = {
            arguments[k]: model.body.parameters[k] in model.restricted
            for k in given_
            if not model.parameters[k].is_unaliased
        }
        for a, b in permutations(shared, 2):
            _buffer(a).aliases += [b] * (not (shared[a] and shared[b]))
        for name, each in self._original.globals.items():
            if each.type.sort is Sort.BUFFER and name in self._seen:
                pointer = self._memory[name]
                for argument in [argument for argument, is_restricted in shared.items() if not is_restricted]:
                    _buffer(pointer).aliases.append(argument)
                    _buffer(argument).aliases.append(pointer)

    def _call(self, state: State, step: Step, values: list[Any]) -> Sequence[Known]:
        """An effect, which depends on what the callee reads. It keeps no argument."""
        callee, origin, steps = step.data, step.origin, self._steps
        model = self._setting.models.get(callee) or self._original.functions.get(callee.name, callee)
        require_same_signature(callee, model)
        places: dict[Place, Any] = {place: pointer for place, pointer in self._memory.items() if isinstance(place, str)}
        places |= dict(enumerate(values))
        contract = self._setting.contracts.get(model) if callee.body else self._declared(callee, model, places)
        if contract is None:
            raise NoReturn
        seen = [getattr(value, "shape", value) for value in values[: len(model.inputs)]]
        seen += [
            steps.read(state, places[place], origin) for place in sorted(contract.needed, key=str) if place in places
        ]
        buffers = {place: value for place, value in places.items() if isinstance(value, Pointer)}
        for place in sorted(contract.accessed.intersection(buffers), key=str):
            steps.read(state, buffers[place], origin)
        self._require_apart(state, model, contract, buffers, origin)
        state.trace = effect = make("effect", state.trace, ("call", model.name), tuple(seen))
        again = []
        for place in sorted(contract.written.intersection(buffers), key=str):
            pointer, here = buffers[place], Mark(origin, "here")
            left = arrays.named(make("result", effect, ("left", place)), pointer.shape)
            if not _is_memory(model, place):
                left = arrays.filled(
                    pointer.shape, wrong(None, f"@{callee.name} may overwrite what is read later", here)
                )
            steps.write(state, pointer, left, origin)
            again += [(pointer, left)] * (place in self._exposed_names())
        self._change_foreign(state, effect, again, origin)
        return self._results(state, step, model, contract, places, effect)

    def _exposed_names(self) -> list[str]:
        return [place if isinstance(place, str) else f"%{place}" for place in self._exposed]

    def _change_foreign(self, state: State, effect: Term, exposed: list[tuple[Pointer, Term]], origin: Origin) -> None:
        """A call may write what an earlier one has given. That spoils nothing of which it leaves new contents too."""
        foreign = [pointer for pointer in self._foreign if _buffer(pointer) in state.contents]
        why = wrong(None, f"{origin.name} may overwrite what an external function has given", Mark(origin, "here"))
        for pointer in foreign:
            buffer = _buffer(pointer)
            self._steps.spoil(state, {(view, 1): why for view in buffer.overlaps if view.buffer.is_derived})
            self._steps.replace(
                state, pointer, arrays.named(make("result", effect, buffer.foreign), pointer.shape), origin
            )
        for pointer, left in exposed if foreign else ():
            self._steps.replace(state, pointer, left, origin)

    def _new_foreign(self, state: State, name: Term, array: Term, others: Iterable[Pointer]) -> Pointer:
        """It may lie in what the callee was given, in what it can name, and in what was given out before."""
        pointer = state.new(array, is_arena=False, is_exact=False, is_loose=True, foreign=name)
        for other in [*others, *(each for each in self._foreign if _buffer(each) in state.contents)]:
            for buffer in _buffers_under(other):
                link(_buffer(pointer), everything(buffer))
        self._foreign.append(pointer)
        return pointer

    def _declared(self, callee: Function, model: Function, places: dict[Place, Any]) -> Contract:
        """Unless its caller owns them, an external function's results may be constants, or lie in its arguments."""
        exposed = self._exposed_names()
        places |= {name: self._memory[place] for name, place in zip(exposed, self._exposed, strict=True)}
        read = frozenset[Place]([*exposed, *(k for k, parameter in enumerate(model.parameters) if parameter.is_read)])
        written = frozenset[Place](
            [*exposed, *(k for k, parameter in enumerate(callee.parameters) if parameter.is_written)]
        )
        results = range(0 if self._setting.owns_results else len(model.outputs))
        overlaps = frozenset(product(results, range(len(callee.inputs))))
        return Contract(read, read | written, written, overlaps=overlaps, read_only=frozenset(results))

    def _require_apart(
        self, state: State, model: Function, contract: Contract, buffers: dict[Place, Pointer], origin: Origin
    ) -> None:
        """A function on tensors counts on having to itself each buffer that it writes."""
        for one, other in permutations(buffers, 2):
            if (
                one in contract.written
                and other in contract.accessed
                and not (_is_memory(model, one) and _is_memory(model, other))
            ):
                self._steps.trap_overlap(state, buffers[one], buffers[other], origin)

    def _results(
        self, state: State, step: Step, model: Function, contract: Contract, places: dict[Place, Any], effect: Term
    ) -> list[Any]:
        callee, origin = step.data, step.origin
        buffers = {place: value for place, value in places.items() if isinstance(value, Pointer)}
        homes, returned = _places(callee, model)
        homes = {result: k for result, k in sorted(contract.homes) if k in buffers and k in contract.written} | homes
        results: dict[int, Any] = {}
        for result, type_ in enumerate(model.outputs):
            if type_.sort is Sort.BUFFER and callee.body:
                raise doubt(origin, f"the checker cannot tell what the memref that @{callee.name} gives overlaps")
            like = next(
                (
                    getattr(places[k], "shape", None)
                    for each, k in sorted(contract.homes)
                    if each == result and k < len(model.inputs)
                ),
                None,
            )
            results[result] = value = opaque(make("result", effect, result), type_, origin, like)
            if result in homes:
                results[result] = home = buffers[homes[result]]
                self._steps.write(state, home, value, origin)
            elif type_.sort is Sort.BUFFER and not self._setting.owns_results:
                results[result] = self._new_foreign(state, make("result", effect, result), value, buffers.values())
            elif callee.outputs[returned[result]].sort is Sort.BUFFER:
                results[result] = state.new(
                    value,
                    is_read_only=result in contract.read_only,
                    is_exact=False,
                    is_loose=any(result == k for k, _ in contract.overlaps)
                    or any(result in pair for pair in contract.siblings),
                )
        new = {k: pointer for k, pointer in results.items() if isinstance(pointer, Pointer) and k not in homes}
        pairs = [(new[k], buffers[place]) for k, place in contract.overlaps if k in new and place in buffers]
        pairs += [(new[j], results[k]) for pair in contract.siblings for j, k in permutations(pair) if j in new]
        links = [
            (_buffer(a), place) for a, b in pairs for _, view in b.choices for place in (view, *view.buffer.overlaps)
        ]
        for buffer, place in links:
            if place.buffer is not buffer:
                link(buffer, place)
        for a, b in combinations(map(_buffer, new.values()), 2):
            if {view.buffer for view in a.overlaps} & {view.buffer for view in b.overlaps}:
                link(a, everything(b))
        positions = {k: result for result, k in returned.items()}
        return [results[positions[k]] if k in positions else anything() for k in range(len(callee.outputs))]


def _is_memory(model: Function, place: Place) -> bool:
    return isinstance(place, str) or (place < len(model.inputs) and model.inputs[place].sort is Sort.BUFFER)


def _buffers_under(pointer: Pointer) -> set[Buffer]:
    return {place.buffer for _, view in pointer.choices for place in (view, *view.buffer.overlaps)}


def _may_overlap(a: Any, b: Any) -> bool:
    return any(may_share(one.buffer, other.buffer) for _, one in a.choices for _, other in b.choices)
