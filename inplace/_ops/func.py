"""Functions, calls and returns, when function boundaries are bufferized."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from inplace._analysis.model.program import (
    Access,
    Block,
    Control,
    Function,
    Link,
    Op,
    Operand,
    Pin,
    Storage,
    Value,
    use,
)
from inplace._analysis.model.summary import Summary, group_aliases
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.own_types import name_of
from inplace._mlir.types import Layout, fits, is_sparse, is_tensor
from inplace._mlir.versions import RETIRED
from inplace._ops.models import op
from inplace._passes.homes import homes_of, is_out_parameter
from inplace._passes.layouts import Layouts
from inplace._passes.read.memory_classes import Origin
from inplace._passes.read.reader import OVERWRITE, READ, Reader
from inplace._registry import Purity, Role, Traits, describe

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

_ACCESSES = {"none": (False, False), "read": (True, False), "write": (False, True), "read-write": (True, True)}
_VIEWS = Access(keeps=True, link=Link.ANY)
_CONSUMED = ("bufferization.writable", "bufferization.buffer_layout")

describe(Traits(Role.FUNCTION, Purity.PURE), "func.func")
describe(Traits(Role.CALL), "func.call", "func.call_indirect")
describe(Traits(Role.RETURN), "func.return")
describe(Traits(Role.MENTION, Purity.PURE), "func.constant")


class _SymbolTables:
    """The functions that have been read. The block of a module stands for its table."""

    def __init__(self) -> None:
        self.functions: dict[tuple[Block, str], Function] = {}
        self.holders: dict[Function, Block] = {}


def has_boundaries(reader: Reader) -> bool:
    """Function boundaries are bufferized only if the filters allow all the ops that make them."""
    return reader.memo(_allows_boundaries, reader)


def _allows_boundaries(reader: Reader) -> bool:
    return all(map(reader.options._allows, ("func.func", "func.call", "func.return")))


def _argument_attributes(handle: ir.Operation, index: int) -> ir.DictAttr | dict[str, ir.Attribute]:
    attributes = handle.attributes.get("arg_attrs")
    return {} if attributes is None else attributes[index]


def _name(handle: ir.Operation) -> str:
    try:
        return str(handle.attributes["sym_name"].value_bytes, "utf-8")
    except UnicodeDecodeError:
        raise InplaceError.at(handle, "this function's name is not UTF-8; rename it") from None


@op("func.func", follows_parent=True)
def func(reader: Reader, op: Op) -> None:
    """A function whose boundary is not bufferized gets tensors that it may not write."""
    handle = op.handle
    function = reader.function(_name(handle), handle)
    tables = reader.memo(_SymbolTables)
    tables.functions[op.block, function.name] = op.callee = function
    tables.holders[function] = op.block
    is_bufferized = has_boundaries(reader)
    function.arguments = list(function.body.blocks[0].arguments) if function.body.blocks else []
    given = handle.attributes.get("arg_attrs")
    for argument in function.arguments:
        attributes = {} if given is None else given[argument.index]
        if "linalg.inplaceable" in attributes:
            raise InplaceError.at(handle, f"'linalg.inplaceable' is retired; write '{RETIRED['linalg.inplaceable']}'")
        is_writable = "bufferization.writable" not in attributes or attributes["bufferization.writable"].value
        argument.storage = Storage.FRESH if is_writable and is_bufferized else Storage.READ_ONLY
        argument.may_be_freed = True
        reader.has_layout_demands |= "bufferization.buffer_layout" in attributes
    if is_bufferized:
        _warn_of_tensor_likes(reader, handle)
    if not is_bufferized:
        reader.tensor_arguments.update(function.arguments)
        return
    function.homes = homes_of(handle)
    if not function.body.blocks:
        function.declared = _with_homes(_declared_summary(reader, handle), function)


def _warn_of_tensor_likes(reader: Reader, handle: ir.Operation) -> None:
    """The bindings cannot ask a type for its interfaces, so its name has to tell."""
    signature, warned = handle.attributes["function_type"], reader.memo(_warned_names)
    for name in reader.memo(_undescribed_names, signature):
        if name not in warned:
            warned.add(name)
            cause = f"!{name} is left as it is; if it is tensor-like, give its buffer type with --ops FILE"
            reader.warnings.append(InplaceError.at(handle, cause))


def _warned_names() -> set[str]:
    return set()


def _undescribed_names(signature: ir.Attribute) -> list[str]:
    others = (t for t in (*signature.value.inputs, *signature.value.results) if not (is_tensor(t) or is_sparse(t)))
    return [name for name in map(name_of, others) if name.endswith("tensor")]


def _is_bufferized(reader: Reader, handle: ir.Operation) -> bool:
    return has_boundaries(reader)


def _declared_summary(reader: Reader, handle: ir.Operation) -> Summary:
    """An external function does what `bufferization.access` says, or else the worst."""
    signature = handle.attributes["function_type"].value
    worst = worst_summary(reader, signature.inputs, signature.results)
    accesses = {}
    for index in worst.reads:
        attributes = _argument_attributes(handle, index)
        name = attributes["bufferization.access"].value if "bufferization.access" in attributes else "read-write"
        accesses[index] = _ACCESSES[name]
    return worst._replace(
        reads=frozenset(index for index, (reads, _) in accesses.items() if reads),
        writes=frozenset(index for index, (_, writes) in accesses.items() if writes),
    )


def _with_homes(summary: Summary, function: Function) -> Summary:
    homes, at_home = function.homes, frozenset(function.homes)
    if not homes:
        return summary
    others = [(result, arguments) for results, arguments in summary.aliases for result in results - at_home]
    rest = sorted(summary.shuffled - at_home)
    return summary._replace(
        reads=summary.reads - {home for home in homes.values() if is_out_parameter(function.handle, home)},
        writes=summary.writes.union(homes.values()),
        aliases=group_aliases([*others, *((result, frozenset([home])) for result, home in homes.items())]),
        siblings=frozenset((rest[0], result) for result in rest[1:]),
        read_only=summary.read_only - at_home,
        static=summary.static - at_home,
        borrowed=summary.borrowed - at_home,
        shuffled=frozenset(rest),
        equivalents=frozenset(homes.items()),
    )


def worst_summary(reader: Reader, inputs: Sequence[ir.Type], outputs: Sequence[ir.Type]) -> Summary:
    """A result may be a constant, or a view of the callee's data or of a memref, unless the caller is to free it."""
    arguments = frozenset(k for k, type_ in enumerate(inputs) if is_tensor(type_))
    results = [k for k, type_ in enumerate(outputs) if is_tensor(type_)]
    foreign = frozenset(() if reader.options.dealloc else results)
    return Summary(
        reads=arguments,
        writes=arguments,
        aliases=group_aliases((result, arguments) for result in results),
        siblings=frozenset((results[0], result) for result in results[1:]),
        read_only=foreign,
        static=foreign,
        borrowed=foreign,
        shuffled=frozenset(results),
    )


@func.buffer_form
def _signature(rewriter: Rewriter, op: Op) -> None:
    handle, function, layouts = op.handle, op.callee, rewriter.layouts
    if function is None or not has_boundaries(rewriter.reader):
        return
    signature = handle.attributes["function_type"].value
    inputs, results = signature.inputs, signature.results
    for types, layout in ((inputs, partial(layouts.argument, handle)), (results, partial(layouts.result, function))):
        for index, mlir in enumerate(types):
            if is_tensor(mlir):
                type_ = rewriter.reader.type(mlir, handle)
                types[index] = type_.memref(layout(index, type_))
    handle.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, results))
    rewriter.afterwards.append(partial(_drop_spent_attributes, handle))


def _drop_spent_attributes(handle: ir.Operation) -> None:
    if "arg_attrs" in handle.attributes:
        kept = [{n.name: n.attr for n in given if n.name not in _CONSUMED} for given in handle.attributes["arg_attrs"]]
        handle.attributes["arg_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(attributes) for attributes in kept])


@op("func.call")
def call(reader: Reader, op: Op) -> None:
    read_call(reader, op)
    reader.afterwards.append(partial(_resolve, reader, op))


def read_call(reader: Reader, op: Op) -> None:
    op.control = Control.CALL
    reader.results(op, Storage.FRESH)
    reader.operands(op, READ)
    _view_memory(reader, op)
    reader.functions[op.block.region].calls.append(op)


def _view_memory(reader: Reader, op: Op) -> None:
    """A result may lie in a memref that the callee was given or has found. The callee's summary says which can."""
    if not (reader.shared and op.results):
        return
    tags = reader.memory.tags(operands_of(op.handle)) | {Origin.UNKNOWN}
    for result in op.results:
        state = reader.state(op, result, tags, result)
        use(op, -1, state, _VIEWS, targets=(result,)).edge = result.index


def _resolve(reader: Reader, op: Op) -> None:
    op.callee = find(reader, op, op.handle.attributes["callee"].value)
    # The rewrites may know this before the engine has summarized the callee.
    for result in op.results if op.callee.homes else ():
        if home := _home(result):
            is_out = is_out_parameter(op.callee.handle, home.index)
            home.access, home.targets = OVERWRITE if is_out else READ._replace(writes=True), (result,)
            result.sources, result.storage = [home], Storage.DERIVED


def _home(result: Value) -> Operand | None:
    """The operand of a call in whose buffer the callee leaves this result."""
    assert result.op is not None
    position = _callee(result.op).homes.get(result.index)
    if position is None:
        return None
    operands = result.op.operands  # in order, and then the hidden ones
    return operands[bisect_left(operands, True, key=lambda operand: not 0 <= operand.index < position)]


def find(reader: Reader, op: Op, name: str) -> Function:
    """The function that `op` means by this name."""
    found: Function | None = None
    block: Block | None = op.block
    tables = reader.memo(_SymbolTables)
    while found is None and block is not None:
        outer = block.region.op
        found, block = tables.functions.get((block, name)), outer.block if outer else None
    return found or tables.functions[tables.holders[reader.functions[op.block.region]], name]


@op("func.return")
def return_(reader: Reader, op: Op) -> None:
    op.control = Control.RETURN
    reader.operands(op, READ)
    function = reader.functions[op.block.region]
    function.returns.append(op)
    for operand in op.operands:
        if operand.index in function.homes:
            operand.access = READ._replace(pin=Pin.ALWAYS)


call.only_if(_is_bufferized)
return_.only_if(_is_bufferized)


def _callee(op: Op) -> Function:
    assert op.callee is not None
    return op.callee


def _parameter(layouts: Layouts, operand: Operand) -> Layout:
    return layouts.argument(_callee(operand.op).handle, operand.index, operand.value.type)


@call.accepts_layout
def _fits_parameter(layouts: Layouts, operand: Operand, layout: Layout) -> bool:
    return fits(layout, _parameter(layouts, operand), operand.value.type.shape)


@call.result_layout
def _call_layout(layouts: Layouts, result: Value) -> Layout:
    assert result.op is not None
    if home := _home(result):
        return layouts.given(home)
    layout = layouts.result(_callee(result.op), result.index, result.type)
    return Layout(space=layout.space) if _copied_view(layouts, result) else layout


def _copied_view(layouts: Layouts, result: Value) -> Operand | None:
    return next((source for source in result.sources if source.index < 0 and not layouts.in_place(source)), None)


@call.buffer_form
def pass_buffers(rewriter: Rewriter, op: Op) -> None:
    at_home = {home: result for result in op.results if (home := _home(result))}
    for operand in op.operands:
        if operand.index >= 0:
            buffer = op.handle.operands[operand.index] = rewriter.buffer(operand, _parameter(rewriter.layouts, operand))
            if result := at_home.get(operand):
                result.handle.set_type(buffer.type)
                is_own = rewriter.in_place(operand)
                own = rewriter.buffers[operand.value] if is_own else rewriter.build.cast(buffer, rewriter.type(result))
                rewriter.buffers[result] = own
    for result in op.results:
        if result.index in _callee(op).homes:
            continue
        if view := _copied_view(rewriter.layouts, result):
            result.handle.set_type(result.type.memref(rewriter.layouts.result(_callee(op), result.index, result.type)))
            rewriter.build.move_to_point(ir.InsertionPoint.after(op.handle), op.handle.location)
            rewriter.copy_as(result, result.handle, view.needs)
        else:
            rewriter.retype(result)


@return_.accepts_layout
def _fits_result(layouts: Layouts, operand: Operand, layout: Layout) -> bool:
    function = layouts.reader.functions[operand.op.block.region]
    if layouts.is_left_as_tensor(operand.value) or operand.index in function.homes:
        return True
    if not layout.shares_space(layouts.returned(function, operand.value.type, layout)):
        return False
    if layouts.options.dealloc and layouts.is_visible(function) and _may_repeat(layouts, operand, layout):
        return False  # the caller owns it, and may write to it
    if layouts.options.function_boundary_type_conversion != "identity-layout-map":
        return True
    return fits(layout, Layout(space=layout.space), operand.value.type.shape)


def _may_repeat(layouts: Layouts, operand: Operand, layout: Layout) -> bool:
    spans = zip(layout.strides or (), operand.value.type.shape or (), strict=False)
    return layouts.reader.has_repeating_views and any(not stride and size != 1 for stride, size in spans)


@return_.buffer_form
def _return(rewriter: Rewriter, op: Op) -> None:
    for operand in op.operands:
        if operand.index >= 0:
            layout = rewriter.layouts.result(rewriter.function, operand.index, operand.value.type)
            op.handle.operands[operand.index] = _returned(rewriter, operand, layout)


def _returned(rewriter: Rewriter, operand: Operand, layout: Layout) -> ir.Value:
    """Whoever bufferizes a tensor that we leave can give it the layout that is asked for, and copy only if need be."""
    value, layouts = operand.value, rewriter.layouts
    if rewriter.in_place(operand) and layouts.is_left_as_tensor(value):
        attributes = {"read_only": ir.UnitAttr.get()}
        return rewriter.build.value("bufferization.to_buffer", [value.handle], value.type.memref(layout), attributes)
    return rewriter.buffer(operand, layout)
