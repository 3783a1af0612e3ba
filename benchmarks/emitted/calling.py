"""Calls a compiled function as a C program would."""

from __future__ import annotations

import ctypes
import math
import shutil
import time
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.emitted.data import Array, Type, aligned
from benchmarks.emitted.modules import Signature

_PAGE = 4096


class Runtime:
    """The functions and counters of `runtime.c`."""

    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))

    def set_weight(self, name: str, values: Array) -> None:
        ctypes.memmove(ctypes.addressof(ctypes.c_char.in_dll(self._library, name)), values.ctypes.data, values.nbytes)

    def start_afresh(self) -> None:
        self._library.start_afresh()

    def return_pages(self) -> None:
        self._library.return_pages()

    def count(self, name: str) -> int:
        return ctypes.c_size_t.in_dll(self._library, name).value


class Function:
    def __init__(self, library: Path, signature: Signature, inputs: Sequence[Array], like: Sequence[Array]) -> None:
        """`like` has an array for each result, which gives the sizes of an out-parameter."""
        self._path = library
        self._library, self._signature, self._inputs = ctypes.CDLL(str(library)), signature, inputs
        outs = sorted(result for result, home in signature.homes.items() if home >= len(inputs))
        self._given = [like[result] for result in outs]
        if signature.has_workspace:
            self._given.append(np.empty(self._workspace_bytes(), np.uint8))
        self.given_bytes = sum(array.nbytes for array in self._given)
        self._count = max(len(like), len(signature.returned))

    def reloaded(self) -> Function:
        """The same code at another address."""
        other = copy(self)
        with TemporaryDirectory(dir=self._path.parent) as folder:
            other._library = ctypes.CDLL(str(shutil.copy(self._path, folder)))
        return other

    def run(self, memory: Memory) -> tuple[float, list[Array]]:
        """The thread's CPU seconds, and the results, which last until the next run."""
        signature = self._signature
        arrays = memory.place([*self._inputs, *self._given])
        for array, values in zip(arrays, self._inputs, strict=False):
            array[...] = values
        is_scalar = [type.dims is None for type in signature.inputs] + [False] * len(self._given)
        arguments = [_scalar(a) if scalar else _descriptor(a) for a, scalar in zip(arrays, is_scalar, strict=True)]
        function = self._library[f"_mlir_ciface_{signature.name}"]
        layout = np.dtype([("", _c_type(type)) for type in signature.returned], align=True)
        record = np.zeros(1, layout)
        is_by_value = [type.dims for type in signature.returned] == [None]
        if is_by_value:
            function.restype = np.ctypeslib.as_ctypes_type(layout[0])
        elif signature.returned:
            arguments.insert(0, ctypes.c_void_p(record.ctypes.data))
        start = time.thread_time_ns()
        value = function(*arguments)
        seconds = (time.thread_time_ns() - start) / 1e9
        returned = list(map(_array, signature.returned, [value] if is_by_value else record[0]))
        if len(returned) < self._count:
            rest = iter(returned)
            returned = [arrays[signature.homes[k]] if k in signature.homes else next(rest) for k in range(self._count)]
        return seconds, returned

    def _workspace_bytes(self) -> int:
        function = self._library[f"{self._signature.name}_workspace_bytes"]
        function.restype = ctypes.c_int64
        pairs = zip(self._signature.inputs, self._inputs, strict=True)
        sizes = [array.shape[k] for type, array in pairs for k, dim in enumerate(type.dims or ()) if dim is None]
        return int(function(*map(ctypes.c_int64, sizes)))


class Memory:
    """The caller's buffers, at new places in each run: a fixed place would favour one side's cache sets by luck."""

    def __init__(self) -> None:
        self._random, self._block = np.random.default_rng(0), aligned((0,), np.dtype(np.uint8))

    def place(self, likes: Sequence[Array]) -> list[Array]:
        room = [math.ceil(like.nbytes / _PAGE + 1) * _PAGE for like in likes]
        if len(self._block) < sum(room):
            self._block = aligned((sum(room),), np.dtype(np.uint8))
        starts = np.cumsum([0, *room])[:-1] + 64 * self._random.integers(0, _PAGE // 64, len(room))
        return [np.ndarray(like.shape, like.dtype, self._block, at) for like, at in zip(likes, starts, strict=True)]


def _scalar(array: Array) -> Any:
    return np.ctypeslib.as_ctypes_type(array.dtype)(array.item())


def _descriptor(array: Array) -> ctypes.Array[ctypes.c_int64]:
    words = [array.ctypes.data, array.ctypes.data, 0, *array.shape, *(step // array.itemsize for step in array.strides)]
    return (ctypes.c_int64 * len(words))(*words)


def _c_type(type: Type) -> np.dtype[Any]:
    return type.dtype if type.dims is None else np.dtype((np.int64, 3 + 2 * len(type.dims)))


def _array(type: Type, returned: Any) -> Array:
    if type.dims is None:
        return np.array(returned, type.dtype)
    _, address, offset, *rest = map(int, returned)
    size, rank = type.dtype.itemsize, len(type.dims)
    first = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address + offset * size)).view(type.dtype)
    return np.lib.stride_tricks.as_strided(first, rest[:rank], [stride * size for stride in rest[rank:]])
