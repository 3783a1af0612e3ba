"""Get an `ir.Module` from whatever the user has."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias, TypeVar

from inplace._errors import InplaceError
from inplace._mlir import ir, limits
from inplace._mlir.live import LIVE, Live
from inplace._mlir.printing import portable_text
from inplace._mlir.text import Input, ParseOptions
from inplace._mlir.versions import can_host

Source: TypeAlias = "str | bytes | Path | ir.Module | ir.Operation | ir.OpView"
T = TypeVar("T")

MAY_BE_CORRUPT = "this bytecode is corrupt, or of a kind that we cannot read; write it again, or give its text"


def as_input(source: Source | Input | Live, max_bytes: int) -> Input | Live:
    if isinstance(source, Input | Live):
        return source
    if isinstance(source, Path):
        return Input.read(source, max_bytes)
    if isinstance(source, str | bytes):
        limits.check_bytes(len(source), "<string>" if isinstance(source, str) else "<bytes>", max_bytes)
    if isinstance(source, str):
        if re.fullmatch(r"[^\n{}]*\.mlir(bc)?", source):
            raise InplaceError(f"error: a str is taken as MLIR text; for a file, pass Path({source!r})")
        return Input.of(source.encode(errors="surrogateescape"), "<string>")
    if isinstance(source, bytes):
        return Input.of(source, "<bytes>")
    if hasattr(source, "operation"):
        if can_host(source.operation):
            return Live(source)
        return Input(LIVE, portable_text(source.operation), live=source.operation)
    raise TypeError(f"expected MLIR text, bytecode, a Path or a module, not {type(source).__name__}")


def load(source: Source | Input | Live, options: ParseOptions, may_change: bool) -> ir.Module:
    """A live module is copied if it may be changed."""
    given = as_input(source, options.max_input_bytes)
    return given.parse(options) if isinstance(given, Input) else given.load(may_change)


def process(source: Source | Input, options: ParseOptions, action: Callable[[Input | Live], T]) -> T:
    """Call `action`, and make its errors point into the input, wherever the ops' own locations point."""
    given = as_input(source, options.max_input_bytes)
    try:
        return action(given)
    except InplaceError as error:
        message = given.placed(error) if isinstance(given, Input) else str(error)
    except (LookupError, AssertionError, AttributeError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(given, Input) and given.is_bytecode:  # MLIR's reader lets through what no parser would build
            raise InplaceError(f"{given.name}: error: {MAY_BE_CORRUPT} ({type(error).__name__})") from error
        if isinstance(given, Input) and "str_from_cstr" in str(error):  # a unit attribute's name looks like any string
            raise InplaceError(f"{given.name}: error: {limits.NOT_UTF8}") from error
        if not isinstance(given, Input) or given.doubt is None:
            raise
        message = f"{given.named(given.doubt)}\nnote: taken unverified, as another version's, it gave {error!r}"
    raise InplaceError(message)


def as_warning(diagnostic: InplaceError, given: Input | Live) -> str:
    """`file:line:col: warning: cause`, placed as an error would be."""
    text = given.placed(diagnostic) if isinstance(given, Input) else str(diagnostic)
    return text.replace(": error: ", ": warning: ", 1)


def handed_back(module: ir.Module, given: Input | Live) -> ir.Module:
    return given.handed_back(module) if isinstance(given, Input) else module
