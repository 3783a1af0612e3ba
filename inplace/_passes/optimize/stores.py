"""Work in the memory that a tensor is stored to, which is a memref or a global.

old = global_load g                    old = global_load g, writable
new = update(old)             =>       new = update(old)             in place
global_store g = new                   global_store g = new          copies nothing

The store overwrites all of that memory, so it may be written early if nothing can look in between, or stop the
program. The engine knows the tensors that were loaded from the same memref or global, but not those in other views
of its buffer.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from inplace._analysis.model.program import Control, Function, Op, Storage, Value
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.motion import Position
from inplace._mlir.types import is_memref
from inplace._passes.optimize.barriers import TOP
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.exposure import downstream, targets_of
from inplace._passes.optimize.patterns import may_write
from inplace._passes.read.memory_classes import Tag
from inplace._registry import hints_of, traits_of

_NOTE = "write back: the memory that it is loaded from is updated where it lies"
_MAX_VALUES = 256  # that may live in the memory of one load


class Store(NamedTuple):
    op: Op
    load: Op | None  # the last before it in its block, of the same memory
    floor: Position  # the memory may be written from here on
    is_alone: bool  # no other view of its buffer meets a tensor


class _Buffer(NamedTuple):
    """How the views of one buffer meet tensors, in one function."""

    views: set[ir.Value]
    uses: list[Op]  # of the tensors that may live in it, in order
    holds_tensor: bool  # it may be a tensor's own buffer


class Stores:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._loads, self._buffers = cache(_loads), cache(self._find_buffers)
        self._may_be_freed = cache(self._is_pinned)
        self._stays_on_tensors = editor.options.emit == "tensor" or editor.options.test_analysis_only

    def find(self, op: Op) -> Store | None:
        """None if the op is no store, or if its memory must be left alone until it runs."""
        memory = hints_of(op.name).stores_to
        if memory is None or op.results or not op.operands:
            return None
        state, home = op.operands[1].value, memory(op.handle)
        loads = self._loads(state)
        before = bisect_left(loads, op.time, key=attrgetter("time"))
        load = loads[before - 1] if before and loads[before - 1].block is op.block else None
        if self._may_be_freed(state) or not (isinstance(home, str) or _is_exclusive(op, load, home)):
            return None
        barriers = self._editor.barriers
        floor = max(barriers.earliest_write(home, op.handle), barriers.mover.position(load.handle) if load else TOP)
        store = Store(op, load, floor, is_alone=True)
        return store if isinstance(home, str) else self._beside_other_views(store, home)

    def open(self, store: Store) -> ir.Value:
        """A tensor that may be written in the store's memory, where the builder is."""
        editor, op, load = self._editor, store.op, store.load
        if load is not None and is_writable(load):
            return load.results[0].handle
        if "restrict" in op.handle.attributes and self._stays_on_tensors:
            # It still tells the engine that other tensors lie elsewhere. But with the new tensor it is no longer
            # true to the letter, so it must not stay in tensor IR that is given back.
            del op.handle.attributes["restrict"]
        opens = hints_of(op.name).opens
        assert opens is not None
        return opens(editor.build, op.handle)

    def may_open(self, store: Store) -> bool:
        """Tensor IR that is given back must not have two `restrict` tensors in one memref."""
        load = store.load
        is_first = store.is_alone and not self._loads(store.op.operands[1].value)
        is_seen = self._stays_on_tensors and len(store.op.handle.operands) > 1
        return is_first or not is_seen or (load is not None and is_writable(load))

    def _is_pinned(self, state: Value) -> bool:
        return any(load.results[0] in self._editor.exposure.pinned for load in self._loads(state))

    def _beside_other_views(self, store: Store, memref: ir.Value) -> Store | None:
        editor, op = self._editor, store.op
        buffers = self._buffers(editor.reader.functions[op.block.region])
        mine = [buffers[tag] for tag in editor.barriers.buffers_of(memref)]
        if any(buffer.holds_tensor for buffer in mine):
            return None
        for buffer in (buffer for buffer in mine if len(buffer.views) > 1):
            before = bisect_left(buffer.uses, op.time, key=attrgetter("time"))
            last = editor.barriers.mover.position(buffer.uses[before - 1].handle) if before else TOP
            store = store._replace(floor=max(store.floor, last), is_alone=False)
        return store

    def _find_buffers(self, function: Function) -> dict[Tag, _Buffer]:
        meetings: dict[Tag, list[tuple[Op, ir.Value]]] = defaultdict(list)
        for op in function.ops:
            may_meet = traits_of(op.name).is_bridge or op.control is Control.CALL or op.model.stays_on_tensors
            for value in (*operands_of(op.handle), *op.handle.results) if may_meet and op.operands else ():
                for tag in self._editor.barriers.buffers_of(value) if is_memref(value.type) else ():
                    meetings[tag].append((op, value))
        return {tag: _buffer(found) for tag, found in meetings.items()}


def write_back(editor: Editor) -> None:
    """Let a load be written through, if all that is written will be overwritten by a store anyway."""
    stores, seen = Stores(editor), set[Op]()
    for op in editor.ops():
        store = stores.find(op)
        if store and store.is_alone and (load := store.load) and load not in seen and not is_writable(load):
            seen.add(load)
            unlock = hints_of(load.name).unlocks
            if unlock and _is_updated_in_time(editor, store, load.results[0]) and unlock(load.handle):
                editor.is_stale = True
                editor.note(op.handle, _NOTE)


def is_writable(load: Op) -> bool:
    (view,) = load.operands[:1]
    return view.value.storage is Storage.BORROWED and not view.access.protects


def _loads(state: Value) -> list[Op]:
    return sorted((use.op for use in state.uses if use.targets), key=attrgetter("time"))


def _is_exclusive(store: Op, load: Op | None, memref: ir.Value) -> bool:
    """Does the IR say that no other tensor, such as an argument, lies in a memref that holds just the value?"""
    is_restricted = any("restrict" in op.handle.attributes for op in (store, load) if op)
    return is_restricted and memref.type.has_rank and memref.type.shape == store.operands[0].value.type.mlir.shape


def _buffer(meetings: list[tuple[Op, ir.Value]]) -> _Buffer:
    """Only a load and a store say which elements their tensor has."""
    views = {memref for _, memref in meetings}
    holds_tensor = any(any(result == memref for result in op.handle.results) for op, memref in meetings)
    holds_tensor |= any(op.results and not traits_of(op.name).is_bridge for op, _ in meetings)
    tensors = downstream(result for op, _ in meetings for result in op.results) if len(views) > 1 else ()
    uses = sorted((use.op for tensor in tensors for use in tensor.uses), key=attrgetter("time"))
    return _Buffer(views, uses, holds_tensor)


def _is_updated_in_time(editor: Editor, store: Store, loaded: Value) -> bool:
    """Is the stored value an update of the loaded one, and is nothing written in that memory too early or too late?"""
    position, exposure = editor.barriers.mover.position, editor.exposure
    found, pending, is_written = {loaded}, [loaded], False
    while pending:
        value = pending.pop()
        if len(found) > _MAX_VALUES or value in exposure.pinned or value in exposure.escaping:
            return False
        for use in filter(may_write, value.uses):
            if use.op.model.stays_on_tensors or not store.floor < position(use.op.handle) < position(store.op.handle):
                return False
            is_written = True
        pending += (fresh := [target for target in dict.fromkeys(targets_of(set(), value)) if target not in found])
        found.update(fresh)
    return is_written and store.op.operands[0].value in found
