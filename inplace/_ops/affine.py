"""Affine loops, branches and accesses."""

from __future__ import annotations

from inplace._ops.registry import Purity, Role, Traits, describe, traits_of

_LOAD = Traits(Role.ACCESS, Purity.MAY_TRAP)

describe(Traits(Role.MENTION, Purity.PURE), "affine.apply", "affine.min", "affine.max", "affine.linearize_index")
describe(Traits(Role.MENTION, Purity.MAY_TRAP), "affine.delinearize_index", "affine.prefetch")
describe(_LOAD, "affine.load", "affine.vector_load")
describe(_LOAD._replace(writes=(1,), stores=0), "affine.store", "affine.vector_store")
describe(traits_of("memref.dma_start"), "affine.dma_start")
describe(Traits(Role.WAIT), "affine.dma_wait")
describe(Traits(Role.LOOP, Purity.PURE), "affine.for")
describe(Traits(Role.BRANCH, Purity.PURE), "affine.if")
describe(Traits(Role.PARALLEL, Purity.PURE), "affine.parallel")
describe(Traits(Role.YIELD, Purity.PURE), "affine.yield")
