"""Users' own ops. Each is an effect of what its spec says that it reads, and its results follow from that."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial

from inplace._analysis.checker.symbolic.code import INDEX, Argument, Kind, Sort, Storage, Type
from inplace._mlir import ir
from inplace._ops.meanings.lifter import (
    Lifter,
    Meaning,
    Unsupported,
    element_of,
    is_buffer,
    mixed,
    shape_of,
    type_of,
)
from inplace._ops.meanings.shaped import copy, free
from inplace._ops.specs import Destination, OpSpec, Specs

_TOKEN = Type(Sort.OTHER, "what an op has done")


def meanings(specs: Specs) -> dict[str, Meaning]:
    """For all programs that are compared. Lift the one on tensors first."""
    found: dict[str, Meaning] = {}
    for spec in specs.ops.values():
        found[spec.name] = found[spec.buffer_name or spec.name] = _Described(spec)
    for own in specs.types.values():
        jobs: list[tuple[str | None, Meaning]] = [(own.alloc_op, _new_like), (own.free_op, free), (own.copy_op, copy)]
        found |= {name: job for name, job in jobs if name}
    return found


def _new_like(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return lifter.emit(Kind.NEW, lifter.sizes(lifter.operands(op)[0]), lifter.result_types(op), Storage.HEAP)


class _Described:
    def __init__(self, spec: OpSpec) -> None:
        self._spec = spec
        # On buffers an op has no results that would tell how long a variadic run is. Those on tensors have told.
        self._lengths: dict[Hashable, set[tuple[int, ...]]] = {}

    def __call__(self, lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
        spec, operands, types = self._spec, lifter.operands(op), lifter.result_types(op)
        written = self._destinations(op, operands, types)
        views = {view.result: view.operand % len(operands) for view in spec.views}
        dropped = {given.result for k, given in written.items() if is_buffer(operands[k])}
        results = dict(zip([r for r in range(len(types) + len(dropped)) if r not in dropped], types, strict=False))
        unread = {*views.values(), *(k % len(operands) for k in spec.shape_only)}
        unread |= {k for k, given in written.items() if not given.reads}
        self._keep_apart(lifter, operands, written, unread)
        seen = [x for k, a in enumerate(operands) for x in (_sizes(lifter, a) if k in unread else [lifter.read(a)])]
        (_, attributes, _), (regions, captured) = lifter.key(op, ()), lifter.closure(op)
        done = lifter.value(Kind.EFFECT, seen + captured, _TOKEN, (spec.name, attributes, regions))
        found: dict[int, Sequence[Argument]] = {}
        for k, given in written.items():
            old = None if given.reads or given.overwrites else lifter.read(operands[k])
            array = _array(lifter, done, given.result, type_of(operands[k]), lifter.sizes(operands[k]), old)
            found[given.result] = lifter.put(array, operands[k])
        for result, type_ in results.items():
            if result in views:
                found[result] = [_view(lifter, done, result, type_, operands[views[result]])]
            elif result not in found:
                found[result] = [self._new(lifter, done, result, type_)]
        return [found[result][0] for result in results]

    def _destinations(self, op: ir.Operation, operands: list[Argument], types: list[Type]) -> dict[int, Destination]:
        """By their operands."""
        segments, found = tuple(op.attributes.get("operandSegmentSizes") or ()), dict[int, Destination]()
        shapes = segments, tuple((type_of(operand).element, type_of(operand).shape) for operand in operands)
        for given, length in zip(self._spec.destinations, self._runs(shapes, operands, types), strict=True):
            among = range(len(operands))
            if given.segment is not None:
                among = among[sum(segments[: given.segment]) : sum(segments[: given.segment + 1])]
            first = given.operand if given.operand >= 0 else len(among) + given.operand + 1 - length
            if length and not 0 <= first <= len(among) - length:
                raise Unsupported("does not fit its spec")
            found |= {among[first + k]: given.model_copy(update={"result": given.result + k}) for k in range(length)}
        return found

    def _runs(self, shapes: Hashable, operands: list[Argument], types: list[Type]) -> tuple[int, ...]:
        spec, known = self._spec, self._lengths.setdefault(shapes, set())
        if not any(given.variadic for given in spec.destinations):
            return (1,) * len(spec.destinations)
        if any(map(is_buffer, operands)) and not any(type_.sort is Sort.ARRAY and type_.may_refer for type_ in types):
            if len(known) != 1:
                raise Unsupported("does not show which of its buffers are destinations")
            return next(iter(known))
        named = {*spec.allocates, *(given.result for given in spec.destinations), *(v.result for v in spec.views)}
        tensors = {k for k, type_ in enumerate(types) if type_.sort is Sort.ARRAY and type_.may_refer}
        lengths = []
        for given in spec.destinations:
            lengths.append(int(not given.variadic or given.result in tensors))
            while given.variadic and given.result + lengths[-1] in tensors - named:
                lengths[-1] += 1
        known.add(tuple(lengths))
        return tuple(lengths)

    def _keep_apart(
        self, lifter: Lifter, operands: list[Argument], written: dict[int, Destination], unread: set[int]
    ) -> None:
        elementwise = self._spec.elementwise
        positions = range(len(operands) * elementwise) if isinstance(elementwise, bool) else elementwise
        in_step = {k % len(operands) for k in positions}.difference(written)
        for k in written:
            for j, other in enumerate(operands):
                if j != k and (j in written or j not in unread):
                    lifter.keep_apart(operands[k], other, in_step=j in in_step)

    def _new(self, lifter: Lifter, done: Argument, result: int, type_: Type) -> Argument:
        if type_.sort not in (Sort.ARRAY, Sort.BUFFER):
            return lifter.value(Kind.PURE, [done], type_, result)
        sizes = _stated_sizes(lifter, done, result, type_)
        array = _array(lifter, done, result, type_, sizes, None)
        if type_.sort is Sort.ARRAY:
            return array
        if result not in self._spec.allocates:
            raise Unsupported("gives a buffer of which its spec says nothing")
        lifter.put(array, buffer := lifter.value(Kind.NEW, sizes, type_, Storage.HEAP))
        return buffer


def _sizes(lifter: Lifter, operand: Argument) -> list[Argument]:
    return lifter.sizes(operand) if type_of(operand).sort in (Sort.ARRAY, Sort.BUFFER) else [operand]


def _number(lifter: Lifter, done: Argument, name: Hashable) -> Argument:
    return lifter.integer("maxs", 0, lifter.value(Kind.PURE, [done], INDEX, name))


def _stated_sizes(lifter: Lifter, done: Argument, result: int, type_: Type) -> list[Argument]:
    shape = shape_of(type_)
    return mixed(shape, (_number(lifter, done, ("size", result, dim)) for dim, n in enumerate(shape) if n is None))


def _array(
    lifter: Lifter, done: Argument, result: int, type_: Type, sizes: Sequence[Argument], old: Argument | None
) -> Argument:
    """An op that does not read its destination may still leave an element as it was."""

    def element(index: list[Argument]) -> Argument:
        kept = [] if old is None else [lifter.load(old, index)]
        return lifter.value(Kind.PURE, [done, *index, *kept], element_of(type_), result)

    return lifter.generate(type_, sizes, element)


def _view(lifter: Lifter, done: Argument, result: int, type_: Type, source: Argument) -> Argument:
    """It may show any elements, so two programs agree on it only if they do on all of its source."""
    sizes, number = _stated_sizes(lifter, done, result, type_), partial(_number, lifter, done)
    strides = [number(("stride", result, dim)) for dim in range(len(sizes))]
    return lifter.value(Kind.SPREAD, [source, number(("offset", result)), *sizes, *strides], type_)
