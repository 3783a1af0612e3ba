"""Modules."""

from __future__ import annotations

from inplace._registry import Purity, Role, Traits, describe

describe(Traits(Role.MODULE, Purity.PURE, never_on_tensors=True), "builtin.module")
