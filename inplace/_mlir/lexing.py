"""The little that must be known about MLIR text before, or besides, parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate

MAX_NESTING = 1000  # MLIR's parser recurses, and overflows the stack some way beyond
_MAX_OPEN = MAX_NESTING + 8  # the module, the function and an op's attributes open braces too
_PAIRS = (b"{}", b"[]", b"()", b"<>")
_NOISE = bytes(set(range(256)) - set(b'{}[]()<>"/-\n'))
STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
STRING_OR_COMMENT = STRING + rb"|//[^\n]*+"
_INERT = re.compile(STRING_OR_COMMENT)
_BRACKET = re.compile(STRING_OR_COMMENT + rb"|->|[][{}()<>]")
_LOCATION = re.compile(STRING_OR_COMMENT + rb"|(?<![\w.$@%#^!-])loc\(|[()]")
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def too_deep(text: bytes) -> tuple[int, int] | None:
    """The line and column at which brackets of one kind nest beyond the limit."""
    if not _may_be_too_deep(text):
        return None
    depths = [0] * len(_PAIRS)
    for token in _BRACKET.finditer(text):
        for kind, pair in enumerate(_PAIRS):
            depths[kind] = max(0, depths[kind] + (token[0] == pair[:1]) - (token[0] == pair[1:]))
        if max(depths) > _MAX_OPEN:
            return position(text, token.start())
    return None


def position(text: bytes, offset: int) -> tuple[int, int]:
    return text.count(b"\n", 0, offset) + 1, offset - text.rfind(b"\n", 0, offset)


def _may_be_too_deep(text: bytes) -> bool:
    """Works on the punctuation alone, at the speed of `bytes` methods: the text may hold gigabytes of weights."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    skeleton = _INERT.sub(b"", text.translate(None, _NOISE)).replace(b"->", b"")
    for pair in _PAIRS:
        brackets = skeleton.translate(None, bytes(set(range(256)) - set(pair)))
        outer = brackets.replace(pair, b"")  # most pairs hold no other; this takes off one level
        steps = memoryview(outer.translate(bytes.maketrans(pair, b"\x01\xff"))).cast("b")
        if max(accumulate(steps), default=0) >= _MAX_OPEN:
            return True
    return False


def location_spans(text: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each outermost `loc(...)`."""
    start = depth = 0
    for token in _LOCATION.finditer(text) if b"loc(" in text else ():
        if depth:
            depth += (token[0] in (b"(", b"loc(")) - (token[0] == b")")
            if not depth:
                yield start, token.end()
        elif token[0] == b"loc(":
            start, depth = token.start(), 1


def blank_locations(text: bytes) -> bytes:
    """Overwrite each trailing `loc(...)` with spaces. With none, the very same object is returned."""
    pieces: list[bytes] = []
    done = 0
    for start, end in location_spans(text):
        if not is_attribute(text, start):
            pieces += text[done:start], text[start:end].translate(_SPACES)
            done = end
    return b"".join([*pieces, text[done:]]) if pieces else text


def is_attribute(text: bytes, start: int) -> bool:
    """Is the location that starts here a value, or an alias's definition, rather than that of an op?"""
    return text[max(0, start - 80) : start].rstrip().endswith((b"=", b"[", b",", b"(", b"<"))
