"""Ops by which a program asks for a buffer, names one, or crosses between tensors and buffers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inplace._analysis.model.program import Access, Op, Operand, Pin, Storage, Value, use
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Flag, operands_of
from inplace._mlir.types import Layout, fits, layout_of
from inplace._ops.models import op
from inplace._ops.tensor import allocate_if_used
from inplace._passes.homes import AT_HOME
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import KEEPS_CONTENTS, OVERWRITE, PASS, READ, TEMPORARY, Reader
from inplace._passes.read.shared_memory import STORE
from inplace._registry import Conversion, Hints, Purity, Role, Traits, describe, hint

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter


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
    if source.needs and op.results[0].needed:
        rewriter.build.copy(rewriter.buffer(source), fresh)
    rewriter.replace(op)


@op("bufferization.dealloc_tensor")
def dealloc_tensor(reader: Reader, op: Op) -> None:
    """It ends the buffer. Only a constant or a global, or a tensor that is still needed, is not freed."""
    reader.operand(op, 0, OVERWRITE._replace(pin=Pin.FIRST, frees=True))


@dealloc_tensor.buffer_form
def _dealloc_tensor(rewriter: Rewriter, op: Op) -> None:
    if rewriter.in_place(op.operands[0]):
        rewriter.build.dealloc(rewriter.buffer(op.operands[0]))
    rewriter.replace(op)


@op("bufferization.materialize_in_destination")
def materialize_in_destination(reader: Reader, op: Op) -> None:
    source = reader.operand(op, 0, READ)
    assert source is not None
    if AT_HOME in op.handle.attributes:  # callers know of this write, and give the function a copy if need be
        reader.tie(op, 1, OVERWRITE._replace(pin=Pin.ALWAYS, copies=0))
    elif len(op.handle.results):
        reader.tie(op, 1, OVERWRITE._replace(pin=Pin.FIRST, copies=0, materializes=True))
    else:
        use(op, -1, reader.state_of(op, op.handle.operands[1], source.value), STORE._replace(copies=0))


@materialize_in_destination.buffer_form
def _materialize(rewriter: Rewriter, op: Op) -> None:
    source, target = rewriter.operands(op)
    if op.operands[0].needs and source != target and not rewriter.is_self_copy(op.operands[1]):
        rewriter.build.copy(source, target)
    rewriter.replace(op, *[target] * len(op.results))


@op("bufferization.to_tensor", converts=Conversion.TO_TENSOR)
def to_tensor(reader: Reader, op: Op) -> None:
    """A view of the memref. Without `restrict` other tensors may share it, so it is not written even if `writable`."""
    reader.has_layout_demands = True
    memref, attributes, result = op.handle.operands[0], op.handle.attributes, reader.result(op)
    result.is_temporary = TEMPORARY in attributes
    is_writable = "writable" in attributes and "restrict" in attributes and not _repeats_elements(memref.type)
    use(op, -1, reader.state_of(op, memref, result), PASS._replace(protects=not is_writable), targets=(result,))


def _repeats_elements(memref: ir.Type) -> bool:
    """Does a static stride fail to step over the smaller ones, as in a broadcast or a sliding window?"""
    strides, reach = layout_of(memref).strides, 0
    axes = zip(strides, memref.shape, strict=True) if strides else ()
    for stride, size in sorted((abs(stride), size) for stride, size in axes if stride is not None and size != 1):
        if stride <= reach:
            return True
        reach += stride * max(size - 1, 0)
    return False


@to_tensor.result_layout
def _to_tensor_layout(layouts: Layouts, result: Value) -> Layout:
    (load,) = result.sources
    layout = layout_of(load.op.handle.operands[0].type)
    return layout if layouts.in_place(load) else Layout(space=layout.space)


@to_tensor.buffer_form
def _to_tensor(rewriter: Rewriter, op: Op) -> None:
    load, (result,), memref = op.operands[0], op.results, op.handle.operands[0]
    if rewriter.in_place(load):
        rewriter.buffers[result] = memref
    else:
        op.handle.operands[0] = rewriter.copy_as(result, memref, load.needs)
    if any(operand.op.model.stays_on_tensors and operand.index >= 0 for operand in result.uses):
        rewriter.tensors.add(result)
        if "writable" in op.handle.attributes:  # what has been bufferized may still be reading it
            del op.handle.attributes["writable"]
    else:
        rewriter.replace(op)


@op("bufferization.to_buffer", converts=Conversion.TO_BUFFER)
def to_buffer(reader: Reader, op: Op) -> None:
    reader.has_layout_demands = True
    memory, result = reader.memory, op.handle.result
    is_read_only = not memory.is_freed(result) if "read_only" in op.handle.attributes else memory.is_only_read(result)
    exports = KEEPS_CONTENTS not in op.handle.attributes
    reader.operand(op, 0, Access(reads=True, writes=not is_read_only, escapes=True, exports=exports))


@to_buffer.accepts_layout
def _fits_result(layouts: Layouts, operand: Operand, layout: Layout) -> bool:
    if layouts.is_left_as_tensor(operand.value):
        return True
    return fits(layout, layout_of(operand.op.handle.result.type), operand.value.type.shape)


@to_buffer.buffer_form
def _to_buffer(rewriter: Rewriter, op: Op) -> None:
    (operand,), result = op.operands, op.handle.result
    if rewriter.in_place(operand) and rewriter.layouts.is_left_as_tensor(operand.value):
        op.handle.operands[0] = operand.value.handle  # a parallel loop's init, at times
    else:
        result.replace_all_uses_with(rewriter.buffer(operand, layout_of(result.type)))
        rewriter.replace(op)


def _open(build: Builder, store: ir.Operation) -> ir.Value:
    return build.writable_tensor(store.operands[1], store.operands[0].type)


def _unlock(load: ir.Operation) -> bool:
    if "restrict" not in load.attributes or "writable" in load.attributes:
        return False
    load.attributes["writable"] = ir.UnitAttr.get()
    return True


hint(
    Hints(copies_operands=True, has_memory_space=lambda op: "memory_space" in op.attributes),
    "bufferization.alloc_tensor",
)
hint(Hints(always_returns=True), "bufferization.dealloc_tensor", "bufferization.dealloc")
hint(
    Hints(always_returns=True, materializes=True, stores_to=lambda op: op.operands[1], opens=_open),
    "bufferization.materialize_in_destination",
)
hint(
    Hints(unlocks=_unlock, has_memory_space=lambda op: op.operands[0].type.memory_space is not None),
    "bufferization.to_tensor",
)
