"""Memory that tensors share with memrefs and globals, as hidden values of the model.

    t = to_tensor m             // a view of the hidden value for m
    memref.store v, n[i]        // a hidden write to that value, if n may alias m
    tensor.extract t[j]         // so t is copied, unless this read comes first

With that, the engine and the checker need no rule of their own for memrefs.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from inplace._analysis.graph.numbering import number
from inplace._analysis.model.program import Access, Control, Function, Op, Pin, Storage, Value, use, viewed_root
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.types import is_memref, is_tensor
from inplace._passes.read.memory import Memory
from inplace._passes.read.memory_classes import Origin, Result, Tag, reach
from inplace._passes.read.memory_flow import EffectKind
from inplace._registry import Role, traits_of

STORE = Access(writes=True, pin=Pin.ALWAYS)
_FREE = STORE._replace(frees=True)
_FEW_TAGS = 8
_FOREVER = float("inf")
_time = attrgetter("time")
_Bucket = tuple[Access, Tag, bool]  # what is done, to what, and whether `restrict` rules it out


@dataclass(eq=False)
class _State:
    value: Value
    tags: set[Tag]
    is_restrict: bool = True


@dataclass
class _Shared:
    """Of one function."""

    states: dict[Hashable, _State] = field(default_factory=dict)
    restricted: set[Op] = field(default_factory=set)


def shares_memory(handles: list[ir.Operation], names: list[str]) -> bool:
    """Can a tensor of this module lie in the memory of a memref or a global? In most, none can."""
    traits = {name: traits_of(name) for name in set(names)}
    if any(found.is_bridge for found in traits.values()):
        return True
    calling = {name for name, found in traits.items() if found.role is Role.CALL}
    calls = [handle for handle, name in zip(handles, names, strict=True) if name in calling] if calling else []
    passed = {operand.type for call in calls for operand in operands_of(call)}
    return any(map(is_memref, passed)) and any(map(_may_view_operand, calls))


def _may_view_operand(call: ir.Operation) -> bool:
    return any(is_memref(value.type) for value in operands_of(call)) and any(map(is_tensor, call.results.types))


class SharedMemory:
    def __init__(self, memory: Memory, heeds_conditions: bool) -> None:
        self._memory, self._heeds_conditions = memory, heeds_conditions
        self._functions: dict[Function, _Shared] = defaultdict(_Shared)

    def matters(self, handle: ir.Operation) -> bool:
        """Must this op be in the model, though it touches no tensor?"""
        return traits_of(handle.name).role is Role.RETURN or bool(self._written(handle))

    def state(self, function: Function, op: Op, key: Hashable, tags: set[Tag], like: Value) -> Value:
        """The hidden value for memory with these tags. Equal keys stand for the very same elements."""
        shared = self._functions[function]
        if key not in shared.states:
            is_static = Origin.CONSTANT in tags or all(isinstance(tag, str) for tag in tags)
            entry, storage = function.body.blocks[0], Storage.STATE if is_static else Storage.BORROWED
            entry.arguments.append(Value(like.shape, like.size, entry, None, -1, storage, None, like.type))
            shared.states[key] = _State(entry.arguments[-1], tags)
        if "restrict" in op.handle.attributes:
            shared.restricted.add(op)
        elif op.results:
            shared.states[key].is_restrict = False
        return shared.states[key].value

    def add_writes(self) -> None:
        for function, shared in self._functions.items():
            if viewed := [state for state in shared.states.values() if any(use.targets for use in state.value.uses)]:
                number(function)
                buckets = self._buckets(function, shared, set().union(*(state.tags for state in viewed)))
                for state in viewed:
                    if found := _writers(state, buckets):
                        function.writers[state.value] = found
                        _add_writes(state, found, self._heeds_conditions)

    def _written(self, handle: ir.Operation) -> frozenset[Tag]:
        if traits_of(handle.name).role is Role.WAIT and not len(handle.operands) and not len(handle.results):
            return self._memory.changed_in(handle)  # at a barrier, by the other threads
        return self._memory.reached(handle, EffectKind.WRITE)

    def _buckets(self, function: Function, shared: _Shared, wanted: set[Tag]) -> dict[_Bucket, list[list[Op]]]:
        """Lists of the ops that may write or free memory with each tag, each in order."""
        exported: dict[Value, set[Tag]] = defaultdict(set)
        for operand in function.operands:
            if operand.access.exports:
                exported[viewed_root(operand.value)] |= reach(self._memory.tags(operand.op.handle.results))
        after_return = (wanted & self._memory.changed_later) | {tag for tag in wanted if isinstance(tag, Result)}
        # Ops that reach the same many tags, as external calls do, share one list.
        groups: dict[tuple[Access, Collection[Tag], bool], list[Op]] = defaultdict(list)
        for op in function.ops:
            tags = self._written(op.handle)
            if traits_of(op.name).role is Role.RETURN:
                tags |= after_return
            for operand in op.operands if exported else ():
                if operand.access.materializes or operand.access.frees:
                    tags = tags | exported.get(viewed_root(operand.value), set())
            if tags:
                for access, hit in ((STORE, tags), (_FREE, self._memory.reached(op.handle, EffectKind.FREE))):
                    for part in [hit] if len(hit) > _FEW_TAGS else zip(hit & wanted):
                        groups[access, part, access is STORE and op in shared.restricted].append(op)
        buckets: dict[_Bucket, list[list[Op]]] = defaultdict(list)
        for (access, group, is_restricted), ops in groups.items():
            for tag in wanted.intersection(group) if len(group) < len(wanted) else filter(group.__contains__, wanted):
                buckets[access, tag, is_restricted and isinstance(tag, Origin)].append(ops)
        return buckets


def _writers(state: _State, buckets: dict[_Bucket, list[list[Op]]]) -> list[tuple[Access, list[Op]]]:
    kinds = ((_FREE, False), (STORE, False), *(() if state.is_restrict else [(STORE, True)]))
    return [
        (access, ops) for access, flag in kinds for tag in state.tags for ops in buckets.get((access, tag, flag), ())
    ]


def _add_writes(state: _State, found: list[tuple[Access, list[Op]]], heeds_conditions: bool) -> None:
    events = _events(state.value)
    writes = {use.op: use.access for use in state.value.uses if use.access.writes}
    stores = set(writes)
    for access, ops in found:
        for op in _representatives(ops, events, heeds_conditions):
            writes.setdefault(op, access)
    for op in sorted(writes.keys() - stores, key=_time):
        use(op, -1, state.value, writes[op])


def _events(state: Value) -> list[float]:
    """The times at which tensors that may lie in the memory are defined or used, or a loop around one turns."""
    times: set[float] = set()
    seen, pending = {state}, [state]
    while pending:
        value = pending.pop()
        for operand in value.uses:
            op = operand.op
            is_call = op.control is Control.CALL and operand.index >= 0  # its targets are not known yet
            fresh = [target for target in (op.results if is_call else operand.targets) if target not in seen]
            seen.update(fresh)
            pending += fresh
            times.update((op.time, op.end), (target.time for target in fresh))
            times.update(time for loop in op.block.loops for time in (loop.start, loop.end))
            if is_call or operand.access.escapes:
                times.add(_FOREVER)
    return sorted(times)


def _representatives(ops: list[Op], events: list[float], heeds_conditions: bool) -> Iterator[Op]:
    """Between two events, a write does all the harm that the later ones of its block could. That keeps them few.

    One in a region stands for those after the region too, unless a proof might find that the region does not run.
    """
    position = bisect_left(ops, events[0], key=_time)
    while position < len(ops) and ops[position].time <= events[-1]:
        op = ops[position]
        yield op
        position += 1
        gap = bisect_left(events, op.time)
        if events[gap] > op.time:
            outer = None if heeds_conditions else op.block.region.op
            while outer and events[gap - 1] < outer.time and outer.end < events[gap]:
                op, outer = outer, outer.block.region.op
            position = bisect_right(ops, min(events[gap] - 1, op.block.end), position, key=_time)
