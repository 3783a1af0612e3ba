"""What each op on memrefs does to them. They need no bufferizing."""

from __future__ import annotations

from collections.abc import Hashable

from inplace._mlir import ir
from inplace._mlir.builder import Builder, constant_of, operands_of
from inplace._mlir.types import Layout, is_memref
from inplace._registry import Job, Maker, Purity, Role, Traits, add_maker, describe

_LOAD = Traits(Role.ACCESS, Purity.MAY_TRAP)


def _dma_targets(handle: ir.Operation) -> list[int]:
    """The destination and the tag: every memref but the source."""
    return list(range(1, len(handle.operands)))


def _dma_tag(handle: ir.Operation) -> list[Hashable]:
    """The last memref and its indices, or its affine map and the operands of that."""
    operands = operands_of(handle)
    position = max(position for position, operand in enumerate(operands) if is_memref(operand.type))
    tag, map_ = operands[position], handle.attributes.get("tag_map")
    count = tag.type.rank if map_ is None else map_.value.n_inputs
    indices = operands[position + 1 : position + 1 + count]
    return [tag, str(map_), *(index if (number := constant_of(index)) is None else number for index in indices)]


def _reallocate(build: Builder, handle: ir.Operation) -> list[ir.Value]:
    """It is free to move the buffer. If it always does, its result is sure to be a new one."""
    old, *sizes = operands_of(handle)
    new = build.alloc(handle.result.type, sizes)
    if "alignment" in handle.attributes:
        new.owner.attributes["alignment"] = handle.attributes["alignment"]
    have, want = build.dim(old, 0), sizes[0] if sizes else new.type.shape[0]
    kept = min(have, want) if isinstance(have, int) and isinstance(want, int) else build.arithmetic("minui", have, want)
    layout = Layout(space=new.type.memory_space)
    if not isinstance(kept, int) or kept:
        build.copy(build.box(old, layout, [0], [kept]), build.box(new, layout, [0], [kept]))
    build.dealloc(old)
    return [new]


describe(Traits(Role.ALLOCATE, Purity.MAY_TRAP), "memref.alloc")
describe(Traits(Role.RESERVE, Purity.MAY_TRAP), "memref.alloca")
describe(Traits(Role.REALLOCATE, Purity.MAY_TRAP, expand=_reallocate), "memref.realloc")
describe(Traits(Role.FREE, Purity.MAY_TRAP), "memref.dealloc")
describe(Traits(Role.GLOBAL, Purity.PURE), "memref.get_global")
describe(Traits(Role.MENTION, Purity.PURE), "memref.global", "memref.rank", "memref.prefetch")
describe(Traits(Role.MENTION, Purity.MAY_TRAP, asks_size=True), "memref.dim")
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
describe(_LOAD._replace(loads=True), "memref.load")
describe(_LOAD._replace(writes=(1,), stores=0), "memref.store")
describe(_LOAD._replace(writes=(1,)), "memref.copy", "memref.atomic_rmw")
describe(_LOAD._replace(writes=(0,)), "memref.generic_atomic_rmw")
describe(_LOAD._replace(writes=_dma_targets, is_async=True, tag=_dma_tag), "memref.dma_start")
describe(Traits(Role.WAIT, tag=_dma_tag), "memref.dma_wait")
describe(Traits(Role.BRANCH, Purity.PURE), "memref.alloca_scope")
describe(Traits(Role.YIELD, Purity.PURE), "memref.alloca_scope.return", "memref.atomic_yield")

add_maker(Maker(Job.ALLOC), "memref.alloc")
add_maker(Maker(Job.ALLOC, lambda build, handle, attributes: None, is_on_stack=True), "memref.alloca")
add_maker(Maker(Job.FREE), "memref.dealloc")
add_maker(Maker(Job.COPY), "memref.copy")
