"""The functions that take a workspace from outside the module, and those that tell its size."""

from __future__ import annotations

from collections.abc import Collection

from inplace._analysis.buffers.formulas import Atoms, Formula
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.builder import Builder
from inplace._mlir.rebuilding import entries, padded_attributes
from inplace._mlir.symbols import Name, claim_name, is_private, name_of, symbol_name
from inplace._mlir.types import DYNAMIC, is_tensor
from inplace._passes.arena.calls import bytes_type
from inplace._passes.arena.emitting import Emitter
from inplace._passes.buffers.kernels import is_in_kernel
from inplace._passes.buffers.sizes import FormulaInput
from inplace._passes.conventions.functions import References, functions_in, has_body, set_entries, set_signature
from inplace._passes.homes import is_out_parameter

WORKSPACE = "inplace.workspace"
_C_INTERFACE = "llvm.emit_c_interface"


def find_takers(module: ir.Operation) -> set[Name]:
    """The functions that are to take one. This is asked before their tensors are gone."""
    return {name_of(function) for function in functions_in(module) if _takes_one(function)}


def _takes_one(function: ir.Operation) -> bool:
    """A declaration with no ranked tensor is taken for a function of a C library."""
    if (has_body(function) and is_private(function)) or is_in_kernel(function):
        return False
    if (said := function.attributes.get(WORKSPACE)) is not None:
        if not isinstance(said, ir.BoolAttr):
            raise InplaceError.at(function, f"'{WORKSPACE}' of a function must be true or false")
        return bool(said.value)
    signature = function.attributes["function_type"].value
    types = (*signature.inputs, *signature.results)
    return has_body(function) or any(isinstance(type_, ir.RankedTensorType) and is_tensor(type_) for type_ in types)


def sizer_name(function: ir.Operation) -> str:
    return f"{symbol_name(function)}_workspace_bytes"


def call_only_by_name(module: ir.Operation, names: Collection[Name]) -> list[ir.Operation]:
    """A function that takes more arguments has another type. Its address becomes that of one that calls it.

    Returns the functions of these names.
    """
    references, functions = References(module), functions_in(module)
    takers = [function for function in functions if name_of(function) in names]
    for function in takers:
        if sizer_name(function) in references.names:
            raise InplaceError.at(function, f"@{sizer_name(function)} is to give its workspace's size, but is taken")
        if references.is_named_by_unknown_op(function):
            way = f"say '{WORKSPACE} = false' in its attributes"
            raise InplaceError.at(function, f"an unknown op names this function, so it cannot take a workspace; {way}")
    for function in filter(references.values, functions):
        if name_of(function) in names or (has_body(function) and is_private(function) and references.calls(function)):
            _redirect(function, references)
    return takers


def _redirect(function: ir.Operation, references: References) -> None:
    name = claim_name(f"{symbol_name(function)}_indirect", references.names)
    signature = function.attributes["function_type"].value
    build = Builder(0).before(function)
    build = build.inside(build.private_function(name, signature), signature.inputs)
    call = build.call(symbol_name(function), list(build.point.block.arguments), signature.results, {})
    build.return_(list(call.results))
    for value in references.values(function):
        value.attributes["value"] = ir.FlatSymbolRefAttr.get(name)


def dynamic_sizes(function: ir.Operation) -> list[FormulaInput]:
    """The parameters of the function that tells the size."""
    types = function.attributes["function_type"].value.inputs
    return [
        FormulaInput(number, axis)
        for number, type_ in enumerate(types)
        if isinstance(type_, ir.MemRefType) and not is_out_parameter(function, number)
        for axis, size in enumerate(type_.shape)
        if size == DYNAMIC
    ]


def declare(function: ir.Operation, atoms: Atoms, build: Builder) -> Formula:
    """Give an external function its workspace, and ask its own module for the size."""
    sizes, signature = dynamic_sizes(function), function.attributes["function_type"].value
    _add_sizer(function, len(sizes), build)
    for name, attribute in padded_attributes(function, 1, 0).items():
        function.attributes[name] = attribute
    set_signature(function, [*signature.inputs, bytes_type()], signature.results)
    mark(function)
    return atoms.get("call", [atoms.get("input", (), size, True) for size in sizes], sizer_name(function), True)


def define(function: ir.Operation, size: Formula, build: Builder) -> None:
    """The function has its workspace already."""
    sizes = dynamic_sizes(function)[:-1]
    inner = build.before(function).inside(_add_sizer(function, len(sizes), build), [build.index_type] * len(sizes))
    given = dict(zip(sizes, inner.point.block.arguments, strict=True))
    inner.return_([inner.index(Emitter(inner, given.__getitem__)(size))])


def mark(function: ir.Operation) -> None:
    given = entries(function, "arg_attrs", len(function.attributes["function_type"].value.inputs))
    given[-1][WORKSPACE] = ir.UnitAttr.get()
    set_entries(function, "arg_attrs", given)


def _add_sizer(function: ir.Operation, count: int, build: Builder) -> ir.Operation:
    attributes = {
        name: function.attributes[name] for name in ("sym_visibility", _C_INTERFACE) if name in function.attributes
    }
    attributes["sym_name"] = ir.StringAttr.get(sizer_name(function))
    attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get([build.index_type] * count, [build.index_type]))
    after = build.at(ir.InsertionPoint.after(function), function.location)
    return after.create(function.name, attributes=attributes, regions=1)
