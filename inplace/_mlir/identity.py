"""A key for an op that is being edited. The bindings hash an op by its contents, so its hash changes with them."""

from __future__ import annotations

import ctypes

from inplace._mlir import ir

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address(handle: ir.Operation) -> int:
    """Once the op is erased, another may get the same."""
    found: int = _pointer_in(handle._CAPIPtr, f"{ir.__name__}.Operation._CAPIPtr".encode())
    return found
