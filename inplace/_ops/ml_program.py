"""Globals. A load is a view of the global, which is copied only if a store may come while it is needed."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from inplace._analysis.model.program import Op, Storage, Value, use
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._mlir.symbols import leaf_name
from inplace._mlir.types import Layout, is_tensor, touches_tensors
from inplace._ops.globals import contents_of, create_global
from inplace._ops.models import op
from inplace._passes.read.reader import PASS, READ, Reader
from inplace._passes.read.shared_memory import STORE
from inplace._registry import Hints, Purity, Role, Traits, describe, hint

if TYPE_CHECKING:
    from inplace._passes.bufferize.rewriter import Rewriter

describe(Traits(Role.MENTION, Purity.PURE), "ml_program.global", "ml_program.global_load_const")
describe(Traits(Role.ACCESS, is_bridge=True), "ml_program.global_load", "ml_program.global_store")

# On a load whose tensor may be updated in the global, since a store is sure to follow.
_WRITABLE = "inplace.writable"


def _name(op: Op) -> str:
    path = ir.SymbolRefAttr(op.handle.attributes["global"]).value
    if len(path) > 1:
        cause = "a memref.get_global cannot name a global of a nested module; move the global to this one"
        raise InplaceError.at(op.handle, cause)
    return str(path[0])


def _state(reader: Reader, op: Op, like: Value) -> Value:
    return reader.state(op, _name(op), {_name(op)}, like)


def _get(rewriter: Rewriter, op: Op, value: Value) -> ir.Value:
    name = ir.FlatSymbolRefAttr.get(_name(op))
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
    state = _state(reader, op, result)
    use(op, -1, state, PASS, targets=(result,))
    if _WRITABLE in op.handle.attributes and state.storage is not Storage.BORROWED:
        state.storage = Storage.BORROWED
        reader.afterwards.append(partial(_protect_other_loads, state))


def _protect_other_loads(state: Value) -> None:
    for load in state.uses:
        if load.targets and _WRITABLE not in load.op.handle.attributes:
            load.access = load.access._replace(protects=True)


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
    use(op, -1, _state(reader, op, source.value), STORE._replace(copies=0))


@global_store.buffer_form
def _global_store(rewriter: Rewriter, op: Op) -> None:
    source, state, *_ = op.operands
    if not rewriter.is_self_copy(state):
        rewriter.build.copy(rewriter.buffer(source), _get(rewriter, op, source.value))
    rewriter.replace(op)


for _model in (global_load_const, global_load, global_store):
    _model.only_if(lambda reader, handle: touches_tensors(handle))


def _unlock(load: ir.Operation) -> bool:
    load.attributes[_WRITABLE] = ir.UnitAttr.get()
    return True


def _open(build: Builder, store: ir.Operation) -> ir.Value:
    attributes = {"global": store.attributes["global"], _WRITABLE: ir.UnitAttr.get()}
    return build.value("ml_program.global_load", [], store.operands[0].type, attributes)


hint(Hints(always_returns=True, unlocks=_unlock), "ml_program.global_load")
hint(
    Hints(always_returns=True, stores_to=lambda store: leaf_name(store.attributes["global"]), opens=_open),
    "ml_program.global_store",
)
