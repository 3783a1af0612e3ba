"""Tasks use their buffers until they are waited for. Their ops stay on tensors."""

from __future__ import annotations

from inplace._registry import Role, Token, Traits, describe, describe_token

describe(Traits(is_async=True), "async.execute", "async.call")
describe(Traits(Role.WAIT), "async.await", "async.await_all")
describe(Traits(joins_group=True), "async.add_to_group")

# A task may run at any time before its token is waited for, so one more wait changes no result.
describe_token(Token(wait="async.await"), "async.token")
describe_token(Token(holds_value=True), "async.value")
describe_token(Token(), "async.group")
