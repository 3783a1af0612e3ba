"""Modules."""

from __future__ import annotations

from inplace._ops.registry import Purity, Role, Traits, describe

describe(Traits(Role.MODULE, Purity.PURE), "builtin.module")
