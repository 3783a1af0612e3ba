"""Device ops. One that gives a token uses its buffers until that is waited for."""

from __future__ import annotations

from typing import Any

from inplace._mlir import ir
from inplace._mlir.builder import Builder, operands_of
from inplace._registry import Job, Locality, Maker, Purity, Role, Token, Traits, add_maker, describe, describe_token

_LOCALITIES = {  # the numbers are those of both NVVM and ROCDL
    **dict.fromkeys(("#gpu.address_space<private>", "5"), Locality.PRIVATE),
    **dict.fromkeys(("#gpu.address_space<workgroup>", "3"), Locality.WORKGROUP),
}


def _alloc(build: Builder, handle: ir.Operation, attributes: dict[str, Any]) -> ir.Operation:
    attributes.pop("alignment", None)  # it has none
    segments = build.segments(0, *attributes["operandSegmentSizes"])
    return build.create("gpu.alloc", operands_of(handle), handle.results.types, attributes | segments)


def _dealloc(build: Builder, handle: ir.Operation, attributes: dict[str, Any]) -> ir.Operation:
    return build.create("gpu.dealloc", operands_of(handle), attributes=attributes)


def _memcpy(build: Builder, handle: ir.Operation, attributes: dict[str, Any]) -> ir.Operation:
    return build.create("gpu.memcpy", operands_of(handle)[::-1], attributes=attributes)


add_maker(Maker(Job.ALLOC, _alloc, free="gpu.dealloc"), "gpu.alloc")
add_maker(Maker(Job.FREE, _dealloc), "gpu.dealloc")
add_maker(Maker(Job.COPY, _memcpy), "gpu.memcpy")
describe(Traits(is_async=True, locality=_LOCALITIES.get), "gpu.func", "gpu.launch")
describe(Traits(is_async=True), "gpu.*")
describe(
    Traits(Role.ACCESS, writes=lambda handle: [len(handle.operands) - 2], is_async=True), "gpu.memcpy", "gpu.memset"
)
describe(Traits(Role.RESERVE, is_async=True), "gpu.alloc")
describe(Traits(Role.RELEASE, is_async=True), "gpu.dealloc")
describe(Traits(Role.WAIT), "gpu.wait")
describe(Traits(Role.WAIT, is_barrier=True), "gpu.barrier")
describe(Traits(Role.MODULE, Purity.PURE, locality=_LOCALITIES.get), "gpu.module")
describe(
    Traits(Role.MENTION, Purity.PURE),
    *(f"gpu.{name}_id" for name in ("block", "cluster", "global", "lane", "subgroup", "thread")),
    *(f"gpu.{name}_dim" for name in ("block", "cluster", "grid")),
)
describe_token(Token(), "gpu.async.token")  # lowered, a wait ends its stream, so none may be added
