"""May-alias classes of memrefs, and of the other values that can refer to memory, such as tokens and pointers.

A view is in the class of its source, and a merge in that of all that flows to it. Two classes can still share
memory that came from outside the function, which their tags say.
"""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from inplace._analysis.graph.unionfind import UnionFind
from inplace._mlir import ir


class Origin(Enum):
    ARGUMENT = auto()  # a memref argument, which may alias the others and any mutable global
    GLOBAL = auto()  # a mutable memref global
    CONSTANT = auto()  # nothing may write it
    UNKNOWN = auto()  # loaded from memory, or given by code that we cannot see
    EXPOSED = auto()  # its address is stored, taken or given to code that we cannot see, so it can come back as UNKNOWN
    HANDLE = auto()  # no memref, but it may hold an address
    VIEWED = auto()  # a tensor may live in it
    OUTSIDE = auto()  # not a class's: all that an external function can get at

    __hash__ = object.__hash__  # an enum's own is written in Python, and these are in every set of tags


@dataclass(frozen=True)
class Argument:
    position: int


@dataclass(frozen=True)
class Result:
    position: int


Tag: TypeAlias = Origin | Argument | Result | str | int  # a str is a global's name, and an int is the class itself

_MAY_SHARE = {
    Origin.ARGUMENT: (Origin.ARGUMENT, Origin.GLOBAL, Origin.UNKNOWN),
    Origin.GLOBAL: (Origin.ARGUMENT, Origin.UNKNOWN),
    Origin.UNKNOWN: (Origin.ARGUMENT, Origin.GLOBAL, Origin.UNKNOWN, Origin.EXPOSED),
    Origin.EXPOSED: (Origin.UNKNOWN,),
    # Another function may have taken the address of an argument or a global.
    Origin.HANDLE: (Origin.EXPOSED, Origin.ARGUMENT, Origin.GLOBAL, Origin.UNKNOWN),
    Origin.OUTSIDE: (Origin.UNKNOWN, Origin.EXPOSED, Origin.ARGUMENT),
}


def reach(tags: Iterable[Tag]) -> set[Tag]:
    """An access to memory with these tags may hit any memory that has one of the tags returned."""
    found: set[Tag] = set()
    for tag in tags:
        if isinstance(tag, Origin):
            found.update(_MAY_SHARE.get(tag, ()))
        elif not isinstance(tag, Argument | Result):
            found.add(tag)
    return found


class MemoryClasses:
    def __init__(self) -> None:
        self._numbers: dict[ir.Value, int] = {}
        self._sets: UnionFind[int] = UnionFind()
        self._tags: dict[int, set[Tag]] = {}

    def number(self, value: ir.Value) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def _find(self, value: ir.Value) -> int:
        return self._sets.find(self.number(value))

    def tags(self, values: Iterable[ir.Value]) -> set[Tag]:
        found: set[Tag] = set()
        for leader in map(self._find, values):
            found.update(self._tags.get(leader, ()), [leader])
        return found

    def add(self, value: ir.Value, tags: Set[Tag]) -> None:
        self._tags.setdefault(self._find(value), set()).update(tags)

    def unite(self, values: Iterable[ir.Value]) -> None:
        leaders = sorted(set(map(self._find, values)), key=lambda leader: -len(self._tags.get(leader, ())))
        for other in leaders[1:]:
            self._sets.attach(leaders[0], other)
            if other in self._tags:
                self._tags[leaders[0]] |= self._tags.pop(other)
