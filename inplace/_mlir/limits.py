"""Refuse input that would take all the memory or the stack, or abort the bindings."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Callable
from typing import BinaryIO

from inplace._errors import InplaceError
from inplace._mlir import ir, lexing
from inplace._mlir.walk import nested_ops

MAX_BYTES = 4 << 30
MAX_OPS = 5_000_000
TOO_DEEP = f"this nests more than {lexing.MAX_NESTING:,} deep, which is the limit; outline the inner part"
NOT_UTF8 = "the name of an op, a symbol or an attribute is not UTF-8; rename it"
_CHUNK_BYTES = 1 << 20


def read(file: BinaryIO, name: str, limit: int) -> bytes:
    """A file's size is known beforehand. A stream is left as soon as it has given too much."""
    if size := _bytes_left(file):
        check_bytes(size, name, limit)
        return file.read()
    with io.BytesIO() as data:
        while chunk := file.read(_CHUNK_BYTES):
            check_bytes(data.tell() + len(chunk), name, limit)
            count = data.tell()
            try:
                data.write(chunk)
            except MemoryError:
                cause = f"out of memory after {count:,} bytes of input, below the limit of --max-input-bytes"
                raise InplaceError(f"{name}: error: {cause}") from None
        return data.getvalue()


def _bytes_left(file: BinaryIO) -> int | None:
    if not file.seekable() or isinstance(file, io.BytesIO):
        return None
    status = os.fstat(file.fileno())
    return status.st_size - file.tell() if stat.S_ISREG(status.st_mode) else None


def check_bytes(count: int, name: str, limit: int) -> None:
    if count > limit:
        raise InplaceError(f"{name}: error: {_excess(limit, 'bytes', '--max-input-bytes')}")


def too_many_ops(limit: int) -> str:
    return _excess(limit, "ops", "--max-ops")


def _excess(limit: int, unit: str, flag: str) -> str:
    return f"the input has more than {limit:,} {unit}, which is the limit; raise it with {flag}"


def check_text(skeleton: bytes, whole: Callable[[], bytes], name: str, max_ops: int) -> None:
    """Only the whole text has the right columns, so a fault is looked for again there."""
    if lexing.has_more_ops(skeleton, max_ops):
        raise InplaceError(f"{name}: error: {too_many_ops(max_ops)}")
    if lexing.too_deep(skeleton) and (position := lexing.too_deep(whole())):
        raise InplaceError("{}:{}:{}: error: {}".format(name, *position, TOO_DEEP))
    if lexing.ends_in_string(skeleton):
        position = lexing.position(text := whole(), len(text))
        raise InplaceError("{}:{}:{}: error: the input ends inside a string; was it cut short?".format(name, *position))
    if lexing.unreadable_name(skeleton) is not None and (offset := lexing.unreadable_name(whole())) is not None:
        raise InplaceError("{}:{}:{}: error: {}".format(name, *lexing.position(whole(), offset), NOT_UTF8))


def check_parsed(module: ir.Module, name: str, max_ops: int) -> None:
    """For bytecode, which shows nothing until it is read. Its names, attributes and types are checked as text."""
    ops = nested_ops(module.operation)
    if len(ops) > max_ops:
        raise InplaceError(f"{name}: error: {too_many_ops(max_ops)}")
    depths = {ops[0]: 0}
    for op in ops[1:]:
        depths[op] = depths[op.parent] + 1
    if max(depths.values()) > lexing.MAX_OPEN:
        raise InplaceError(f"{name}: error: {TOO_DEEP}")
    text = module.operation.get_asm(binary=True, assume_verified=True, large_elements_limit=0, large_resource_limit=0)
    if lexing.too_deep(text):
        raise InplaceError(f"{name}: error: {TOO_DEEP}")
    if lexing.unreadable_name(text) is not None:
        raise InplaceError(f"{name}: error: {NOT_UTF8}")
