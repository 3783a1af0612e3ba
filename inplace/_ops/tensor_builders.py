"""Tensor ops that fill a new buffer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from inplace._analysis.model.program import Op, Storage, Value
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, mixed_sizes, operands_of, static_sizes
from inplace._ops.models import op
from inplace._ops.tensor import has_run_time_shapes, in_space_of_operand
from inplace._passes.read.reader import READ, Reader
from inplace._registry import DestinationForm, Hints, Padding, Purity, hint, purity_of

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter


def _new(reader: Reader, op: Op) -> None:
    """It reads its tensor operands, and its result has a buffer of its own."""
    if op.name in ("tensor.concat", "tensor.pad"):
        reader.operands(op, READ)
    reader.result(op, storage=Storage.FRESH)


def is_fillable(scalar: ir.Value) -> bool:
    return isinstance(scalar.type, ir.IntegerType | ir.FloatType | ir.IndexType)


def _fill(build: Builder, scalar: ir.Value, buffer: ir.Value) -> None:
    if is_fillable(scalar):
        build.fill(scalar, buffer)
    else:
        build.for_each_element(buffer)
        build.create("linalg.yield", [scalar])


def constant_payload(handle: ir.Operation) -> ir.Value | None:
    """The value that a pad or generate gives every element, if it comes from outside and nothing else is done."""
    block = handle.regions[0].blocks[0]
    ops = list(block.operations)
    scalar = ops[-1].operands[0]
    is_argument = isinstance(scalar, ir.BlockArgument) and scalar.owner == block
    return scalar if len(ops) == 1 and not is_argument else None


def _generate(rewriter: Rewriter, op: Op, buffer: ir.Value) -> None:
    """Run the op's payload for each element of the buffer."""
    build = rewriter.build
    if (scalar := constant_payload(op.handle)) is not None:
        _fill(build, scalar, buffer)
    else:
        _, indices = build.for_each_element(buffer)
        build.create("linalg.yield", [_inline_payload(build, op.handle, indices)])
    rewriter.move_before(op)


def _inline_payload(build: Builder, handle: ir.Operation, indices: list[ir.Value]) -> ir.Value:
    """Move the payload's ops to where the builder is, and give the element that they compute."""
    block = handle.regions[0].blocks[0]
    *body, end = block.operations
    for argument, index in zip(block.arguments, indices, strict=True):
        argument.replace_all_uses_with(index)
    for inner in body:
        build.point.block.append(inner)
    return end.operands[0]


from_elements = op("tensor.from_elements")(_new)
splat = op("tensor.splat")(_new)
generate = op("tensor.generate")(_new)
pad = op("tensor.pad")(_new)
concat = op("tensor.concat")(_new)
pad.result_layout(in_space_of_operand)
concat.result_layout(in_space_of_operand)


@from_elements.buffer_form
def _from_elements(rewriter: Rewriter, op: Op) -> None:
    buffer = rewriter.alloc(op.results[0])
    for scalar, indices in _elements(rewriter.build, op.handle):
        rewriter.build.store(scalar, buffer, indices)
    rewriter.replace(op)


def _elements(build: Builder, handle: ir.Operation) -> Iterator[tuple[ir.Value, list[ir.Value]]]:
    """Each operand of a from_elements, and its indices."""
    shape = handle.result.type.shape
    numbers = [build.index(k) for k in range(0 if 0 in shape else max(shape, default=0))]
    for position, scalar in enumerate(operands_of(handle)):
        indices = []
        for size in reversed(shape):
            position, index = divmod(position, size)
            indices.append(numbers[index])
        yield scalar, indices[::-1]


def _insert_elements(build: Builder, handle: ir.Operation, target: ir.Value) -> ir.Value:
    for scalar, indices in _elements(build, handle):
        target = build.value("tensor.insert", [scalar, target, *indices], target.type)
    return target


def _generate_into(build: Builder, handle: ir.Operation, target: ir.Value) -> ir.Value:
    block, indices = build.for_each_element(target)
    build.create("linalg.yield", [_inline_payload(build, handle, indices)])
    return block.owner.operation.result


@splat.buffer_form
def _splat(rewriter: Rewriter, op: Op) -> None:
    scalar, *sizes = operands_of(op.handle)
    _fill(rewriter.build, scalar, rewriter.alloc(op.results[0], sizes))
    rewriter.replace(op)


@generate.buffer_form
def _generate_form(rewriter: Rewriter, op: Op) -> None:
    _generate(rewriter, op, rewriter.alloc(op.results[0], operands_of(op.handle)))
    rewriter.replace(op)


def padding(handle: ir.Operation) -> tuple[list[Size], list[Size]]:
    low, dynamic = list(handle.attributes["static_low"]), operands_of(handle, 1)
    both = mixed_sizes([*low, *handle.attributes["static_high"]], dynamic)
    return both[: len(low)], both[len(low) :]


@pad.buffer_form
def _pad(rewriter: Rewriter, op: Op) -> None:
    """As a rule the whole buffer is filled, and the source is then copied over its middle."""
    (operand,), (result,), build = op.operands, op.results, rewriter.build
    source, (low, high) = rewriter.buffer(operand), padding(op.handle)
    sizes = build.shape(source)
    padded = [build.add(build.add(*before), after) for *before, after in zip(sizes, low, high, strict=True)]
    buffer = rewriter.alloc_with_shape(result, padded)
    crops = any(isinstance(amount, int) and amount < 0 for amount in (*low, *high))
    payload = op.handle.regions[0].blocks[0].operations
    if crops or any(purity_of(inner.operation) is not Purity.PURE for inner in payload):
        _pad_each_element(build, op, source, buffer, low)
    else:
        _generate(rewriter, op, buffer)
        if operand.needs and op.results[0].needed:
            _copy_into(rewriter, source, result, low, sizes)
    rewriter.replace(op)


def _pad_each_element(build: Builder, op: Op, source: ir.Value, buffer: ir.Value, low: list[Size]) -> None:
    """Run the payload only for the padding: at the source's indices it might trap."""
    _, indices = build.for_each_element(buffer)
    at = [build.arithmetic("subi", index, amount) for index, amount in zip(indices, low, strict=True)]
    element = build.load_or_else(
        source, at, range(len(at)), lambda outside: _inline_payload(outside, op.handle, indices)
    )
    build.create("linalg.yield", [element])


def _copy_into(rewriter: Rewriter, piece: ir.Value, whole: Value, offsets: list[Size], sizes: list[Size]) -> None:
    """A piece that starts at the end has no elements, and memref.subview refuses such an offset."""
    ends = zip(static_sizes(offsets), whole.type.dims, strict=True)
    if 0 not in static_sizes(sizes) and not any(start is not None and start == end for start, end in ends):
        build = rewriter.build
        build.copy(piece, build.box(rewriter.buffers[whole], rewriter.layouts.of[whole], offsets, sizes))


@concat.buffer_form
def _concat(rewriter: Rewriter, op: Op) -> None:
    (result,), build, axis = op.results, rewriter.build, op.handle.attributes["dim"].value
    pieces, rank = rewriter.operands(op), len(result.type.dims)
    shapes = [build.shape(piece) for piece in pieces]
    starts: list[Size] = [0]
    for shape in shapes:
        starts.append(build.add(starts[-1], shape[axis]))
    sizes = [starts[-1] if dim == axis else shapes[0][dim] for dim in range(rank)]
    rewriter.alloc_with_shape(result, sizes)
    for operand, piece, shape, start in zip(op.operands, pieces, shapes, starts, strict=False):
        if operand.needs and op.results[0].needed:
            offsets = [start if dim == axis else 0 for dim in range(rank)]
            _copy_into(rewriter, piece, result, offsets, shape)
    rewriter.replace(op)


def _splat_scalar(handle: ir.Operation) -> ir.Value | None:
    return handle.operands[0] if is_fillable(handle.operands[0]) else None


def _constant_padding(handle: ir.Operation) -> Padding | None:
    scalar = constant_payload(handle)
    return Padding(*padding(handle), scalar) if scalar is not None and is_fillable(scalar) else None


_ASSEMBLES = Hints(has_run_time_shapes, copies_operands=True)

hint(
    Hints(has_run_time_shapes, with_destination=DestinationForm("tensor.insert", _insert_elements)),
    "tensor.from_elements",
)
hint(Hints(has_run_time_shapes, with_destination=DestinationForm("linalg.generic", _generate_into)), "tensor.generate")
hint(Hints(has_run_time_shapes, is_cheap=True, splat=_splat_scalar), "tensor.splat")
hint(_ASSEMBLES._replace(pads=_constant_padding), "tensor.pad")
hint(_ASSEMBLES._replace(concatenates=lambda handle: handle.attributes["dim"].value), "tensor.concat")
