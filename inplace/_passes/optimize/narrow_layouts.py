"""Declare an argument contiguous where an op needs that, if only this module calls the function.

func private f(x: strided<[?, ?]>) { collapse_shape(copy of x) }     =>     func private f(x) { collapse_shape x }
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from inplace._analysis.model.decisions import Decisions
from inplace._analysis.model.program import Value
from inplace._analysis.model.reasons import Imposed
from inplace._mlir import ir
from inplace._mlir.rebuilding import entries, spelled_entries
from inplace._passes.optimize.editor import Change, Editor

_NOTE = "contiguous argument: its function is only ever given contiguous buffers"
_LAYOUT = "bufferization.buffer_layout"


def narrow_layouts(editor: Editor, decisions: Decisions) -> list[Change]:
    """The arguments of the callers on the way are declared too. What a caller cannot pass as it is, it will copy."""
    if editor.options.function_boundary_type_conversion == "identity-layout-map":
        return []
    refused = [
        operand
        for operand, reason in decisions.out_of_place.items()
        if operand.needs and isinstance(reason, Imposed) and reason.kind == "layout" and operand.op.model.accepts
    ]
    behind = editor.exposure.upstream(operand.value for operand in refused)
    changes = []
    for function in editor.functions if behind else ():
        arguments = [argument for argument in function.arguments if argument in behind and argument.shape]
        calls = editor.exposure.callers.get(function)
        if arguments and calls and calls[0].operands and not editor.is_visible(function):
            changes.append(Change(calls[0].handle, _NOTE, _declare(function.handle, arguments)))
    return changes


def _declare(function: ir.Operation, arguments: list[Value]) -> Callable[[], None]:
    """Gives a function that takes it back."""
    attributes, count = function.attributes, len(function.regions[0].blocks[0].arguments)
    old = attributes.get("arg_attrs")
    given = entries(function, "arg_attrs", count)
    for argument in arguments:
        identity = ir.AffineMapAttr.get(ir.AffineMap.get_identity(len(argument.type.dims)))
        given[argument.index].setdefault(_LAYOUT, identity)
    attributes["arg_attrs"] = spelled_entries(given)
    return (
        partial(attributes.__delitem__, "arg_attrs")
        if old is None
        else partial(attributes.__setitem__, "arg_attrs", old)
    )
