"""Print modules so that MLIR can read them back. All that is printed has been verified before."""

from __future__ import annotations

from typing import Any

from iree.compiler import ir


def text_of(module: ir.Module, **flags: Any) -> bytes:
    text: bytes = module.operation.get_asm(
        binary=True, assume_verified=True, print_generic_op_form=needs_generic_form(module), **flags
    )
    return text


def needs_generic_form(module: ir.Module) -> bool:
    """The custom form of cf.switch prints `default: ^bb(%0#1 : ...)`, and its parser refuses the `#1`."""
    found: list[ir.Value] = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if op.name == "cf.switch":
            count = op.attributes["operandSegmentSizes"][1]
            found.extend(filter(_is_one_of_several, op.operands[1 : 1 + count]))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return bool(found)


def _is_one_of_several(value: ir.Value) -> bool:
    return isinstance(value, ir.OpResult) and len(value.owner.results) > 1
