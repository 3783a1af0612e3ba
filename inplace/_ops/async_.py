"""Tasks use their buffers until they are waited for. Their ops stay on tensors."""

from __future__ import annotations

from inplace._ops.registry import Role, Traits, describe

describe(Traits(is_async=True), "async.execute", "async.call")
describe(Traits(Role.WAIT), "async.await", "async.await_all")
