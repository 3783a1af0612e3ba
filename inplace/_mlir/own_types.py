"""Users' tensor-like types. To the rest of the code each is an unranked tensor with one buffer type and no layouts."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from inplace._errors import InplaceError
from inplace._mlir import ir


class OwnType(NamedTuple):
    name: str
    buffer_name: str
    alloc: str | None = None
    free: str | None = None
    copy: str | None = None

    def buffer_type(self, tensor: ir.Type) -> ir.Type:
        return ir.Type.parse(str(tensor).replace(self.name, self.buffer_name, 1))

    def op_to(self, job: str, location: ir.Location) -> str:
        name: str | None = getattr(self, job)
        if name is None:
            raise InplaceError.at(
                location, f"this needs an op to {job} a !{self.buffer_name}; give the type's spec one"
            )
        return name


class _Declared(threading.local):
    types: Sequence[OwnType] = ()


declared = _Declared()


@contextmanager
def declaring(types: Sequence[OwnType]) -> Iterator[None]:
    before, declared.types = declared.types, types
    try:
        yield
    finally:
        declared.types = before


def name_of(type_: ir.Type) -> str:
    """Of a dialect's type: `my.tensor` for `!my.tensor<4>`."""
    return str(type_).removeprefix("!").partition("<")[0]


def of_tensor(type_: ir.Type) -> OwnType | None:
    name = name_of(type_) if declared.types else ""
    return next((own for own in declared.types if own.name == name), None)


def of_buffer(type_: ir.Type) -> OwnType | None:
    name = name_of(type_) if declared.types else ""
    return next((own for own in declared.types if own.buffer_name == name), None)
