"""A materialization must reach its destination's buffer, wherever others can see that buffer.

    t = to_tensor m
    w = extract_slice t[...]
    materialize x in w          // m is the home: the to_tensor, the slice and the write must all be in place

A destination that the function made has no home, and a new buffer does as well.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Control, Function, Operand, Storage, Value


class Unreached(NamedTuple):
    """The data of `write` would go to a buffer of its own, because `broken` is out of place."""

    write: Operand
    broken: Operand


class Destinations:
    def __init__(self, function: Function) -> None:
        writes = [operand for operand in function.operands if operand.access.materializes]
        self.homes: dict[Value, Value] = {}  # for each value that may lie in one
        self.ways: dict[Operand, Operand] = {}  # the operands between a write and its home, the write's own first
        self._read_only: set[Value] = set()
        if writes:
            self.homes, self._read_only = find_homes(function)
            for write in sorted(writes, key=_is_result_needed):
                self._trace(write)

    def _trace(self, write: Operand) -> None:
        if write.op.control is Control.CALL and self.homes.get(write.value) in self._read_only:
            return  # the callee is given a copy, which is its argument's buffer
        pending = deque([write])
        while pending:
            operand = pending.popleft()
            is_next = operand is write or not operand.access.materializes
            if is_next and operand not in self.ways and (operand.value in self.homes or operand.value.is_memory):
                self.ways[operand] = write
                pending += operand.value.sources

    def is_bound(self, operand: Operand) -> bool:
        """Does the program itself ask for this write to memory that others see, whatever other threads do?"""
        return self.ways.get(operand) is operand and self.homes[operand.value] not in self._read_only

    def unreached(self, out_of_place: OutOfPlace) -> Iterator[Unreached]:
        for operand, write in self.ways.items():
            if operand in out_of_place and self._loses_data(operand, write):
                yield Unreached(write, operand)

    def _loses_data(self, broken: Operand, write: Operand) -> bool:
        """A copy further back is no loss if the data goes on as a value, and only a caller could look for it."""
        is_direct = broken is write or (broken.value.is_memory and broken.targets == (write.value,))
        if not _is_result_needed(write) or (is_direct and write.op.control is not Control.CALL):
            return True
        home = broken.targets[0] if broken.value.is_memory else self.homes[broken.value]
        is_borrowed = home.op is not None and home not in self._read_only
        return is_borrowed and (broken is write or not broken.access.writes)


def find_homes(function: Function) -> tuple[dict[Value, Value], set[Value]]:
    """The home of each value that may lie in one, and the read-only homes.

    A write to what is read-only gets a new buffer, so the way to such a home ends there.
    """
    loads = [use for value in function.values if value.is_memory for use in value.uses if use.targets]
    borrowed = [use.targets[0] for use in loads if _is_writable_load(use)]
    arguments = [value for value in function.arguments if value.storage is Storage.FRESH]
    read_only = {target for use in loads if not _is_writable_load(use) for target in use.targets}
    read_only.update(value for value in function.values if value.storage is Storage.READ_ONLY)
    homes: dict[Value, Value] = {}
    is_watched = has_exports(function)
    for home in (*borrowed, *arguments, *sorted(read_only, key=lambda value: value.time)):
        pending = [] if home.is_temporary and not is_watched else [home]
        while pending:
            value = pending.pop()
            if value not in homes:
                homes[value] = home
                uses = (use for use in value.uses if not (use.access.writes and home in read_only))
                pending += [target for use in uses for target in use.targets]
    return homes, read_only


def has_exports(function: Function) -> bool:
    """If so, a memref may be there to see what is materialized in a tensor that the function made."""
    return any(operand.access.exports for operand in function.operands)


def _is_writable_load(use: Operand) -> bool:
    return use.value.storage is Storage.BORROWED and use.op.control is not Control.CALL and not use.access.protects


def _is_result_needed(write: Operand) -> bool:
    return any(target.needed for target in write.targets)
