"""Transfers between tensors and vectors, masked or not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from inplace._analysis.model.index import Index
from inplace._analysis.model.program import Control, Op, Operand, Pin
from inplace._analysis.model.windows import Window
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, attributes_of, operands_of
from inplace._mlir.types import Layout, Static, layout_of, memref_type, statics, strides_of
from inplace._ops.forms import destination_style
from inplace._ops.models import op
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import MODIFY, PASS, READ, UPDATE, Reader
from inplace._registry import Hints, Purity, Role, Traits, describe, hint

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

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
    in_bounds = not is_masked and "in_bounds" in attributes and all(flag.value for flag in attributes["in_bounds"])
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


@op("vector.gather")
def gather(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    reader.operand(op, 0, READ)


@op("vector.scatter")
def scatter(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    reader.tie(op, 0, MODIFY)


@gather.accepts_layout
@scatter.accepts_layout
def _can_be_indexed(layouts: Layouts, base: Operand, layout: Layout) -> bool:
    """The arith ops that work out memory offsets take no signed or unsigned integers."""
    element = base.op.handle.operands[1 + len(base.value.type.dims)].type.element_type
    is_signless = isinstance(element, ir.IndexType) or element.is_signless
    return _is_contiguous(layout, base.value.type.dims) or (layout.is_strided and is_signless)


def _is_contiguous(layout: Layout, shape: Sequence[Static]) -> bool:
    plain = strides_of(Layout(), shape)
    return layout.strides is None or (layout.strides == plain and None not in plain)


@gather.buffer_form
@scatter.buffer_form
def _gather_or_scatter(rewriter: Rewriter, op: Op) -> None:
    """On a tensor the indices count elements in row-major order; on a buffer they count elements of memory."""
    if not op.operands:
        return
    operands = rewriter.operands(op)
    base, end = operands[0], 2 + operands[0].type.rank
    if not _is_contiguous(layout_of(base.type), statics(base.type.shape)):
        operands[:end] = _in_memory_order(rewriter.build, base, operands[1 : end - 1], operands[end - 1])
    if op.results:
        rewriter.recreate(op, operands)
        rewriter.replace(op, base)
    else:
        for index in range(end):
            op.handle.operands[index] = operands[index]


def _in_memory_order(build: Builder, buffer: ir.Value, start: list[ir.Value], indices: ir.Value) -> list[ir.Value]:
    """A base, offsets and indices for the same elements. The base is the buffer's allocation, as one row."""
    allocation, offset, sizes, strides = build.metadata(buffer)
    last = offset
    for size, stride in zip(sizes, strides, strict=True):
        last = build.add(last, build.arithmetic("maxsi", build.arithmetic("muli", build.add(size, -1), stride), 0))
    length, outer = build.add(last, 1), len(sizes) - 1
    type_ = memref_type([*[1] * outer, None], buffer.type.element_type, Layout(space=buffer.type.memory_space))
    row = build.reinterpret(allocation, type_, 0, [*[1] * outer, length], [*[length] * outer, 1])
    first: Size = start[0]
    for index, size in zip(start[1:], sizes[1:], strict=True):
        first = build.add(build.arithmetic("muli", first, size), index)
    return [row, *[build.index(0)] * len(sizes), _memory_offsets(build, indices, first, offset, sizes, strides)]


def _memory_offsets(
    build: Builder, indices: ir.Value, first: Size, offset: Size, sizes: list[Size], strides: list[Size]
) -> ir.Value:
    """Where in memory the elements lie that are number `first + indices` in row-major order."""
    type_ = ir.VectorType.get(indices.type.shape, build.index_type, scalable=indices.type.scalable_dims)

    def spread(number: Size) -> ir.Value:
        return build.value("vector.broadcast", [build.index(number)], type_)

    def apply(name: str, a: ir.Value, b: ir.Value) -> ir.Value:
        return build.value(f"arith.{name}", [a, b], type_)

    if indices.type != type_:
        indices = build.value("arith.index_cast", [indices], type_)
    rest, total = apply("addi", indices, spread(first)), spread(offset)
    for size, stride in zip(sizes[:0:-1], strides[:0:-1], strict=True):
        divisor = spread(build.arithmetic("maxui", size, 1))  # an empty tensor is valid if the mask is all false
        total = apply("addi", total, apply("muli", apply("remui", rest, divisor), spread(stride)))
        rest = apply("divui", rest, divisor)
    return apply("addi", total, apply("muli", rest, spread(strides[0])))


@op("vector.mask")
def mask(reader: Reader, op: Op) -> None:
    op.control = Control.BRANCH
    reader.regions(op)
    reader.results(op)


@mask.buffer_form
def _mask(rewriter: Rewriter, op: Op) -> None:
    rewriter.regions(op)
    if op.results:
        rewriter.recreate(op, operands_of(op.handle))


@op("vector.yield", follows_parent=True)
def mask_yield(reader: Reader, op: Op) -> None:
    op.control = Control.JUMP
    assert op.block.region.op is not None
    for result in op.block.region.op.results:
        reader.operand(op, result.index, PASS._replace(pin=Pin.ALWAYS), targets=(result,))


@mask_yield.buffer_form
def _mask_yield(rewriter: Rewriter, op: Op) -> None:
    """A mask holds one op, so that op and its copies were built in front of the mask. Move the op back in."""
    if op.operands:
        rewriter.recreated.move_before(op.handle)
        rewriter.build.move_to(op.handle, op.handle.location)
        rewriter.build.create("vector.yield", attributes=attributes_of(op.handle))
        rewriter.buffers.update((operand.targets[0], rewriter.buffer(operand)) for operand in op.operands)
        rewriter.replace(op)


for _model in (transfer_read, transfer_write, gather, scatter, mask, mask_yield):
    _model.only_if(_follows_mask)


hint(Hints(always_returns=True), "vector.print")
