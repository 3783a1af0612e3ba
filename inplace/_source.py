"""Get an `ir.Module` from whatever the user has."""

from __future__ import annotations

from pathlib import Path
from typing import TypeAlias

from iree.compiler import ir

from inplace._errors import InplaceError
from inplace._options import Options

Source: TypeAlias = "str | bytes | Path | ir.Module"


def load(source: Source, options: Options, may_change: bool) -> ir.Module:
    """A live module is copied if it may be changed."""
    if isinstance(source, ir.Module):
        return copy_of(source) if may_change else source
    context = ir.Context(load_on_create_dialects=[])
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = options.allow_unregistered_dialect
    try:
        if isinstance(source, Path):
            return ir.Module.parseFile(str(source), context)
        return ir.Module.parse(source, context)
    except ir.MLIRError as error:
        first = error.error_diagnostics[0]
        raise InplaceError.at(first.location, first.message) from None


def copy_of(module: ir.Module) -> ir.Module:
    with module.context:
        copy, clone = ir.Module.create(module.operation.location), module.operation.clone(ip=False).operation
        for name, attribute in module.operation.attributes.items():
            copy.operation.attributes[name] = attribute
        for op in list(clone.regions[0].blocks[0].operations):
            copy.body.append(op)
    return copy
