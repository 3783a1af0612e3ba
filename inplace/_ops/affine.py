"""Affine loops, branches and accesses."""

from __future__ import annotations

import re

from inplace._mlir import ir
from inplace._ops.registry import Hints, Purity, Role, Traits, describe, hint, traits_of

_LOAD = Traits(Role.ACCESS, Purity.MAY_TRAP)


def _always_runs(loop: ir.Operation) -> bool:
    lower, upper = (list(loop.attributes[name].value.results) for name in ("lowerBoundMap", "upperBoundMap"))
    if not all(isinstance(bound, ir.AffineConstantExpr) for bound in (*lower, *upper)):
        return False
    return bool(max(bound.value for bound in lower) < min(bound.value for bound in upper))


describe(Traits(Role.MENTION, Purity.PURE), "affine.apply", "affine.min", "affine.max", "affine.linearize_index")
describe(Traits(Role.MENTION, Purity.MAY_TRAP), "affine.delinearize_index", "affine.prefetch")
describe(_LOAD._replace(loads=True), "affine.load", "affine.vector_load")
describe(_LOAD._replace(writes=(1,), stores=0), "affine.store", "affine.vector_store")
describe(traits_of("memref.dma_start"), "affine.dma_start")
describe(traits_of("memref.dma_wait"), "affine.dma_wait")
describe(Traits(Role.LOOP, Purity.PURE, always_runs=_always_runs), "affine.for")
describe(Traits(Role.BRANCH, Purity.PURE), "affine.if")
describe(Traits(Role.PARALLEL, Purity.PURE), "affine.parallel")
describe(Traits(Role.YIELD, Purity.PURE), "affine.yield")


def _divides_by_operand(handle: ir.Operation) -> bool:
    return re.search(r"(floordiv|ceildiv|mod) (?![1-9])", str(handle.attributes["map"])) is not None


hint(Hints(_divides_by_operand), "affine.apply", "affine.min", "affine.max")
