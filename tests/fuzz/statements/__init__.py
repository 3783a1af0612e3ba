"""The statements that programs are made of. Each states its MLIR text and its NumPy meaning side by side."""

from tests.fuzz.statements import (
    calls,
    cf,
    copies,
    generic,
    linalg,
    near_misses,
    parallel,
    reshapes,
    scf,
    tensor,
    vector,
)

__all__ = [
    "calls",
    "cf",
    "copies",
    "generic",
    "linalg",
    "near_misses",
    "parallel",
    "reshapes",
    "scf",
    "tensor",
    "vector",
]
