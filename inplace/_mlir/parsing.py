"""Contexts to parse in, and what to say when that fails."""

from __future__ import annotations

import re
from functools import cache

from inplace._errors import InplaceError, describe
from inplace._mlir import ir
from inplace._mlir.versions import RETIRED

_THEIR_TOOL = "give --mlir-opt the tool that wrote it, or have that print it with --mlir-print-op-generic"


def full_context(source: bytes, allows_unregistered: bool) -> ir.Context:
    """It has the dialects of the bindings, and loads each when it is first needed."""
    context = ir.Context(load_on_create_dialects=[])
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = allows_unregistered
    if b"index." in source or b"index<" in source or b"index\0" in source:
        context.get_dialect_descriptor("transform")  # IREE has the index dialect only as a dependency of this one
    return context


def bare_context() -> ir.Context:
    """It has no dialects, and so holds the generic form of any version as it is."""
    context = ir.Context.__base__()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


def is_bare(context: ir.Context) -> bool:
    return type(context) is not ir.Context


@cache
def has_dialect(name: str) -> bool:
    try:
        full_context(name.encode() + b".", True).get_dialect_descriptor(name)
    except ValueError:
        return False
    return True


def require_bindings(name: str) -> None:
    try:
        assert ir.Context
    except ModuleNotFoundError:
        cause = "text is read with iree-base-compiler, which is not installed; install it, or pass a live module"
        raise InplaceError(f"{name}: error: {cause}") from None


def complaint(error: ir.MLIRError) -> str:
    return str(error.error_diagnostics[0].message) if error.error_diagnostics else ""


def diagnostic(error: ir.MLIRError, name: str, has_tool: bool) -> str:
    if not error.error_diagnostics:
        return f"{name}: error: this is neither MLIR text nor MLIR bytecode that we can read; try --mlir-opt"
    first = error.error_diagnostics[0]
    where = describe(first.location, name).removesuffix(":0:0")
    where = name if where == "-" else where
    if has_tool:
        return f"{name}: error: we cannot read the generic form that the tool printed: {first.message}"
    lines = [f"{where}: error: {_with_way_out(first.message)}"]
    for note in first.notes:
        if not note.message.startswith(("see current operation", "Available dialects")):  # both are very long
            lines.append(f"{describe(note.location, name)}: note: {note.message}")
    return "\n".join(lines)


def _with_way_out(message: str) -> str:
    for old, new in RETIRED.items():
        if f"'{old}'" in message:
            return f"'{old}' is retired; write '{new}', or give --mlir-opt the tool that wrote it"
    if message.startswith("Dialect `"):
        ways = "give --mlir-opt a tool that knows it, or have that print the generic form"
        return f"{message.strip()}; {ways} and use --allow-unregistered-dialect"
    if "unregistered dialect" in message:
        return (
            f"{message.partition('. ')[0]}; use --allow-unregistered-dialect, or give --mlir-opt a tool that knows it"
        )
    if message == "unexpected character":
        return f"{message}; MLIR text is UTF-8, and ASCII outside of strings and comments"
    if re.search("^expected|^unexpected|^unknown|custom op|bytecode|unregistered", message):
        return f"{message}; if a newer or older LLVM wrote this, {_THEIR_TOOL}"
    return f"{message}; if another LLVM takes this, give its tool to --mlir-opt"
