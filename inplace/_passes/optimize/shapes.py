"""Which tensors are sure to have the same sizes, so that one's buffer fits the other."""

from __future__ import annotations

from collections.abc import Hashable

from inplace._analysis.model.index import Index, changes_at
from inplace._analysis.model.program import Control, Function, Value


class Shapes:
    def __init__(self, function: Function) -> None:
        self._same: dict[Index, Index] = {}  # a size that a loop passes on unchanged, and the size it started as
        for value in function.values:
            if value.shape and not value.type.is_static and value.sources:
                if value.op is None:
                    self._carry(value)
                elif value.tied_argument is not None and value.tied_argument.shape:
                    kept = zip(value.shape, value.tied_argument.shape, strict=True)
                    self._same.update((size, self._same[inner]) for size, inner in kept if inner in self._same)

    def key(self, value: Value) -> Hashable:
        return value if value.shape is None else (value.type, *map(self._resolve, value.shape))

    def is_fixed(self, value: Value, time: int) -> bool:
        """Are its sizes the same in all code from `time` on?"""
        return value.shape is not None and all(changes_at(self._resolve(size)) < time for size in value.shape)

    def _resolve(self, size: Index) -> Index:
        return self._same.get(size, size)

    def _carry(self, argument: Value) -> None:
        init = next((source.value for source in argument.sources if source.op.control is Control.LOOP), None)
        if init is None or init.shape is None or argument.shape is None:
            return
        for dim, (size, first) in enumerate(zip(argument.shape, map(self._resolve, init.shape), strict=True)):
            passed = (source.value.shape and self._resolve(source.value.shape[dim]) for source in argument.sources)
            if not isinstance(size, int) and all(later in (size, first) for later in passed):
                self._same[size] = first
