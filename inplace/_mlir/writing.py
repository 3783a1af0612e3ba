"""Write a module so that the tool that the input came from can read it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from inplace._errors import InplaceError
from inplace._mlir import booleans, ir, parsing, stand_ins, versions
from inplace._mlir.printing import needs_generic_form
from inplace._mlir.properties import is_registered, property_names
from inplace._mlir.text import Input, skeleton_of
from inplace._mlir.tool import GENERIC, LOCATIONS
from inplace._mlir.walk import nested_ops


class Format(NamedTuple):
    is_generic: bool = False
    has_locations: bool = False
    is_bytecode: bool = False


def write_module(module: ir.Module, source: Input, path: Path, form: Format) -> None:
    source.use_its_names(module)
    is_generic = form.is_generic or needs_generic_form(module, source.skeleton)
    if source.tool:
        flags = [GENERIC] * is_generic + [LOCATIONS] * form.has_locations + ["--emit-bytecode"] * form.is_bytecode
        _print(module, source, path, Format(is_generic=True, has_locations=True))
        path.write_bytes(_through_tool(path.read_bytes(), source, flags))
    elif form.is_bytecode:
        module.operation.write_bytecode(str(path), desired_version=_bytecode_version(module, source))
    else:
        is_generic = is_generic or parsing.is_bare(module.context) or versions.has_generic_ops_of_iree(source.skeleton)
        _print(module, source, path, form._replace(is_generic=is_generic))
        if source.blobs:
            source.blobs.restore(path)


def _print(module: ir.Module, source: Input, path: Path, form: Format) -> None:
    flags = {"print_generic_op_form": form.is_generic, "enable_debug_info": form.has_locations}
    module.operation.print(file=str(path), assume_verified=True, **flags)
    may_have_booleans = source.is_bytecode or b"i1" in source.skeleton
    if source.has_stand_ins or (may_have_booleans and booleans.has_hex(skeleton_of(path))):
        printed = path.read_bytes()
        if (text := booleans.listed(stand_ins.unmasked(printed) if source.has_stand_ins else printed)) is not printed:
            path.write_bytes(text)


def _through_tool(generic: bytes, source: Input, flags: list[str]) -> bytes:
    assert source.tool is not None
    try:
        return source.tool.convert(generic, "<the result>", flags)
    except InplaceError as error:
        raise InplaceError(source.named(str(error))) from None


def _bytecode_version(module: ir.Module, source: Input) -> int | None:
    if source.has_stand_ins or parsing.is_bare(module.context):
        cause = "our bindings cannot write bytecode for this version or these dialects; use --mlir-opt, or write text"
        raise InplaceError(f"{source.name}: error: {cause}")
    if not versions.may_have_newer_properties(source.skeleton):
        return None
    would_be_lost = any(not is_registered(op) and property_names(op) for op in nested_ops(module.operation))
    return None if would_be_lost else versions.BYTECODE_WITHOUT_PROPERTIES
