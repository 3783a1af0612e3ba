"""The only package that imports MLIR's Python bindings: parsing, printing, walking, types and building.

Other code uses `ir`, which stands for the bindings that made the module in hand. Nothing may keep a name of `ir`
from import time, since the next module can come from another host's bindings.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from inplace._shared import shared


class _Bindings(threading.local):
    package = "iree.compiler"  # parses text

    def __getattr__(self, name: str) -> Any:
        found = self.__dict__[name] = getattr(import_module(f"{self.package}.ir"), name)
        return found

    def switch_to(self, package: str) -> None:
        if package != self.package:
            self.__dict__.clear()
            self.package = package


_bindings = _Bindings()
if TYPE_CHECKING:
    from iree.compiler import ir as ir
else:
    ir = _bindings


@contextmanager
def bindings_of(module: ir.Module | ir.Operation) -> Iterator[None]:
    """Make `ir` stand for the bindings that made this module or op."""
    before = _bindings.package
    _bindings.switch_to(type(module.operation).__module__.partition("._mlir_libs")[0])
    try:
        yield
    finally:
        _bindings.switch_to(before)


def plain_ops() -> AbstractContextManager[None]:
    """Keep the bindings from importing a dialect's Python classes whenever they hand out one of its ops.

    We use none of them, they are slow to import, and in iree-base-compiler 3.11 some cannot be imported together.
    """
    return shared(_without_dialect_modules, _bindings.package)


@contextmanager
def _without_dialect_modules(package: str) -> Iterator[None]:
    state = import_module(f"{package}._mlir_libs._mlir").globals
    searched, state.dialect_search_modules = state.dialect_search_modules, []
    try:
        yield
    finally:
        state.dialect_search_modules = searched


def indexing_maps(op: ir.Operation) -> ir.ArrayAttr | None:
    """Of a registered linalg op. The extension is used directly, since `dialects.linalg` is slow to import."""
    return import_module(f"{_bindings.package}._mlir_libs._mlirDialectsLinalg").get_indexing_maps(op)
