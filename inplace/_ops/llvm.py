"""Ops on the raw pointers that a program may make of its buffers."""

from __future__ import annotations

from inplace._registry import Traits, describe

describe(Traits(loads=True), "llvm.*")
describe(Traits(), "llvm.ptrtoint", "llvm.ptrtoaddr", "llvm.add", "llvm.sub", "llvm.and", "llvm.or", "llvm.select")
describe(Traits(stores=0), "llvm.store")
