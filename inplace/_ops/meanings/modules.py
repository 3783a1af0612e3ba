"""Modules, functions and globals."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence

from inplace._analysis.checker.symbolic.code import (
    Argument,
    Block,
    Function,
    Global,
    Kind,
    Module,
    Origin,
    Parameter,
    Sort,
    Variable,
)
from inplace._mlir import ir
from inplace._mlir.symbols import is_private, symbol_name
from inplace._mlir.walk import children, nested_ops
from inplace._ops.meanings.lifter import Lifter, Meaning, Types, Unsupported, meaning
from inplace._ops.meanings.scalars import contents
from inplace._registry import Purity, Role, traits_of

_SIZER = "_workspace_bytes"
_READERS = ("memref.load", "bufferization.to_tensor")
_GLOBALS = {"memref.global": "initial_value", "ml_program.global": "value"}


def lift(top: ir.Operation, described: Mapping[str, Meaning]) -> Module:
    module, types = Module(), Types()
    prefixes = {}
    for prefix, op in _symbols(top, ""):
        if op.name == "func.func":
            function = _declared(op, prefix + symbol_name(op), types)
            module.functions[function.name], prefixes[function] = function, prefix
        elif op.name in _GLOBALS:
            module.globals[prefix + symbol_name(op)] = _global(op, prefix + symbol_name(op), types)
        elif traits_of(op.name).purity is not Purity.PURE and not _is_declaration(op):
            module.loose.append(Origin(op.name, op))
    constants = [op.attributes["value"].value for op in nested_ops(top) if op.name == "func.constant"]
    for function, prefix in prefixes.items():
        function.sizer = module.functions.get(function.name + _SIZER)
        if len((region := function.origin.handle.regions[0]).blocks):
            function.body = _body(
                Lifter(module, function, types, described, prefix, [prefix + name for name in constants]), region
            )
    return module


def _is_declaration(op: ir.Operation) -> bool:
    if op.name.startswith(("transform.", "pdl.")):  # scripts for the compiler, which never run with the program
        return True
    return "sym_name" in op.attributes and not any(len(region.blocks) for region in op.regions)


def _symbols(table: ir.Operation, prefix: str) -> Iterator[tuple[str, ir.Operation]]:
    nested = 0
    for op in children(table):
        if traits_of(op.name).role is Role.MODULE:
            nested += 1
            yield from _symbols(op, f"{prefix}{symbol_name(op) if 'sym_name' in op.attributes else nested}::")
        else:
            yield prefix, op


def _body(lifter: Lifter, region: ir.Region) -> Block:
    try:
        return lifter.region(region)
    except Unsupported as error:
        with lifter.inside(lifter.function.inputs) as body:
            lifter.emit(Kind.YIELD, lifter.emit(Kind.UNKNOWN, [], lifter.function.outputs, f"this function {error}"))
        return body


def _declared(op: ir.Operation, name: str, types: Types) -> Function:
    signature = op.attributes["function_type"].value
    inputs, outputs = ([types[type_] for type_ in side] for side in (signature.inputs, signature.results))
    given = op.attributes.get("arg_attrs")
    parameters = [Parameter()] * len(inputs) if given is None else list(map(_parameter, given))
    return Function(name, Origin(op.name, op), not is_private(op), inputs, outputs, parameters)


def _parameter(given: ir.DictAttr) -> Parameter:
    def get(name: str, default: object = None) -> object:
        return given[name].value if name in given else default

    access = str(get("bufferization.access", "read" if "llvm.readonly" in given else "read-write"))
    is_written = "write" in access and bool(get("bufferization.writable", True))
    result = get("inplace.result", get("inplace.aliases_result"))
    home = result if isinstance(result, int) else None
    return Parameter("read" in access, is_written, home, "inplace.result" in given, "llvm.noalias" in given)


def _global(op: ir.Operation, name: str, types: Types) -> Global:
    attributes = op.attributes
    type_ = types[attributes["type"].value]
    is_constant = "constant" in attributes if op.name == "memref.global" else "is_mutable" not in attributes
    value = contents(op, _GLOBALS[op.name]) if _GLOBALS[op.name] in attributes else None
    return Global(name, type_, value, is_constant, not is_private(op), Origin(op.name, op))


def _named(lifter: Lifter, reference: ir.Attribute) -> str:
    return lifter.prefix + "::".join(ir.SymbolRefAttr(reference).value)


def _buffer_of(lifter: Lifter, reference: ir.Attribute, is_written: bool = False) -> Variable:
    found = lifter.module.globals.get(_named(lifter, reference))
    if found is None or found.type.shape is None or None in found.type.shape:
        raise Unsupported("names no global of a static shape")
    found.is_written |= is_written
    return lifter.value(Kind.GLOBAL, [], found.type._replace(sort=Sort.BUFFER), found)


@meaning("memref.get_global")
def _get_global(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    users = [use.owner.operation for use in op.result.uses]
    is_written = any(user.name not in _READERS or "writable" in user.attributes for user in users)
    return [_buffer_of(lifter, op.attributes["name"], is_written)]


@meaning("ml_program.global_load", "ml_program.global_load_const")
def _load_global(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return [lifter.read(_buffer_of(lifter, op.attributes["global"]))]


@meaning("ml_program.global_store")
def _store_global(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    return lifter.put(lifter.operands(op)[0], _buffer_of(lifter, op.attributes["global"], True))


def _function(lifter: Lifter, reference: ir.Attribute) -> Function:
    if (found := lifter.module.functions.get(_named(lifter, reference))) is None:
        raise Unsupported("names no func.func")
    return found


@meaning("func.constant")
def _address(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    function = _function(lifter, op.attributes["value"])
    uses = [(use.owner.operation.name, use.operand_number) for use in op.result.uses]
    function.is_address_taken |= any(use != ("func.call_indirect", 0) for use in uses)
    return [_number(function)]


def _number(function: Function) -> int:
    """Stands for its address, in any module."""
    return int.from_bytes(hashlib.sha256(function.name.encode()).digest()[:7])


@meaning("func.call")
def _call(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    callee = _function(lifter, op.attributes["callee"])
    is_external = not len(callee.origin.handle.regions[0].blocks)
    if is_external and callee.name.endswith(_SIZER) and callee.name.removesuffix(_SIZER) in lifter.module.functions:
        sizes = lifter.emit(Kind.PURE, lifter.operands(op), callee.outputs, callee.name)
        return [lifter.integer("maxs", size, 0) for size in sizes]
    arguments = lifter.operands(op)
    is_local = callee.name.rpartition("::")[0] == lifter.prefix.removesuffix("::")
    is_lent = is_local and any(map(lifter.homes.is_shown, arguments))
    if is_lent and callee not in lifter.inlined and _materializes(lifter, callee):
        return _inlined(lifter, callee, arguments)
    return _call_of(lifter, callee, arguments)


def _materializes(lifter: Lifter, function: Function) -> bool:
    """Itself, or through its callees."""
    found = [function]
    for each in found:
        for op in nested_ops(each.origin.handle):
            if op.name == "bufferization.materialize_in_destination" and len(op.results):
                return True
            callee = op.name == "func.call" and lifter.module.functions.get(_named(lifter, op.attributes["callee"]))
            found += [callee] if callee and callee not in found else []
    return False


def _inlined(lifter: Lifter, callee: Function, arguments: Sequence[Argument]) -> Sequence[Argument]:
    """Only here is it known in which memrefs the callee's tensors lie."""
    blocks = callee.origin.handle.regions[0].blocks
    if len(blocks) > 1:
        return _call_of(lifter, callee, arguments)
    lifter.module.calls.append((lifter.function, callee))
    lifter.inlined.append(callee)
    restricted = set(lifter.function.restricted)  # what the callee says of its arguments holds only while it runs
    with lifter.inside([]) as body:
        lifter.op(lifter.inline(blocks[0], arguments))
    lifter.function.restricted = restricted
    lifter.inlined.pop()
    return lifter.emit(Kind.SCOPE, [], callee.outputs, True, body)


def _call_of(lifter: Lifter, callee: Function, arguments: Sequence[Argument]) -> Sequence[Argument]:
    if callee.name:
        lifter.module.calls.append((lifter.function, callee))
        callee.is_called = True
    return lifter.emit(Kind.CALL, arguments, callee.outputs, callee)


@meaning("func.call_indirect")
def _call_indirect(lifter: Lifter, op: ir.Operation) -> Sequence[Argument]:
    """One of the functions whose addresses are taken, or else one from outside."""
    (address, *arguments), types = lifter.operands(op), lifter.result_types(op)
    inputs = [lifter.types[operand.type] for operand in op.operands]
    signature, arms = op.operands[0].type, []
    for callee in lifter.module.functions.values():
        is_possible = address == _number(callee) if isinstance(address, int) else callee.name in lifter.addressed
        if is_possible and callee.origin.handle.attributes["function_type"].value == signature:
            arms.append((lifter.integer("eq", address, _number(callee)), callee, arguments))
    arms.append(
        (1, Function("", lifter.origin, True, inputs, types, [Parameter()] * len(inputs)), [address, *arguments])
    )
    blocks = []
    for condition, callee, passed in arms:
        with lifter.inside([]) as block:
            lifter.emit(Kind.YIELD, _call_of(lifter, callee, passed))
        blocks.append((condition, block))
    return lifter.branch(blocks, types)
