"""In-place analysis and bufferization of MLIR tensor programs."""

from importlib import import_module
from typing import TYPE_CHECKING

from inplace._errors import InplaceError, InplaceWarning
from inplace._version import __version__

# The rest is imported on first use, so that each command pays only for what it needs.
_HOMES = {
    "_api": ("analyze", "bufferize", "finalize"),
    "_report.report": ("Decision", "OperandDecision", "Report"),
    "_options": ("Options",),
    "_pass": ("as_pass",),
    "_result": ("Analysis",),
    "_ops.specs": ("Destination", "OpSpec", "TypeSpec", "View", "register_op", "register_type"),
    "_verify": ("Verification", "verify"),
}

if TYPE_CHECKING:
    from inplace._api import analyze, bufferize, finalize
    from inplace._ops.specs import Destination, OpSpec, TypeSpec, View, register_op, register_type
    from inplace._options import Options
    from inplace._pass import as_pass
    from inplace._report.report import Decision, OperandDecision, Report
    from inplace._result import Analysis
    from inplace._verify import Verification, verify
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"inplace.{home}"), name)
        raise AttributeError(f"module 'inplace' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Analysis",
    "Decision",
    "Destination",
    "InplaceError",
    "InplaceWarning",
    "OpSpec",
    "OperandDecision",
    "Options",
    "Report",
    "TypeSpec",
    "Verification",
    "View",
    "__version__",
    "analyze",
    "as_pass",
    "bufferize",
    "finalize",
    "register_op",
    "register_type",
    "verify",
]
