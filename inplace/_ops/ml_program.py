"""Globals. A load is a view of the global, which is copied only if a store may come while it is needed."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from inplace._analysis.model.program import Access, Function, Op, Pin, Storage, Value, use
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.types import Layout, is_tensor
from inplace._ops import unknown
from inplace._ops.registry import Hints, Purity, Role, Traits, describe, hint, op
from inplace._passes.bufferize.globals import contents_of, create_global
from inplace._passes.bufferize.rewriter import Rewriter
from inplace._passes.read.reader import PASS, READ, Reader

_STORE = Access(writes=True, pin=Pin.ALWAYS)

describe(Traits(Role.MENTION, Purity.PURE), "ml_program.global", "ml_program.global_load_const")
describe(Traits(Role.ACCESS, is_bridge=True), "ml_program.global_load", "ml_program.global_store")
hint(Hints(always_returns=True), "ml_program.global_load", "ml_program.global_store")


def _symbol(op: Op) -> ir.Attribute:
    return op.handle.attributes["global"]


def _state(reader: Reader, op: Op, like: Value) -> Value:
    """The global, as an argument that the function has without saying so."""
    function = reader.functions[op.block.region]
    key = (function, _symbol(op))
    if key not in reader.cache:
        entry = function.body.blocks[0]
        state = reader.cache[key] = Value(like.shape, like.size, entry, None, -1, Storage.STATE, None, like.type)
        entry.arguments.append(state)
        reader.afterwards.append(partial(_add_hidden_stores, reader, function, state, _symbol(op)))
    found: Value = reader.cache[key]
    return found


def _add_hidden_stores(reader: Reader, function: Function, state: Value, symbol: ir.Attribute) -> None:
    """A call may store to the global, and so may the caller once the function has returned."""
    if storers := _storers(reader, symbol):
        for leaving in _leaving(reader, function):
            if _callee(leaving) in storers:
                use(leaving, -1, state, _STORE)


def _leaving(reader: Reader, function: Function) -> list[Op]:
    """The function's calls and returns."""
    if ("leaving", function) not in reader.cache:
        reader.cache["leaving", function], pending = [], [function.body]
        while pending:
            ops = [inner for block in pending.pop().blocks for inner in block.ops]
            pending += [region for inner in ops for region in inner.regions]
            reader.cache["leaving", function] += [inner for inner in ops if inner.name in unknown.LEAVING]
    found: list[Op] = reader.cache["leaving", function]
    return found


def _callee(op: Op) -> str | None:
    """None if control may go to any function."""
    return str(op.handle.attributes["callee"].value) if op.name == "func.call" else None


def _storers(reader: Reader, symbol: ir.Attribute) -> set[str | None]:
    """The functions that may store to the global before they return, by name; and None, if there are any."""
    if "callers" not in reader.cache:
        reader.cache["callers"] = defaultdict(set)
        for function in reader.program.functions:
            for call in _leaving(reader, function):
                if call.name != "func.return":
                    reader.cache["callers"][_callee(call)].add(function.name)
    found: set[str | None] = reader.cache.get(("storers", symbol), set())
    if found and None not in found:
        found.add(None)
        pending = list(found)
        while pending:
            callers = reader.cache["callers"][pending.pop()] - found
            found |= callers
            pending += callers
    return found


def _get(rewriter: Rewriter, op: Op, value: Value) -> ir.Value:
    name = ir.FlatSymbolRefAttr.get(ir.SymbolRefAttr(_symbol(op)).value[-1])
    return rewriter.build.value("memref.get_global", [], value.type.memref(Layout()), {"name": name})


@op("ml_program.global")
def global_(reader: Reader, op: Op) -> None:
    if not op.handle.attributes["type"].value.has_static_shape:
        raise InplaceError.at(op.handle, "a global needs a static shape to become a memref.global")


@global_.only_if
def _holds_tensor(reader: Reader, handle: ir.Operation) -> bool:
    return is_tensor(handle.attributes["type"].value)


@global_.buffer_form
def _global(rewriter: Rewriter, op: Op) -> None:
    given = op.handle.attributes
    attributes = {name: given[name] for name in ("sym_name", "sym_visibility") if name in given}
    attributes["type"] = ir.TypeAttr.get(rewriter.reader.type(given["type"].value, op.handle).memref(Layout()))
    if "is_mutable" not in given:
        attributes["constant"] = ir.UnitAttr.get()
    contents = contents_of(op.handle) if "value" in given else ir.UnitAttr.get()
    is_external = type(contents) is ir.Attribute and str(contents).startswith("#ml_program.extern")
    create_global(None if is_external else contents, attributes, op.handle.location, rewriter.build.point)
    rewriter.replace(op)


@op("ml_program.global_load_const")
def global_load_const(reader: Reader, op: Op) -> None:
    reader.result(op, storage=Storage.READ_ONLY)


@op("ml_program.global_load")
def global_load(reader: Reader, op: Op) -> None:
    result = reader.result(op)
    use(op, -1, _state(reader, op, result), PASS, targets=(result,))


@global_load_const.buffer_form
@global_load.buffer_form
def _global_load(rewriter: Rewriter, op: Op) -> None:
    buffer = _get(rewriter, op, op.results[0])
    for state in op.operands:
        rewriter.buffers[state.value] = buffer
        buffer = rewriter.buffer(state)
    rewriter.replace(op, buffer)


@op("ml_program.global_store")
def global_store(reader: Reader, op: Op) -> None:
    source = reader.operand(op, 0, READ)
    assert source is not None
    reader.cache.setdefault(("storers", _symbol(op)), set()).add(reader.functions[op.block.region].name)
    use(op, -1, _state(reader, op, source.value), _STORE._replace(copies=0))


@global_store.buffer_form
def _global_store(rewriter: Rewriter, op: Op) -> None:
    source, state = op.operands
    if not rewriter.is_self_copy(state):
        rewriter.build.copy(rewriter.buffer(source), _get(rewriter, op, source.value))
    rewriter.replace(op)


for _model in (global_load_const, global_load, global_store):
    _model.only_if(lambda reader, handle: unknown.touches_tensors(handle))
