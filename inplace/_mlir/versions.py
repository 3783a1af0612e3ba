"""What differs between the versions of MLIR."""

from __future__ import annotations

from inplace._mlir import bindings_of, ir

# What we ask of a host's bindings. Those of LLVM 21 and before lack some of it.
_HOST_API = (
    ("InsertionPoint", "after"),
    ("Operation", "block"),
    ("OpAttributeMap", "get"),
    ("BlockArgument", "set_location"),
)


def can_host(op: ir.Operation) -> bool:
    """Can we work on the op with the bindings that made it? If not, it has to go through text."""
    with bindings_of(op):
        return all(hasattr(getattr(ir, owner), name) for owner, name in _HOST_API)
