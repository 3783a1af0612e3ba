"""Tensor ops that fill a new buffer."""

from __future__ import annotations

from inplace._analysis.model.program import Op, Storage, Value
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, mixed_sizes, operands_of
from inplace._mlir.types import Layout
from inplace._ops.registry import Hints, Padding, hint, op
from inplace._ops.tensor import has_run_time_shapes
from inplace._passes.bufferize.rewriter import Rewriter
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import READ, Reader


def _new(reader: Reader, op: Op) -> None:
    """It reads its tensor operands, and its result has a buffer of its own."""
    for index in range(len(op.handle.operands) if op.name == "tensor.concat" else op.name == "tensor.pad"):
        reader.operand(op, index, READ)
    reader.result(op, storage=Storage.FRESH)


def in_space_of_operand(layouts: Layouts, result: Value) -> Layout:
    assert result.op is not None
    return Layout(space=layouts.of[result.op.operands[0].value].space)


def is_fillable(scalar: ir.Value) -> bool:
    return isinstance(scalar.type, ir.IntegerType | ir.FloatType | ir.IndexType)


def _fill(build: Builder, scalar: ir.Value, buffer: ir.Value) -> None:
    if is_fillable(scalar):
        build.fill(scalar, buffer)
    else:
        build.for_each_element(buffer)
        build.create("linalg.yield", [scalar])


def _dynamic(build: Builder, result: Value, sizes: list[Size]) -> list[ir.Value]:
    return [build.index(size) for size, static in zip(sizes, result.type.dims, strict=True) if static is None]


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
        old = op.handle.regions[0].blocks[0]
        *body, end = old.operations
        block, indices = build.for_each_element(buffer)
        for argument, index in zip(old.arguments, indices, strict=True):
            argument.replace_all_uses_with(index)
        for inner in body:
            block.append(inner)
        build.create("linalg.yield", [end.operands[0]])
        end.erase()
    rewriter.move_before(op)


from_elements = op("tensor.from_elements")(_new)
splat = op("tensor.splat")(_new)
generate = op("tensor.generate")(_new)
pad = op("tensor.pad")(_new)
concat = op("tensor.concat")(_new)
pad.result_layout(in_space_of_operand)
concat.result_layout(in_space_of_operand)


@from_elements.buffer_form
def _from_elements(rewriter: Rewriter, op: Op) -> None:
    (result,) = op.results
    buffer, shape = rewriter.alloc(result), result.type.dims
    numbers = [rewriter.build.index(k) for k in range(max(shape, default=0))]
    for position, scalar in enumerate(operands_of(op.handle)):
        indices = []
        for size in reversed(shape):
            position, index = divmod(position, size)
            indices.append(numbers[index])
        rewriter.build.create("memref.store", [scalar, buffer, *reversed(indices)])
    rewriter.replace(op)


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
    (operand,), (result,), build = op.operands, op.results, rewriter.build
    source, (low, high) = rewriter.buffer(operand), padding(op.handle)
    sizes = [build.dim(source, dim) for dim in range(len(low))]
    padded = [build.add(build.add(*before), after) for *before, after in zip(sizes, low, high, strict=True)]
    buffer = rewriter.alloc(result, _dynamic(build, result, padded))
    _generate(rewriter, op, buffer)
    if operand.needs:
        build.copy(source, build.box(buffer, rewriter.layouts.of[result], low, sizes))
    rewriter.replace(op)


@concat.buffer_form
def _concat(rewriter: Rewriter, op: Op) -> None:
    (result,), build, axis = op.results, rewriter.build, op.handle.attributes["dim"].value
    pieces, rank = rewriter.operands(op), len(result.type.dims)
    shapes = [[build.dim(piece, dim) for dim in range(rank)] for piece in pieces]
    starts: list[Size] = [0]
    for shape in shapes:
        starts.append(build.add(starts[-1], shape[axis]))
    sizes = [starts[-1] if dim == axis else shapes[0][dim] for dim in range(rank)]
    buffer = rewriter.alloc(result, _dynamic(build, result, sizes))
    for operand, piece, shape, start in zip(op.operands, pieces, shapes, starts, strict=False):
        if operand.needs:
            offsets = [start if dim == axis else 0 for dim in range(rank)]
            build.copy(piece, build.box(buffer, rewriter.layouts.of[result], offsets, shape))
    rewriter.replace(op)


def _splat_scalar(handle: ir.Operation) -> ir.Value | None:
    return handle.operands[0] if is_fillable(handle.operands[0]) else None


def _constant_padding(handle: ir.Operation) -> Padding | None:
    scalar = constant_payload(handle)
    return Padding(*padding(handle), scalar) if scalar is not None and is_fillable(scalar) else None


_ASSEMBLES = Hints(has_run_time_shapes, copies_operands=True)

hint(Hints(has_run_time_shapes), "tensor.from_elements", "tensor.generate")
hint(Hints(has_run_time_shapes, is_cheap=True, splat=_splat_scalar), "tensor.splat")
hint(_ASSEMBLES._replace(pads=_constant_padding), "tensor.pad")
hint(_ASSEMBLES._replace(concatenates=lambda handle: handle.attributes["dim"].value), "tensor.concat")
