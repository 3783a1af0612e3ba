"""A key for an op that is being edited. The bindings hash an op by its contents, so its hash changes with them."""

from __future__ import annotations

import ctypes
from functools import cache

from inplace._mlir import ir

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address(handle: ir.Operation) -> int:
    """Once the op is erased, another may get the same."""
    found: int = _pointer_in(handle._CAPIPtr, _capsule_name(ir.__name__))
    return found


@cache
def _capsule_name(module: str) -> bytes:
    return f"{module}.Operation._CAPIPtr".encode()
