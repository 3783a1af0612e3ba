"""Print modules so that MLIR can read them back. All that is printed has been verified before."""

from __future__ import annotations

import re
from typing import Any

from inplace._mlir import bindings_of, ir
from inplace._mlir.booleans import listed
from inplace._mlir.stand_ins import unmasked
from inplace._mlir.walk import nested_ops

_SWITCH = re.compile(rb"^( *)cf\.switch .*\[(?:\n\1  \S.*)+(?:\n\1\].*)?", re.MULTILINE)  # a line for each case
_USE = re.compile(rb"%[\w$.-]+(?:#\d+)?")
_OPERANDS = re.compile(rb"\(.*?\)")


def text_of(module: ir.Module, **flags: Any) -> bytes:
    text: bytes = module.operation.get_asm(
        binary=True, assume_verified=True, print_generic_op_form=needs_generic_form(module), **flags
    )
    return listed(unmasked(text))


def needs_generic_form(module: ir.Module, source: bytes | None = None) -> bool:
    """The custom form of cf.switch prints `default: ^bb(%0#1 : ...)`, and its parser refuses the `#1`.

    Searching the text or bytecode that the module came from is much quicker than walking the module.
    """
    if source is not None and b"switch" not in source:
        return False
    switches = _switches(module.operation)
    passed = (value for op in switches for value in op.operands[1 : 1 + op.attributes["operandSegmentSizes"][1]])
    return any(map(_is_one_of_several, passed))


def portable_text(op: ir.Operation) -> bytes:
    """The generic form with locations, which any package's bindings can parse."""
    top = op if op.parent is None else op.clone(ip=False).operation  # only a top-level op prints its resources
    text: bytes = top.get_asm(binary=True, print_generic_op_form=True, enable_debug_info=True)
    return text


def parsable(op: ir.Operation, printed: bytes) -> bytes:
    """What `op` printed, with each cf.switch in generic form. Every op and every name stays where it was."""
    if b"#" not in printed or b"cf.switch" not in printed:
        return printed
    with bindings_of(op):
        switches = iter(_switches(op))

    def generic(match: re.Match[bytes]) -> bytes:
        switch = next(switches)
        uses = _USE.findall(match[0])[: len(switch.operands)]
        if not any(b"#" in use for use in uses):
            return match[0]
        text = switch.get_asm(binary=True, print_generic_op_form=True).strip()
        named = _OPERANDS.sub(lambda _: b"(%s)" % b", ".join(uses), text, count=1)
        return match[1] + named + b"\n" * match[0].count(b"\n")

    return _SWITCH.sub(generic, printed)


def _switches(root: ir.Operation) -> list[ir.Operation]:
    return [op for op in nested_ops(root) if op.name == "cf.switch"]


def _is_one_of_several(value: ir.Value) -> bool:
    return isinstance(value, ir.OpResult) and len(value.owner.results) > 1
