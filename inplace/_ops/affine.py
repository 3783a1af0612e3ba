"""Affine loops, branches and accesses. The loops and branches stay, and carry buffers as those of scf do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice

from inplace._analysis.model.index import Index, Operator
from inplace._analysis.model.program import Op
from inplace._mlir import ir
from inplace._mlir.builder import Box, Size, operands_of
from inplace._ops import scf, scf_parallel
from inplace._ops.affine_integers import map_results
from inplace._ops.forms import pass_on, regions_only
from inplace._ops.models import op
from inplace._passes.read.reader import Reader
from inplace._registry import Hints, Purity, Role, Traits, describe, hint, traits_of

_LOAD = Traits(Role.ACCESS, Purity.MAY_TRAP)


def _always_runs(loop: ir.Operation) -> bool:
    lower, upper = (list(loop.attributes[name].value.results) for name in ("lowerBoundMap", "upperBoundMap"))
    if not all(isinstance(bound, ir.AffineConstantExpr) for bound in (*lower, *upper)):
        return False
    return bool(max(bound.value for bound in lower) < min(bound.value for bound in upper))


def _plain_ranges(loop: ir.Operation, names: Sequence[str], steps: Sequence[int]) -> Box | None:
    """None unless each bound is one constant or one operand."""
    bounds: list[list[Size]] = []
    first = 0
    for map_ in (loop.attributes[name].value for name in names):
        bounds.append([])
        for bound in map_.results:
            if isinstance(bound, ir.AffineDimExpr | ir.AffineSymbolExpr):
                position = bound.position + map_.n_dims * isinstance(bound, ir.AffineSymbolExpr)
                bounds[-1].append(loop.operands[first + position])
            elif isinstance(bound, ir.AffineConstantExpr):
                bounds[-1].append(bound.value)
        if not len(bounds[-1]) == len(map_.results) == len(steps):
            return None
        first += map_.n_inputs
    return list(zip(*bounds, steps, strict=True))


def _for_range(loop: ir.Operation) -> Box | None:
    return _plain_ranges(loop, ("lowerBoundMap", "upperBoundMap"), [loop.attributes["step"].value])


def _parallel_ranges(loop: ir.Operation) -> Box | None:
    return _plain_ranges(loop, ("lowerBoundsMap", "upperBoundsMap"), [step.value for step in loop.attributes["steps"]])


describe(Traits(Role.MENTION, Purity.PURE, is_arithmetic=True), "affine.apply", "affine.min", "affine.max")
describe(Traits(Role.MENTION, Purity.PURE), "affine.linearize_index")
describe(Traits(Role.MENTION, Purity.MAY_TRAP), "affine.delinearize_index", "affine.prefetch")
describe(_LOAD._replace(loads=True), "affine.load", "affine.vector_load")
describe(_LOAD._replace(writes=(1,), stores=0), "affine.store", "affine.vector_store")
describe(traits_of("memref.dma_start"), "affine.dma_start")
describe(traits_of("memref.dma_wait"), "affine.dma_wait")
describe(Traits(Role.LOOP, Purity.PURE, always_runs=_always_runs, ranges=_for_range), "affine.for")
describe(Traits(Role.BRANCH, Purity.PURE), "affine.if")
describe(Traits(Role.PARALLEL, Purity.PURE, ranges=_parallel_ranges), "affine.parallel")
describe(Traits(Role.YIELD, Purity.PURE), "affine.yield")
scf.yields_like_scf("affine.yield")


def _evaluate(reader: Reader, affine_map: ir.AffineMap, operands: Iterator[ir.Value]) -> list[Index]:
    """The map's results. It takes its inputs from the next of `operands`."""
    inputs = [reader.index(operand) for operand in islice(operands, affine_map.n_inputs)]
    return map_results(reader, affine_map, inputs)


def _bounds(
    reader: Reader, operator: Operator, candidates: Sequence[Index], groups: Sequence[int] | None = None
) -> list[Index]:
    """A bound is the greatest or the least of a group of expressions. By default there is one group."""
    remaining = iter(candidates)
    counts = [len(candidates)] if groups is None else groups
    return [reduce(lambda a, b: reader.indices.apply(operator, a, b), islice(remaining, count)) for count in counts]


@op("affine.for", form=pass_on)
def for_loop(reader: Reader, op: Op) -> None:
    attributes, operands = op.handle.attributes, iter(operands_of(op.handle))
    lower = _bounds(reader, "maxs", _evaluate(reader, attributes["lowerBoundMap"].value, operands))
    upper = _bounds(reader, "mins", _evaluate(reader, attributes["upperBoundMap"].value, operands))
    scf.counted_loop(reader, op, [*lower, *upper, attributes["step"].value])


@op("affine.parallel", form=regions_only)
def parallel(reader: Reader, op: Op) -> None:
    attributes, operands = op.handle.attributes, iter(operands_of(op.handle))

    def bounds(side: str, operator: Operator) -> list[Index]:
        candidates = _evaluate(reader, attributes[f"{side}BoundsMap"].value, operands)
        return _bounds(reader, operator, candidates, reader.numbers(attributes[f"{side}BoundsGroups"]))

    steps = [step.value for step in attributes["steps"]]
    scf_parallel.iterate(reader, op, [bounds("lower", "maxs"), bounds("upper", "mins"), steps])


parallel.only_if(scf_parallel.reduces_no_tensor)


@op("affine.if", form=pass_on)
def branch(reader: Reader, op: Op) -> None:
    affine_map, relations = constraints_of(op.handle.attributes["condition"])
    sides, apply = _evaluate(reader, affine_map, iter(operands_of(op.handle))), reader.indices.apply
    holding = tuple(apply(relation, side, 0, width=1) for relation, side in zip(relations, sides, strict=True))
    all_hold = reduce(lambda a, b: apply("and", a, b, width=1, argument_width=1), holding)
    scf.guarded_branch(reader, op, [holding, (apply("eq", all_hold, 0, width=1, argument_width=1),)])


def constraints_of(condition: ir.Attribute) -> tuple[ir.AffineMap, list[Operator]]:
    """The expressions that an integer set compares with 0, and how. The bindings show the set only as text."""
    inputs, _, constraints = str(condition).removeprefix("affine_set<").partition(" : ")
    relations: list[Operator] = ["eq" if sign == "==" else "sge" for sign in re.findall("[=>]=", constraints)]
    return ir.Attribute.parse(f"affine_map<{inputs} -> {re.sub('[=>]= 0', '', constraints)}").value, relations


def _divides_by_operand(handle: ir.Operation) -> bool:
    return re.search(r"(floordiv|ceildiv|mod) (?![1-9])", str(handle.attributes["map"])) is not None


hint(Hints(_divides_by_operand), "affine.apply", "affine.min", "affine.max")
