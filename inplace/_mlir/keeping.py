"""Keep a module for as long as the user holds one of its ops or values.

The bindings erase a module with its Python object, whatever handles are left, and a handle takes neither attributes nor
weak references. So the handles are noted here, and each full collection drops those that nobody else holds.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from typing import Any

from inplace._mlir.live import Live

_kept: dict[int, tuple[Any, Sequence[Any]]] = {}  # by the id of an op: that op, and the modules that it needs


def owners(module: Any, source: Any) -> tuple[Any, ...]:
    """The module that was analyzed, and the user's own if they gave one."""
    return (module, source.given) if isinstance(source, Live) else (module,)


def keeping(handle: Any, modules: Sequence[Any]) -> Any:
    """Gives the op or value back."""
    if handle is not None and modules:
        op = _op_in(handle)
        if all(op is not module for module in modules):
            _kept[id(op)] = op, modules
        if _release not in gc.callbacks:
            gc.callbacks.append(_release)
    return handle


def _op_in(handle: Any) -> Any:
    """A result holds its op, and an argument the op of its block."""
    while not hasattr(handle, "operation"):
        handle = handle.owner
    return handle.operation


def _release(phase: str, collection: dict[str, int]) -> None:
    if phase == "stop" and collection["generation"] == 2:
        for key in list(_kept):
            if sys.getrefcount(_kept[key][0]) == 2:  # the entry and the argument
                del _kept[key]
