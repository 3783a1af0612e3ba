"""Constants become read-only globals; a select chooses between buffers."""

from __future__ import annotations

from inplace._analysis.model.program import Access, Link, Op, Storage, Value
from inplace._mlir import ir
from inplace._mlir.types import Layout, is_tensor
from inplace._ops.registry import Hints, Purity, Role, Traits, describe, hint, op
from inplace._passes.bufferize.globals import Contents, contents_of, create_global
from inplace._passes.bufferize.rewriter import Rewriter, pass_on
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import PASS, Reader

_DIVISIONS = ("divs", "divu", "ceildivs", "ceildivu", "floordivs", "rems", "remu")

describe(Traits(Role.MENTION, Purity.PURE), "arith.*", "complex.*", "index.*", "math.*")
describe(Traits(Role.CHOOSE, Purity.PURE), "arith.select")
describe(
    Traits(Role.MENTION, Purity.MAY_TRAP),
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
        self._symbols = ir.SymbolTable(module)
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
    targets = (reader.result(op),)
    reader.operand(op, 1, PASS, targets=targets)
    reader.operand(op, 2, PASS, targets=targets)


@select.only_if
def _has_scalar_condition(reader: Reader, handle: ir.Operation) -> bool:
    return not is_tensor(handle.operands[0].type)


@op("arith.index_cast")
def index_cast(reader: Reader, op: Op) -> None:
    """MLIR has this op on memrefs, and leaves open whether the result is a view."""
    reader.operand(op, 0, Access(reads=True, link=Link.ANY), targets=(reader.result(op, storage=Storage.READ_ONLY),))


@index_cast.result_layout
def _index_cast_layout(layouts: Layouts, result: Value) -> Layout:
    return layouts.given(result.sources[0])


@index_cast.buffer_form
def _index_cast(rewriter: Rewriter, op: Op) -> None:
    op.handle.operands[0] = rewriter.buffer(op.operands[0])
    rewriter.retype(op.results[0])


def _splat_value(handle: ir.Operation) -> ir.Attribute | None:
    """A scalar constant cannot be a signed or an unsigned integer, though a tensor's elements can."""
    contents, element = contents_of(handle), handle.result.type.element_type
    is_integer = isinstance(element, ir.IntegerType) and element.is_signless
    has_scalars = is_integer or isinstance(element, ir.FloatType | ir.IndexType)
    if not has_scalars or isinstance(contents, str) or not isinstance(contents, ir.DenseElementsAttr):
        return None
    return contents.get_splat_value() if contents.is_splat else None


hint(Hints(is_cheap=True, splat=_splat_value), "arith.constant")
