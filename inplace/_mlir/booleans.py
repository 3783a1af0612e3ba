"""Constants of i1 in hex. LLVM 22 and before pack eight elements into a byte, and later versions give each its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from math import prod

from inplace._mlir import lexing

_START = re.compile(rb'dense<"0x')
_TYPE_AFTER = re.compile(rb'"\s*>\s*:\s*(![\w$.-]+|\w+<[^>]*>)')
_TYPE_BEFORE = re.compile(rb"(memref<.*|![\w$.-]+)\s*=\s*\Z")  # in the custom form of memref.global
_SHAPE = re.compile(rb"\w+<\s*((?:\d+x)+)[su]?i1\b")
_BITS = [bytes(byte >> bit & 1 for bit in range(8)) for byte in range(256)]
_DIGITS = b"0" + b"1" * 255


def unpacked(text: bytes) -> bytes:
    """The text as our bindings must get it. No version prints a splat in hex, so the length tells the two apart."""

    def unpack(data: bytes, shape: list[int]) -> bytes | None:
        count = prod(shape)
        is_packed = len(data) == -(-count // 8) < count
        return b'"0x%s"' % b"".join(map(_BITS.__getitem__, data))[:count].hex().encode() if is_packed else None

    return _respelled(text, unpack)


def listed(text: bytes) -> bytes:
    """What our bindings printed, in the one form that all versions read alike."""

    def as_lists(data: bytes, shape: list[int]) -> bytes | None:
        if len(data) != prod(shape):
            return None
        digits, length = data.translate(_DIGITS).decode(), shape[-1]
        lists = [f"[{','.join(digits[k : k + length])}]" for k in range(0, len(digits), length)]
        for length in reversed(shape[:-1]):
            lists = [f"[{', '.join(lists[k : k + length])}]" for k in range(0, len(lists), length)]
        return lists[0].encode()

    return _respelled(text, as_lists)


def has_hex(text: bytes) -> bool:
    """Is there anything to change? The skeleton of a text tells as well as the whole."""
    return next(_constants(text), None) is not None


def _respelled(text: bytes, respell: Callable[[bytes, list[int]], bytes | None]) -> bytes:
    edits = []
    for start, end, sizes in _constants(text):
        is_hex = (end - start) % 2 == 0 and re.fullmatch(rb"[0-9A-Fa-f]+", text[start:end])
        if is_hex and (spelling := respell(bytes.fromhex(text[start:end].decode()), sizes)):
            edits.append((start - len(b'"0x'), end + 1, spelling))
    return lexing.edited(text, edits)


def _constants(text: bytes) -> Iterator[tuple[int, int, list[int]]]:
    """The start and end of the digits of each, and its shape."""
    aliases = lexing.Aliases(text)
    for start in _START.finditer(text) if b"i1" in text else ():
        end = text.find(b'"', start.end())
        line = text.rfind(b"\n", 0, start.start()) + 1
        type_ = _TYPE_AFTER.match(text, end) or _TYPE_BEFORE.search(text, line, start.start())
        if type_ and (shape := _SHAPE.match(aliases.resolve(type_[1]))):
            yield start.end(), end, list(map(int, shape[1].split(b"x")[:-1]))
