"""Memory that belongs to a thread or to a workgroup of a GPU kernel."""

from __future__ import annotations

from inplace._mlir import ir
from inplace._mlir.types import space_name
from inplace._registry import Locality, traits_of


def locality_of(allocation: ir.Operation) -> Locality | None:
    type_ = allocation.result.type
    around = allocation.parent if type_.memory_space is not None else None
    while around is not None:
        if locality := traits_of(around.name).locality:
            return locality(space_name(type_))
        around = around.parent
    return None


def is_in_kernel(op: ir.Operation | None) -> bool:
    """Is it device code, or does it hold nothing else?"""
    while op is not None and not traits_of(op.name).locality:
        op = op.parent
    return op is not None
