"""Device ops. One that gives a token uses its buffers until that is waited for."""

from __future__ import annotations

from inplace._registry import Purity, Role, Token, Traits, describe, describe_token

describe(Traits(is_async=True), "gpu.*")
describe(
    Traits(Role.ACCESS, writes=lambda handle: [len(handle.operands) - 2], is_async=True), "gpu.memcpy", "gpu.memset"
)
describe(Traits(Role.RESERVE, is_async=True), "gpu.alloc")
describe(Traits(Role.RELEASE, is_async=True), "gpu.dealloc")
describe(Traits(Role.WAIT), "gpu.wait", "gpu.barrier")
describe(Traits(Role.MODULE, Purity.PURE), "gpu.module")
describe(
    Traits(Role.MENTION, Purity.PURE),
    *(f"gpu.{name}_id" for name in ("block", "cluster", "global", "lane", "subgroup", "thread")),
    *(f"gpu.{name}_dim" for name in ("block", "cluster", "grid")),
)
describe_token(Token(), "gpu.async.token")  # lowered, a wait ends its stream, so none may be added
