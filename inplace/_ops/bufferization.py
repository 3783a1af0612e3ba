"""Ops by which a program asks for a buffer, names one, or crosses between tensors and buffers."""

from __future__ import annotations

from inplace._analysis.model.program import Access, Op, Operand, Pin, Storage, Value
from inplace._analysis.model.reasons import Conflict
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Flag, operands_of
from inplace._mlir.types import Layout, fits, layout_of
from inplace._ops import unknown
from inplace._ops.registry import Hints, Purity, Role, Traits, describe, hint, op
from inplace._ops.tensor import allocate_if_used
from inplace._passes.bufferize.rewriter import Rewriter
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import OVERWRITE, READ, Reader

MANUAL_DEALLOCATION = "bufferization.manual_deallocation"


def _free_unless_retained(build: Builder, handle: ir.Operation) -> list[ir.Value]:
    """Each buffer is freed once if a condition asks for it and it is not retained. Addresses tell which are one."""
    operands = operands_of(handle)
    count = handle.attributes["operandSegmentSizes"][0]
    conditions, retained = operands[count : 2 * count], [build.address(value) for value in operands[2 * count :]]
    addresses = [build.address(value) for value in operands[:count]]
    owned: list[Flag] = [False] * len(retained)
    for position, (condition, address) in enumerate(zip(conditions, addresses, strict=True)):
        spared: Flag = False
        for result, other in enumerate(retained):
            is_same = build.equal(address, other)
            owned[result] = build.either(owned[result], build.both(condition, is_same))
            spared = build.either(spared, is_same)
        for earlier in range(position):
            spared = build.either(spared, build.both(conditions[earlier], build.equal(address, addresses[earlier])))
        with build.only_if(build.both(condition, build.negated(spared))) as inner:
            inner.dealloc(operands[position])
    return [build.flag(flag) for flag in owned]


describe(Traits(Role.CLONE, Purity.MAY_TRAP), "bufferization.clone")
describe(Traits(Role.RELEASE, expand=_free_unless_retained), "bufferization.dealloc")
describe(Traits(Role.MENTION, Purity.MAY_TRAP), "bufferization.alloc_tensor")
describe(Traits(Role.FREE, is_bridge=True), "bufferization.dealloc_tensor")
describe(Traits(Role.ACCESS, writes=(1,), is_bridge=True), "bufferization.materialize_in_destination")
describe(Traits(Role.ACCESS, Purity.MAY_TRAP, is_bridge=True), "bufferization.to_tensor", "bufferization.to_buffer")


@op("bufferization.alloc_tensor")
def alloc_tensor(reader: Reader, op: Op) -> None:
    reader.has_layout_demands |= "memory_space" in op.handle.attributes
    sizes, copies, _ = reader.numbers(op.handle.attributes["operandSegmentSizes"])
    if copies and (source := reader.operand(op, sizes, READ)):
        reader.result(op, storage=Storage.FRESH, shape=source.value.shape)
    else:
        shape = reader.mixed(op.handle.result.type.shape, operands_of(op.handle, 0, sizes))
        reader.result(op, storage=Storage.EMPTY, shape=shape)


@alloc_tensor.result_layout
def _alloc_tensor_layout(layouts: Layouts, result: Value) -> Layout:
    assert result.op is not None
    space = result.op.handle.attributes.get("memory_space")
    if space is not None:
        return Layout(space=None if isinstance(space, ir.IntegerAttr) and not space.value else space)
    if result.op.operands:
        return Layout(space=layouts.of[result.op.operands[0].value].space)
    return layouts.new(result.type, result.handle.location)


@alloc_tensor.buffer_form
def _alloc_tensor(rewriter: Rewriter, op: Op) -> None:
    if not op.operands:
        allocate_if_used(rewriter, op, rewriter.reader.numbers(op.handle.attributes["operandSegmentSizes"])[0])
        return
    (source,) = op.operands
    fresh = rewriter.alloc(op.results[0], rewriter.dynamic_sizes(source.value))
    if source.needs:
        rewriter.build.copy(rewriter.buffer(source), fresh)
    rewriter.replace(op)


@op("bufferization.dealloc_tensor")
def dealloc_tensor(reader: Reader, op: Op) -> None:
    """Freeing destroys the contents. If they are still needed, or are not ours, nothing is freed."""
    reader.operand(op, 0, OVERWRITE._replace(pin=Pin.FIRST))


@dealloc_tensor.buffer_form
def _dealloc_tensor(rewriter: Rewriter, op: Op) -> None:
    (operand,) = op.operands
    if operand.in_place and not (rewriter.reader.options.dealloc or rewriter.reader.options.arena):
        rewriter.build.create("memref.dealloc", [rewriter.buffer(operand)])
    rewriter.replace(op)


@op("bufferization.materialize_in_destination")
def materialize_in_destination(reader: Reader, op: Op) -> None:
    reader.operand(op, 0, READ)
    reader.tie(op, 1, OVERWRITE._replace(pin=Pin.FIRST, copies=0))


@materialize_in_destination.buffer_form
def _materialize(rewriter: Rewriter, op: Op) -> None:
    if op.results and _is_promise_broken(op):
        cause = "the destination's buffer cannot be written here, since its old contents are needed later"
        raise InplaceError.at(op.handle.location, f"{cause}; read them first, or from an alloc_tensor copy")
    source, target = rewriter.operands(op)
    is_there = source == target or (op.results and rewriter.is_self_copy(op.operands[1]))
    if op.operands[0].needs and not is_there:
        rewriter.build.copy(source, target)
    rewriter.replace(op, *[target] * len(op.results))


def _is_promise_broken(op: Op) -> bool:
    """Is it meant for memory that others see, and kept from it? Anywhere else a new buffer does as well."""
    operand, has_conflict = op.operands[1], False
    while True:
        has_conflict |= isinstance(operand.reason, Conflict)
        value = operand.value
        if len(value.sources) != 1 or value.sources[0].access.writes:
            break
        operand = value.sources[0]
    is_for_caller = value.op is None and value.storage is Storage.FRESH and not op.results[0].uses
    return has_conflict and (is_for_caller or value.storage is Storage.BORROWED)


@op("bufferization.to_tensor")
def to_tensor(reader: Reader, op: Op) -> None:
    """Without `restrict` other tensors may share the buffer, so it is not written even if it is `writable`."""
    reader.has_layout_demands = True
    attributes = op.handle.attributes
    reader.result(
        op, storage=Storage.BORROWED if "writable" in attributes and "restrict" in attributes else Storage.READ_ONLY
    )


@to_tensor.result_layout
def _to_tensor_layout(layouts: Layouts, result: Value) -> Layout:
    assert result.op is not None
    return layout_of(result.op.handle.operands[0].type)


@to_tensor.buffer_form
def _to_tensor(rewriter: Rewriter, op: Op) -> None:
    (result,) = op.results
    rewriter.buffers[result] = op.handle.operands[0]
    if any(operand.op.model is unknown.MODEL for operand in result.uses):
        rewriter.tensors.add(result)
        if "writable" in op.handle.attributes:  # what has been bufferized may still be reading it
            del op.handle.attributes["writable"]
    else:
        rewriter.replace(op)


@op("bufferization.to_buffer")
def to_buffer(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    reader.operand(op, 0, Access(reads=True, writes="read_only" not in op.handle.attributes, escapes=True))


@to_buffer.accepts_layout
def _fits_result(layouts: Layouts, operand: Operand, layout: Layout) -> bool:
    if layouts.is_left_as_tensor(operand.value):
        return True
    return fits(layout, layout_of(operand.op.handle.result.type), operand.value.type.shape)


@to_buffer.buffer_form
def _to_buffer(rewriter: Rewriter, op: Op) -> None:
    (operand,), result = op.operands, op.handle.result
    if operand.in_place and rewriter.layouts.is_left_as_tensor(operand.value):
        op.handle.operands[0] = operand.value.handle  # a parallel loop's init, at times
    else:
        result.replace_all_uses_with(rewriter.buffer(operand, layout_of(result.type)))
        rewriter.replace(op)


hint(
    Hints(copies_operands=True, has_memory_space=lambda op: "memory_space" in op.attributes),
    "bufferization.alloc_tensor",
)
hint(Hints(always_returns=True), "bufferization.dealloc_tensor", "bufferization.dealloc")
hint(Hints(always_returns=True, materializes=True), "bufferization.materialize_in_destination")
hint(Hints(has_memory_space=lambda op: op.operands[0].type.memory_space is not None), "bufferization.to_tensor")
