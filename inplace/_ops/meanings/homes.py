"""Which memrefs show an array, and so must see what is materialized in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from inplace._analysis.checker.symbolic.code import Argument


class Homes:
    """A root is the array that a view is of, through any number of views."""

    def __init__(self) -> None:
        self._buffers: dict[Argument, Argument] = {}  # that each array is sure to lie in
        self._roots: dict[Argument, Argument] = {}
        self._memrefs: Counter[Argument] = Counter()  # how many show some of each root
        self._written: set[Argument] = set()  # the roots that have been materialized in
        self._scopes: list[list[Argument]] = [[]]  # the arrays that each unfinished block has exposed

    def buffer_of(self, array: Argument) -> Argument | None:
        return self._buffers.get(array)

    def is_shown(self, array: Argument) -> bool:
        return self._root(array) in self._memrefs

    def add(self, array: Argument, buffer: Argument) -> None:
        """The array is defined where the buffer is at hand."""
        self._memrefs[array] += 1
        self._buffers[array] = buffer

    def expose(self, array: Argument, buffer: Argument) -> bool:
        """A buffer is taken of the array. May a materialization above reach it, as on a loop's next trip?"""
        self._memrefs[root := self._root(array)] += 1
        if array not in self._buffers:
            self._buffers[array] = buffer
            self._scopes[-1].append(array)
        return root in self._written

    def add_view(self, view: Argument, array: Argument, buffer: Argument | None) -> None:
        self._roots[view] = self._root(array)
        if buffer is not None:
            self._buffers[view] = buffer

    def write(self, array: Argument) -> bool:
        """Note a materialization. May it reach a memref besides the array's buffer?"""
        self._written.add(root := self._root(array))
        return self._memrefs[root] > (array in self._buffers)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Of a block. The code after it can name none of its buffers, though it may have been passed them."""
        self._scopes.append([])
        try:
            yield
        finally:
            for array in self._scopes.pop():
                del self._buffers[array]

    def _root(self, array: Argument) -> Argument:
        return self._roots.get(array, array)
