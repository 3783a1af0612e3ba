"""Loops whose iterations may run at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import TYPE_CHECKING

from inplace._analysis.model.boxes import Windows
from inplace._analysis.model.index import Index, trip_count
from inplace._analysis.model.program import Control, Induction, Link, Op, Operand, Region, Value, extended
from inplace._mlir import ir
from inplace._mlir.builder import Box, mixed_sizes, operands_of
from inplace._mlir.types import touches_tensors
from inplace._ops.forms import regions_only
from inplace._ops.models import op
from inplace._passes.read.reader import PASS, Reader
from inplace._registry import Purity, Role, Traits, describe

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter


def _forall_ranges(loop: ir.Operation) -> Box:
    lists = [list(loop.attributes[name]) for name in ("staticLowerBound", "staticUpperBound", "staticStep")]
    bounds, rank = mixed_sizes([number for numbers in lists for number in numbers], operands_of(loop)), len(lists[0])
    return [bounds[axis::rank] for axis in range(rank)]


def _parallel_ranges(loop: ir.Operation) -> Box:
    rank = len(loop.regions[0].blocks[0].arguments)
    return [operands_of(loop, 0, 3 * rank)[axis::rank] for axis in range(rank)]


describe(Traits(Role.PARALLEL, Purity.PURE, ranges=_forall_ranges), "scf.forall")
describe(Traits(Role.PARALLEL, Purity.PURE, ranges=_parallel_ranges), "scf.parallel")
describe(Traits(Role.YIELD, Purity.PURE), "scf.reduce", "scf.reduce.return")
describe(Traits(Role.YIELD, Purity.PURE, never_on_tensors=True), "scf.forall.in_parallel")


def iterate(reader: Reader, op: Op, bounds: Sequence[Sequence[Index]]) -> Region:
    """`bounds` holds the lower bounds, the upper bounds and the steps."""
    op.control = Control.PARALLEL
    (region,) = reader.regions(op)
    ranges = list(zip(*bounds, strict=True))
    counts = [trip_count(*limits) for limits in ranges]
    op.trips = None if None in counts else prod(count or 0 for count in counts)
    body = region.blocks[0]
    symbols = [reader.indices.unknown(variable, body) for variable in body.handle.arguments[: len(ranges)]]
    op.inductions = tuple(Induction(symbol, *limits) for symbol, limits in zip(symbols, ranges, strict=True))
    return region


@op("scf.parallel", form=regions_only)
def parallel(reader: Reader, op: Op) -> None:
    rank = reader.numbers(op.handle.attributes["operandSegmentSizes"])[0]
    bounds = list(map(reader.index, operands_of(op.handle, 0, 3 * rank)))
    iterate(reader, op, [bounds[k * rank : (k + 1) * rank] for k in range(3)])


@parallel.only_if
def reduces_no_tensor(reader: Reader, handle: ir.Operation) -> bool:
    return not touches_tensors(handle)


@op("scf.forall")
def forall(reader: Reader, op: Op) -> None:
    attributes, dynamic = op.handle.attributes, iter(operands_of(op.handle))
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    region = iterate(reader, op, [reader.mixed(reader.numbers(attributes[name]), dynamic) for name in names])
    shared = region.blocks[0].arguments
    first = len(op.handle.operands) - len(shared)
    for position, argument in enumerate(shared):
        init = reader.tensor(op.handle.operands[first + position])
        assert init is not None
        argument.shape = init.shape
        result = reader.result(op, position, shape=init.shape)
        result.tied_argument = argument
        region.shares[argument] = []
        reader.operand(op, first + position, PASS, targets=(argument, result))
        reader.afterwards.append(partial(_link_shared_uses, argument, result))
    reader.afterwards.append(partial(_order_inserts, region))


def _order_inserts(region: Region) -> None:
    """The inserts may run in any order. Put those that read a shared tensor before those that may overwrite it."""

    def rank(op: Op) -> int:
        if op.name != "tensor.parallel_insert_slice":
            return 0
        return 1 if any(view.value in region.shares for view in op.operands[0].value.sources) else 2

    region.blocks[0].ops.sort(key=rank)


def _link_shared_uses(shared: Value, result: Value) -> None:
    """Tie the inserts to the loop's result, and make each use outside the iteration's own windows a use of the init.

    Such a use must see the init's elements, which other iterations are overwriting in `shared`.
    """
    (init,) = shared.sources
    for operand in shared.uses:
        if operand.op.name == "tensor.parallel_insert_slice" and operand.index == 1:
            operand.targets = (result,)
            result.sources = extended(result.sources, operand)
    windows = shared.block.region.shares[shared]
    if None in windows or not windows:
        return
    owned = Windows(filter(None, windows))
    for operand in shared.uses:
        if _may_leave(operand, owned):
            operand.value = init.value
            init.value.uses = extended(init.value.uses, operand)
    shared.uses = [operand for operand in shared.uses if operand.value is shared]


def _may_leave(operand: Operand, owned: Windows) -> bool:
    access = operand.access
    if not (access.reads or access.writes or operand.targets or operand.op.control is Control.CALL):
        return False
    is_confined = access.link is Link.WINDOW or not access.keeps
    return not (is_confined and operand.window and any(owned.around(operand.window)))


@forall.buffer_form
def _forall(rewriter: Rewriter, op: Op) -> None:
    body = op.regions[0].blocks[0]
    for init in op.operands:
        rewriter.buffers.update(dict.fromkeys(init.targets, rewriter.buffer(init)))
    rewriter.regions(op)
    if op.operands:
        for shared in reversed(body.arguments):
            shared.handle.replace_all_uses_with(rewriter.buffers[shared])
            body.handle.erase_argument(shared.index)
        counts = rewriter.reader.numbers(op.handle.attributes["operandSegmentSizes"])[:3]
        op.handle.attributes["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get([*counts, 0])
        rewriter.recreate(op, operands_of(op.handle, 0, sum(counts)))
