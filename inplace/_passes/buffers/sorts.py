"""What a value of each type can be to a buffer."""

from __future__ import annotations

from enum import Enum, auto

from inplace._mlir import ir
from inplace._mlir.own_types import of_buffer
from inplace._mlir.types import is_memref, is_scalar
from inplace._registry import token_of


class Sort(Enum):
    PLAIN = auto()  # cannot refer to a buffer, unless it is an address
    BUFFER = auto()
    REFERENCE = auto()  # may refer to a buffer, as a tensor or a handle does, but cannot own one
    TOKEN = auto()  # can be waited for
    FUTURE = auto()  # both a reference and a token


REFERRING = (Sort.REFERENCE, Sort.FUTURE)
AWAITABLE = (Sort.TOKEN, Sort.FUTURE)


class Sorts(dict["ir.Type", Sort]):
    def __missing__(self, type_: ir.Type) -> Sort:
        if is_memref(type_) or ((own := of_buffer(type_)) and own.free):
            sort = Sort.BUFFER
        elif is_scalar(type_):
            sort = Sort.PLAIN
        elif token := token_of(type_):
            sort = Sort.FUTURE if token.holds_value else Sort.TOKEN
        else:
            sort = Sort.REFERENCE
        self[type_] = sort
        return sort
