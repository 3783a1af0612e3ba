"""What code may not be moved past.

An op that may trap, or that writes memory which others can reach, stays below any op that may not return.
An access to such memory stays on its side of the ops that may change it, and a write of those that may read it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from inplace._analysis.graph.graphs import components
from inplace._analysis.model.program import Function, Value
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.identity import address
from inplace._mlir.motion import Mover, Position, used_values
from inplace._mlir.types import is_memref
from inplace._mlir.walk import nested_ops
from inplace._passes.homes import AT_HOME
from inplace._passes.optimize.exposure import Exposure, Home, Outside
from inplace._passes.optimize.patterns import is_homecoming
from inplace._passes.read.memory import Memory
from inplace._passes.read.memory_classes import Origin, Tag
from inplace._passes.read.memory_flow import EffectKind
from inplace._passes.read.reader import Reader
from inplace._registry import Purity, Role, hints_of, traits_of

TOP: Position = ()  # before every op
_MAX_ASKED = 64  # ops on memory, for one move; the next is taken to be in the way


class _MemoryOp(NamedTuple):
    position: Position
    handle: ir.Operation
    is_restricted: bool  # the IR says that its memref aliases the home of no other tensor


class Barriers:
    """The ops that it knows never move, so it stays right while `mover` moves the others."""

    def __init__(self, reader: Reader, exposure: Exposure) -> None:
        self._reader, self._exposure = reader, exposure
        self._ops = nested_ops(reader.root)
        self.mover = Mover(self._ops)

    def last_exit(self, op: ir.Operation) -> Position:
        """Of the last op before this one that may not return."""
        index = bisect_left(self._exits, self.mover.position(op))
        return self._exits[index - 1] if index else TOP

    def earliest_write(self, home: Home, op: ir.Operation) -> Position:
        """What `op` writes to this memory can be written at any time after this position, with nobody the wiser."""
        return self._last_access([home], EffectKind.READ, self.last_exit(op), self.mover.position(op))

    def may_hoist(self, op: ir.Operation, limit: ir.Operation) -> bool:
        """May the op go before `limit`, an earlier op of its block?"""
        if not (only_computes(op) or _only_views(op)):
            return False
        written, first = self.written(op), self.mover.position(limit)
        if not self._exposure.pinned.isdisjoint(written):
            return False
        is_risky = any(map(may_trap, nested_ops(op))) or any(value in self._exposure.homes for value in written)
        if is_risky and self.last_exit(op) >= first:
            return False
        return self._is_clear(op, first, self.mover.position(op))

    def may_sink(self, op: ir.Operation, successor: ir.Operation) -> bool:
        """May the op go before a later op of its block? A pinned tensor that was needed longer might be refused."""
        if not only_computes(op) or not self._exposure.pinned.isdisjoint(self._tensors(used_values(op))):
            return False
        return self._is_clear(op, self.mover.position(op), self.mover.position(successor))

    def keeps(self, value: Value, op: ir.Operation, last: ir.Operation) -> bool:
        """Does no op from `op` to `last` change memory outside the function in which the tensor may lie?"""
        home, first = self._exposure.homes.get(value), self.mover.position(op)
        return home is None or self._last_access([home], EffectKind.WRITE, TOP, self.mover.position(last)) < first

    def _tensors(self, handles: Iterable[ir.Value]) -> list[Value]:
        return [value for value in map(self._reader.values.get, handles) if value is not None]

    def written(self, op: ir.Operation) -> list[Value]:
        results = self._tensors(result for inner in nested_ops(op) for result in inner.results)
        return [result for result in results if any(source.access.writes for source in result.sources)]

    # Memory

    def buffers_of(self, memref: ir.Value) -> list[Tag]:
        """Two memrefs that the function derives from one buffer have one of these in common."""
        return [tag for tag in self._memory.tags([memref]) if isinstance(tag, int | str)]

    def _is_clear(self, op: ir.Operation, first: Position, end: Position) -> bool:
        """Does no op in this range conflict with what `op` does to memory outside the function?"""
        if self._passes_a_homecoming(op, first, end):
            return False
        homes = self._exposure.homes
        for least, values in (EffectKind.WRITE, self._tensors(used_values(op))), (EffectKind.READ, self.written(op)):
            shared = [homes[value] for value in values if value in homes]
            if shared and self._last_access(shared, least, first[:-1], end) >= first:
                return False
        return True

    def _passes_a_homecoming(self, op: ir.Operation, first: Position, end: Position) -> bool:
        """The write that leaves a result in its home cannot get a new buffer, so no use of the home may follow it."""
        if AT_HOME in op.attributes:
            others = [use.owner.operation for use in op.operands[1].uses]
        else:
            others = [write for value in used_values(op) for write in self._homecomings.get(value, ())]
        return any(first <= self.mover.position(other) < end for other in others if other != op)

    @cached_property
    def _homecomings(self) -> dict[ir.Value, list[ir.Operation]]:
        found = defaultdict(list)
        for function in self._reader.program.functions:
            for use in (use for argument in function.arguments if function.homes for use in argument.uses):
                if is_homecoming(use):
                    found[use.value.handle].append(use.op.handle)
        return found

    def _last_access(self, homes: list[Home], least: EffectKind, first: Position, end: Position) -> Position:
        """Of the last op in the range with an effect of at least this kind on any of the homes; or else `first`."""
        start, stop = (bisect_left(self._memory_ops, bound, key=attrgetter("position")) for bound in (first, end))
        lists = (ops for home in homes if isinstance(home, str) for ops in self._on_globals[least].get(home, ()))
        last = max((ops[count - 1] for ops in lists if (count := bisect_left(ops, stop))), default=-1)
        others = [home for home in homes if not isinstance(home, str)]
        for index in reversed(range(max(start, last), stop)) if others else ():
            other = self._memory_ops[index]
            if stop - index > _MAX_ASKED or any(self._reaches(other, least, home) for home in others):
                return other.position
        return self._memory_ops[last].position if last >= start else first

    @cached_property
    def _on_globals(self) -> dict[EffectKind, dict[str, list[list[int]]]]:
        """For each global, lists of the indices of the ops that may have at least this effect on it."""
        found: dict[EffectKind, dict[str, list[list[int]]]] = {EffectKind.READ: {}, EffectKind.WRITE: {}}
        for least, by_name in found.items():
            alike: dict[frozenset[Tag], list[int]] = {}
            for index, op in enumerate(self._memory_ops):
                alike.setdefault(self._memory.reached(op.handle, least), []).append(index)
            for name, ops in ((tag, ops) for tags, ops in alike.items() for tag in tags if isinstance(tag, str)):
                by_name.setdefault(name, []).append(ops)
        return found

    def _reaches(self, op: _MemoryOp, least: EffectKind, home: Home) -> bool:
        reached = self._memory.reached(op.handle, least)
        if isinstance(home, Outside):
            return Origin.ARGUMENT in reached if home is Outside.ARGUMENT else bool(reached)
        shared = reached & self._memory.tags([home])
        # `restrict` rules out that two arguments alias, but is not believed of two views of one buffer.
        return any(isinstance(tag, int | str) for tag in shared) if op.is_restricted else bool(shared)

    @cached_property
    def _memory(self) -> Memory:
        """Not the reader's, which may be older than the last edits. Those may also have given ops new parents."""
        return Memory(nested_ops(self._reader.root))

    @cached_property
    def _memory_ops(self) -> list[_MemoryOp]:
        found = []
        for op in self._ops:
            traits = traits_of(op.name)
            if traits.purity is not Purity.PURE and traits.role is not Role.MENTION:
                memrefs = [value for value in operands_of(op) if is_memref(value.type)]
                if memrefs or traits.is_bridge or traits.role in (Role.OPAQUE, Role.CALL):
                    is_restricted = bool(memrefs) and traits.is_bridge and "restrict" in op.attributes
                    found.append(_MemoryOp(self.mover.position(op), op, is_restricted))
        return found

    # Ops that may not return

    @cached_property
    def _exits(self) -> list[Position]:
        returning = self._returning_calls()
        return [self.mover.position(op) for op in self._ops if _may_not_return(op, returning)]

    def _returning_calls(self) -> set[int]:
        """By address, the calls of functions that always return. A recursive one may not."""
        callers, found = self._exposure.callers, set[int]()
        calls: dict[Function, list[Function]] = {f: [c.callee for c in f.calls if c.callee] for f in callers}
        for function in (function for group in components(calls) for function in group):
            if function.body.blocks and not any(_may_not_return(op, found) for op in nested_ops(function.handle)):
                found.update(address(call.handle) for call in callers[function])
        return found


def may_trap(op: ir.Operation) -> bool:
    """Apart from the ops that it holds."""
    rule = hints_of(op.name).may_trap
    return rule(op) if rule else traits_of(op.name).purity is not Purity.PURE


def _may_not_return(op: ir.Operation, returning_calls: set[int]) -> bool:
    traits = traits_of(op.name)
    if traits.purity is not Purity.MAY_NOT_RETURN or traits.role is Role.RETURN or hints_of(op.name).always_returns:
        return False
    return address(op) not in returning_calls


def only_computes(op: ir.Operation) -> bool:
    """Has it no effect but its results?"""
    return len(op.results) > 0 and not any(map(has_effect, nested_ops(op)))


def has_effect(op: ir.Operation) -> bool:
    """Apart from its results, and from the ops that it holds."""
    traits = traits_of(op.name)
    return traits.purity is Purity.MAY_NOT_RETURN or traits.is_bridge or has_memrefs(op)


def has_memrefs(op: ir.Operation) -> bool:
    return any(is_memref(value.type) for value in (*operands_of(op), *op.results))


def _only_views(op: ir.Operation) -> bool:
    """Does it make a view of a memref or ask for its sizes, and touch no element?"""
    traits = traits_of(op.name)
    is_view = traits.role in (Role.VIEW, Role.CARVE, Role.GLOBAL) and traits.purity is Purity.PURE
    asks_size = traits.role is Role.MENTION and traits.purity is not Purity.MAY_NOT_RETURN
    return (is_view or asks_size) and len(op.results) > 0 and not len(op.regions)
