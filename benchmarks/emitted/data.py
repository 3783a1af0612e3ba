"""Seeded inputs, and weights in place of those that an export left out."""

from __future__ import annotations

import hashlib
import math
import re
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]

_DTYPES = {"i1": "?", "i8": "i1", "ui8": "u1", "i16": "i2", "i32": "i4", "i64": "i8", "index": "i8"}
_DTYPES |= {"f16": "f2", "f32": "f4", "f64": "f8"}
_WEIGHT = re.compile(r'memref\.global "private" constant (@\w+) : (memref<\S*>) = dense_resource<"?([^">]*)"?>.*')
_ALIGNMENT = 64


class Type(NamedTuple):
    dims: tuple[int | None, ...] | None  # a scalar has none
    dtype: np.dtype[Any]

    @classmethod
    def parse(cls, text: str) -> Type:
        shaped = re.match(r"(?:tensor|memref)<((?:[\d?]+x)*)([^,>]*)", text)
        element = shaped[2] if shaped else text
        if element not in _DTYPES:
            raise ValueError(f"cannot pass a value of type {text}")
        dims = tuple(None if dim == "?" else int(dim) for dim in shaped[1].split("x")[:-1]) if shaped else None
        return cls(dims, np.dtype(_DTYPES[element]))

    def shape(self, dynamic_size: int = 0) -> tuple[int, ...]:
        return tuple(dynamic_size if dim is None else dim for dim in self.dims or ())


def aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape) * dtype.itemsize
    block = np.zeros(size + _ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)


def seeded(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Values that keep a deep network finite: indices of 0 or 1, positive variances, and dominant diagonals."""
    random = np.random.default_rng(list(name.encode()))
    if dtype.kind != "f":
        return np.asarray(random.integers(0, 2, shape), dtype)
    if len(shape) < 2:
        return np.asarray(random.uniform(0.5, 1, shape), dtype)
    values = random.uniform(0, 1, shape) / max(math.prod(shape[1:]), 1)
    return np.asarray(values + np.eye(shape[0]) if shape == (shape[0],) * 2 else values, dtype)


def with_external_weights(buffers: str) -> tuple[str, dict[str, Type]]:
    """Makes each elided weight a declaration, whose name follows from the weight and so is the same on both sides."""
    resources, names, weights = buffers.partition("{-#")[2], {}, {}

    def declare(weight: re.Match[str]) -> str:
        symbol, type, key = weight.groups()
        if re.search(rf'[\s"]{re.escape(key)}"?: "0x', resources):
            return weight[0]
        name = f"weight_{hashlib.sha1(f'{key}{type}'.encode()).hexdigest()[:12]}"
        names[symbol], weights[name] = f"@{name}", Type.parse(type)
        return f"memref.global constant {symbol} : {type} {{alignment = {_ALIGNMENT}}}"

    declared = _WEIGHT.sub(declare, buffers)
    return re.sub(r"@\w+", lambda symbol: names.get(symbol[0], symbol[0]), declared), weights
