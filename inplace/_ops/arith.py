"""Constants become read-only globals, a select chooses between buffers, and elementwise ops become loops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inplace._analysis.model.program import Op, Operand, Storage
from inplace._mlir import ir
from inplace._mlir.builder import Builder, operands_of
from inplace._mlir.symbols import index_symbols
from inplace._mlir.types import Layout, is_tensor, memref_type
from inplace._mlir.walk import children
from inplace._ops.forms import pass_on
from inplace._ops.globals import Contents, contents_of, create_global
from inplace._ops.models import op
from inplace._ops.tensor import in_space_of_operand
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import PASS, READ, Reader
from inplace._registry import DestinationForm, Hints, Purity, Role, Traits, describe, hint

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

_DIVISIONS = ("divs", "divu", "ceildivs", "ceildivu", "floordivs", "rems", "remu")

describe(Traits(Role.MENTION, Purity.PURE), "complex.*")
describe(Traits(Role.MENTION, Purity.PURE, is_arithmetic=True), "arith.*", "index.*", "math.*")
describe(Traits(Role.CHOOSE, Purity.PURE, is_arithmetic=True), "arith.select")
describe(
    Traits(Role.MENTION, Purity.MAY_TRAP, is_arithmetic=True),
    *(f"arith.{name}i" for name in _DIVISIONS),
    *(f"index.{name}" for name in _DIVISIONS),
    "math.ipowi",
)


@op("arith.constant")
def constant(reader: Reader, op: Op) -> None:
    reader.result(op, storage=Storage.READ_ONLY)


@constant.buffer_form
def _constant(rewriter: Rewriter, op: Op) -> None:
    (result,) = op.results
    type_, table = rewriter.type(result), op.handle.parent
    while not table.name.endswith(".module"):
        table = table.parent
    if table not in rewriter.shared:
        rewriter.shared[table] = _Globals(rewriter, table)
    name = rewriter.shared[table].name(contents_of(op.handle), type_, op.handle.location)
    rewriter.replace(op, rewriter.build.value("memref.get_global", [], type_, {"name": name}))


class _Globals:
    """The constant globals of one module. Attributes are unique, so they are compared without their data."""

    def __init__(self, rewriter: Rewriter, module: ir.Operation) -> None:
        self._alignment = rewriter.build.alignment
        self._symbols = index_symbols(children(module))
        self._body = module.regions[0].blocks[0]
        self._last: ir.Operation = None
        self._names: dict[tuple[Contents, ir.Type], ir.Attribute] = {}
        self._counts: dict[str, int] = {}

    def name(self, contents: Contents, type_: ir.Type, location: ir.Location) -> ir.Attribute:
        if (contents, type_) not in self._names:
            name = self._unused_name(type_)
            attributes = self._alignment | {
                "sym_name": ir.StringAttr.get(name),
                "sym_visibility": ir.StringAttr.get("private"),
                "type": ir.TypeAttr.get(type_),
                "constant": ir.UnitAttr.get(),
            }
            point = ir.InsertionPoint.after(self._last) if self._names else ir.InsertionPoint.at_block_begin(self._body)
            self._last = create_global(contents, attributes, location, point)
            self._names[contents, type_] = ir.FlatSymbolRefAttr.get(name)
        return self._names[contents, type_]

    def _unused_name(self, type_: ir.Type) -> str:
        stem = "__constant_" + "".join(f"{size}x" for size in type_.shape) + str(type_.element_type)
        while True:
            count = self._counts[stem] = self._counts.get(stem, -2) + 1
            name = stem if count < 0 else f"{stem}_{count}"
            if name not in self._symbols:
                return name


@op("arith.select", form=pass_on)
def select(reader: Reader, op: Op) -> None:
    if is_tensor(op.handle.operands[0].type):
        op.model = elementwise
        elementwise.effects(reader, op)
    else:
        targets = (reader.result(op),)
        reader.operand(op, 1, PASS, targets=targets)
        reader.operand(op, 2, PASS, targets=targets)


@op("arith.*", "math.*")
def elementwise(reader: Reader, op: Op) -> None:
    """These ops name no destination, so each result is a new buffer. A scalar operand applies to every element."""
    reader.operands(op, READ)
    shape = op.operands[0].value.shape
    reader.has_layout_demands |= shape is None
    for index in range(len(op.handle.results)):
        reader.result(op, index, Storage.FRESH, shape)


@elementwise.accepts_layout
def _has_rank(layouts: Layouts, operand: Operand, layout: Layout) -> bool:
    """Without a rank the loop is flat, which needs contiguous buffers. An unranked buffer may have any strides."""
    return operand.value.shape is not None


elementwise.result_layout(in_space_of_operand)


@elementwise.buffer_form
def _elementwise(rewriter: Rewriter, op: Op) -> None:
    """A linalg.generic whose payload is a clone of the op, and so has its flags and attributes."""
    build, inputs = rewriter.build, [rewriter.buffer(operand) for operand in op.operands]
    if inputs[0].type.has_rank:
        shape = build.shape(inputs[0])
        outputs = [rewriter.alloc_with_shape(result, shape) for result in op.results]
    else:
        inputs, outputs = _flat_buffers(rewriter, op, inputs)
    _for_each_element(build, op.handle, dict(zip((o.index for o in op.operands), inputs, strict=True)), outputs)
    rewriter.replace(op)


def _for_each_element(
    build: Builder, handle: ir.Operation, inputs: dict[int, ir.Value], outputs: list[ir.Value]
) -> ir.Operation:
    """`inputs` holds the shaped operands, by their positions."""
    block = build.elementwise(list(inputs.values()), outputs)
    scalar = handle.clone(ip=build.point).operation
    for position, element in zip(inputs, block.arguments, strict=False):
        scalar.operands[position] = element
    for result, output in zip(scalar.results, outputs, strict=True):
        result.set_type(output.type.element_type)
    build.create("linalg.yield", list(scalar.results))
    return block.owner.operation


def _in_destination(build: Builder, handle: ir.Operation, target: ir.Value) -> ir.Value:
    inputs = {position: value for position, value in enumerate(operands_of(handle)) if is_tensor(value.type)}
    return _for_each_element(build, handle, inputs, [target]).result


def _flat_buffers(rewriter: Rewriter, op: Op, buffers: list[ir.Value]) -> tuple[list[ir.Value], list[ir.Value]]:
    """The inputs and the new outputs, all unranked and contiguous, seen as one row each."""
    build = rewriter.build
    count = build.element_count(buffers[0])

    def flat(buffer: ir.Value) -> ir.Value:
        type_ = memref_type([None], buffer.type.element_type, Layout(space=buffer.type.memory_space))
        return build.reinterpret(buffer, type_, 0, [count], [1])

    for result in op.results:
        rewriter.buffers[result] = build.alloc_unranked(buffers[0], rewriter.type(result))
    return [flat(buffer) for buffer in buffers], [flat(rewriter.buffers[result]) for result in op.results]


def _splat_value(handle: ir.Operation) -> ir.Attribute | None:
    """A scalar constant cannot be a signed or an unsigned integer, though a tensor's elements can."""
    contents, element = contents_of(handle), handle.result.type.element_type
    is_integer = isinstance(element, ir.IntegerType) and element.is_signless
    has_scalars = is_integer or isinstance(element, ir.FloatType | ir.IndexType)
    if not has_scalars or isinstance(contents, str) or not isinstance(contents, ir.DenseElementsAttr):
        return None
    return contents.get_splat_value() if contents.is_splat else None


hint(Hints(is_cheap=True, splat=_splat_value), "arith.constant")
hint(Hints(with_destination=DestinationForm("linalg.generic", _in_destination)), "arith.*", "math.*")
