"""What each op on memrefs does to them. They need no bufferizing."""

from __future__ import annotations

from inplace._mlir import ir
from inplace._ops.registry import Purity, Role, Traits, describe

_LOAD = Traits(Role.ACCESS, Purity.MAY_TRAP)


def _dma_targets(handle: ir.Operation) -> list[int]:
    """The destination and the tag: every memref but the source."""
    return list(range(1, len(handle.operands)))


describe(Traits(Role.ALLOCATE, Purity.MAY_TRAP), "memref.alloc")
describe(Traits(Role.RESERVE, Purity.MAY_TRAP), "memref.alloca")
describe(Traits(Role.REALLOCATE, Purity.MAY_TRAP), "memref.realloc")
describe(Traits(Role.FREE, Purity.MAY_TRAP), "memref.dealloc")
describe(Traits(Role.GLOBAL, Purity.PURE), "memref.get_global")
describe(Traits(Role.MENTION, Purity.PURE), "memref.global", "memref.rank", "memref.prefetch")
describe(Traits(Role.MENTION, Purity.MAY_TRAP), "memref.dim")
describe(Traits(Role.ADDRESS, Purity.PURE), "memref.extract_aligned_pointer_as_index")
describe(
    Traits(Role.VIEW, Purity.PURE),
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.distinct_objects",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.reinterpret_cast",
    "memref.subview",
    "memref.transpose",
)
describe(Traits(Role.VIEW, Purity.MAY_TRAP), "memref.reshape")  # it reads its second memref, the shape
describe(Traits(Role.CARVE, Purity.PURE), "memref.view", "memref.memory_space_cast")
describe(_LOAD, "memref.load")
describe(_LOAD._replace(writes=(1,), stores=0), "memref.store")
describe(_LOAD._replace(writes=(1,)), "memref.copy", "memref.atomic_rmw")
describe(_LOAD._replace(writes=(0,)), "memref.generic_atomic_rmw")
describe(_LOAD._replace(writes=_dma_targets, is_async=True), "memref.dma_start")
describe(Traits(Role.WAIT), "memref.dma_wait")
describe(Traits(Role.BRANCH, Purity.PURE), "memref.alloca_scope")
describe(Traits(Role.YIELD, Purity.PURE), "memref.alloca_scope.return", "memref.atomic_yield")
