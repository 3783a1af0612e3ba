"""In-place analysis and bufferization of MLIR tensor programs."""

from inplace._api import analyze, bufferize, finalize
from inplace._errors import InplaceError
from inplace._options import Options
from inplace._specs import Destination, OpSpec, View, register_op
from inplace._version import __version__

__all__ = [
    "Destination",
    "InplaceError",
    "OpSpec",
    "Options",
    "View",
    "__version__",
    "analyze",
    "bufferize",
    "finalize",
    "register_op",
]
