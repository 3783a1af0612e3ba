"""Transfers between tensors and vectors, masked or not."""

from __future__ import annotations

from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Control, Op, Operand, Pin
from inplace._analysis.model.windows import Window
from inplace._mlir import ir
from inplace._mlir.builder import attributes_of, operands_of
from inplace._mlir.types import Layout, strides_of
from inplace._ops.registry import Hints, Purity, Role, Traits, describe, hint, op
from inplace._passes.bufferize.rewriter import Rewriter, destination_style
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import MODIFY, PASS, READ, UPDATE, Reader

_LOAD = Traits(Role.ACCESS, Purity.MAY_TRAP)

describe(_LOAD, "vector.*")
describe(_LOAD._replace(writes=(1,)), "vector.transfer_write", "vector.store")
describe(_LOAD._replace(writes=(0,)), "vector.maskedstore", "vector.scatter", "vector.compressstore")
describe(Traits(Role.CARVE, Purity.PURE), "vector.type_cast")
describe(Traits(Role.MENTION, Purity.PURE), "vector.broadcast", "vector.constant_mask", "vector.create_mask")
describe(Traits(Role.MENTION), "vector.print")


def _window(reader: Reader, op: Op, base: int, vector: ir.Type) -> tuple[Window | None, bool]:
    """The elements that a transfer may touch, if that can be told, and whether it touches all of them."""
    handle = op.handle
    tensor = reader.tensor(handle.operands[base])
    if tensor is None or vector.scalable or isinstance(tensor.type.element, ir.VectorType):
        return None, False
    rank, attributes = len(tensor.type.dims), handle.attributes
    sizes: list[Index] = [1] * rank
    for expr, size in zip(attributes["permutation_map"].value.results, vector.shape, strict=True):
        if isinstance(expr, ir.AffineDimExpr):
            sizes[expr.position] = size
    is_masked = reader.numbers(attributes["operandSegmentSizes"])[3] > 0 or handle.parent.name == "vector.mask"
    in_bounds = not is_masked and all(flag.value for flag in attributes["in_bounds"])
    offsets = tuple(map(reader.index, operands_of(handle, base + 1, base + 1 + rank)))
    return Window(offsets, tuple(sizes), (1,) * rank, (), in_bounds), not is_masked


def _follows_mask(reader: Reader, handle: ir.Operation) -> bool:
    """A mask and the op in it are bufferized together or not at all."""
    holder = handle if handle.name == "vector.mask" else handle.parent
    if holder.name != "vector.mask":
        return bool(handle.name != "vector.yield")
    inner: str = holder.regions[0].blocks[0].operations[0].name
    return inner.startswith("vector.") and inner != "vector.yield" and all(map(reader.model, (inner, holder.name)))


@op("vector.transfer_read", form=destination_style)
def transfer_read(reader: Reader, op: Op) -> None:
    reader.operand(op, 0, READ, _window(reader, op, 0, op.handle.result.type)[0])


@op("vector.transfer_write", form=destination_style)
def transfer_write(reader: Reader, op: Op) -> None:
    window, is_whole = _window(reader, op, 1, op.handle.operands[0].type)
    reader.tie(op, 1, UPDATE if is_whole else MODIFY, window)


@op("vector.gather", form=destination_style)
def gather(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    reader.operand(op, 0, READ)


@op("vector.scatter", form=destination_style)
def scatter(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    reader.tie(op, 0, MODIFY)


@gather.accepts_layout
@scatter.accepts_layout
def _has_no_known_gaps(layouts: Layouts, base: Operand, layout: Layout) -> bool:
    """On a buffer, the index vector counts elements of memory."""
    shape = base.value.type.dims
    pairs = zip(strides_of(layout, shape), strides_of(Layout(), shape), strict=True)
    return all(stride is None or stride == plain for stride, plain in pairs)


@op("vector.mask")
def mask(reader: Reader, op: Op) -> None:
    op.control = Control.BRANCH
    reader.regions(op)
    reader.results(op)


@mask.buffer_form
def _mask(rewriter: Rewriter, op: Op) -> None:
    rewriter.regions(op)
    if op.results:
        rewriter.recreate(op, operands_of(op.handle), attributes_of(op.handle))


@op("vector.yield", follows_parent=True)
def mask_yield(reader: Reader, op: Op) -> None:
    op.control = Control.JUMP
    assert op.block.region.op is not None
    for result in op.block.region.op.results:
        reader.operand(op, result.index, PASS._replace(pin=Pin.ALWAYS), targets=(result,))


@mask_yield.buffer_form
def _mask_yield(rewriter: Rewriter, op: Op) -> None:
    """The masked op was rewritten in front of the mask, behind its copies; it goes back in."""
    if op.operands:
        rewriter.recreated.move_before(op.handle)
        rewriter.build.move_to(op.handle, op.handle.location)
        rewriter.build.create("vector.yield")
        rewriter.buffers.update((operand.targets[0], rewriter.buffer(operand)) for operand in op.operands)
        rewriter.replace(op)


for _model in (transfer_read, transfer_write, gather, scatter, mask, mask_yield):
    _model.only_if(_follows_mask)


hint(Hints(always_returns=True), "vector.print")
