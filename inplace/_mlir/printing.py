"""Print modules so that MLIR can read them back. All that is printed has been verified before."""

from __future__ import annotations

from typing import Any

from inplace._mlir import ir
from inplace._mlir.walk import nested_ops


def text_of(module: ir.Module, **flags: Any) -> bytes:
    text: bytes = module.operation.get_asm(
        binary=True, assume_verified=True, print_generic_op_form=needs_generic_form(module), **flags
    )
    return text


def needs_generic_form(module: ir.Module) -> bool:
    """The custom form of cf.switch prints `default: ^bb(%0#1 : ...)`, and its parser refuses the `#1`."""
    switches = (op for op in nested_ops(module.operation) if op.name == "cf.switch")
    passed = (value for op in switches for value in op.operands[1 : 1 + op.attributes["operandSegmentSizes"][1]])
    return any(map(_is_one_of_several, passed))


def _is_one_of_several(value: ir.Value) -> bool:
    return isinstance(value, ir.OpResult) and len(value.owner.results) > 1
