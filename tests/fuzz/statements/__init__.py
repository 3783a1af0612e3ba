"""The statements that programs are made of. Each states its MLIR text and its NumPy meaning side by side."""

import importlib
import pkgutil

from tests.fuzz.builder import STATEMENTS

__all__ = ["STATEMENTS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
