"""The little that must be known about MLIR text before, or besides, parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice
from mmap import mmap
from typing import TypeAlias

Edit: TypeAlias = tuple[int, int, bytes]  # the start and the end of some text, and what replaces it

MAX_NESTING = 1000  # MLIR's parser recurses, and overflows the stack some way beyond
MAX_OPEN = MAX_NESTING + 8  # the module, the function and an op's attributes open braces too
_HEX_START, _LONG_STRING = b'"0x', 4096
_PAIRS = (b"{}", b"[]", b"()", b"<>")
_NOISE = bytes(set(range(256)) - set(b'{}[]()<>"/-\n'))
STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
STRING_OR_COMMENT = STRING + rb"|//[^\n]*+"
_INERT = re.compile(STRING_OR_COMMENT)
_BRACKET = re.compile(STRING_OR_COMMENT + rb"|->|[][{}()<>]")
_LOCATION = re.compile(STRING_OR_COMMENT + rb"|(?<![\w.$@%#^!-])loc\(|[()]")
_ITEM = re.compile(STRING + rb"|->|[<>]=|[][{}()<>,\n]")
_DEFINITION = re.compile(rb"\n[ \t]*([#!][\w$.-]+)\s*=\s*")
_GENERIC_MODULE = re.compile(rb'(?:\s++|(?://|[#!])[^\n]*+)*+"builtin\.module"\(')
_OP_LINE = re.compile(rb'\n[ \t]*+(?:%[^=\n/]*+=[ \t]*+["a-z]|"?\w++\.[\w.]++"?(?:\(| (?!\s*+[=:])))')
_NAMED = re.compile(rb"//[^\n]*+|(@|\bsym_name = )?(%s)(\([%%)]|\s*+=)?" % STRING)  # a symbol, an op or a key
_HEX = re.compile(rb"\\(?:([0-9A-Fa-f]{2})|.)")
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def long_hex_strings(text: bytes | mmap, start: int = 0) -> Iterator[tuple[int, int]]:
    """The start and the end of what follows the `0x` in each."""
    while (start := text.find(_HEX_START, start)) >= 0 and (end := text.find(b'"', start + 1)) >= 0:
        if end - start > _LONG_STRING and text.find(b"\\", start, end) < 0 and text.find(b"\n", start, end) < 0:
            yield start + len(_HEX_START), end
        start = end


def skeleton(text: bytes | mmap) -> bytes:
    """The text with each long hex string cut short, so that searches need not go through the weights."""
    return edited(text, ((start, end, b"") for start, end in long_hex_strings(text)))


def too_deep(text: bytes) -> tuple[int, int] | None:
    """The line and column at which brackets of one kind nest beyond the limit."""
    if not _may_be_too_deep(text):
        return None
    depths = [0] * len(_PAIRS)
    for token in _BRACKET.finditer(text):
        for kind, pair in enumerate(_PAIRS):
            depths[kind] = max(0, depths[kind] + (token[0] == pair[:1]) - (token[0] == pair[1:]))
        if max(depths) > MAX_OPEN:
            return position(text, token.start())
    return None


def has_more_ops(text: bytes, limit: int) -> bool:
    """By the lines that start with an op, which in printed IR are nearly all the ops."""
    if len(text) <= limit or text.count(b"\n") <= limit:
        return False
    return next(islice(_OP_LINE.finditer(text), limit, None), None) is not None


def ends_in_string(text: bytes) -> bool:
    """MLIR's lexer may then read on past the end, and crash."""
    return b'"' in _INERT.sub(b"", text[text.rfind(b"\n") + 1 :])


def unreadable_name(text: bytes) -> int | None:
    """The offset of a name that is not UTF-8. MLIR allows one, and its bindings abort when they are asked for it."""
    for token in _NAMED.finditer(text) if b"\\" in text or not text.isascii() else ():
        if token[1] or token[3]:
            try:
                _HEX.sub(lambda escape: bytes.fromhex((escape[1] or b"").decode()), token[2]).decode()
            except UnicodeDecodeError:
                return token.start()
    return None


def position(text: bytes, offset: int) -> tuple[int, int]:
    return text.count(b"\n", 0, offset) + 1, offset - text.rfind(b"\n", 0, offset)


def _may_be_too_deep(text: bytes) -> bool:
    """Works on the punctuation alone, at the speed of `bytes` methods."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    punctuation = _INERT.sub(b"", text.translate(None, _NOISE)).replace(b"->", b"")
    for pair in _PAIRS:
        brackets = punctuation.translate(None, bytes(set(range(256)) - set(pair)))
        outer = brackets.replace(pair, b"")  # most pairs hold no other; this takes off one level
        steps = memoryview(outer.translate(bytes.maketrans(pair, b"\x01\xff"))).cast("b")
        if max(accumulate(steps), default=0) >= MAX_OPEN:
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
    spans = (span for span in location_spans(text) if not is_attribute(text, span[0]))
    return edited(text, ((start, end, text[start:end].translate(_SPACES)) for start, end in spans))


def is_attribute(text: bytes, start: int) -> bool:
    """Is the location that starts here a value, or an alias's definition, rather than that of an op?"""
    return text[max(0, start - 80) : start].rstrip().endswith((b"=", b"[", b",", b"(", b"<"))


def edited(text: bytes | mmap, edits: Iterable[Edit]) -> bytes:
    """The edits are in order. With none, the very same object is returned."""
    pieces: list[bytes] = []
    done = 0
    for start, end, new in edits:
        pieces += text[done:start], new
        done = end
    return b"".join([*pieces, text[done:]]) if pieces else text[:]


def is_generic(text: bytes) -> bool:
    """Is it a whole module in generic form, as a tool prints one?"""
    return _GENERIC_MODULE.match(text) is not None


def _depths(text: bytes, start: int) -> Iterator[tuple[re.Match[bytes], int]]:
    """Each bracket, comma and line break from here on, with the number of brackets that are open after it."""
    depth = 0
    for token in _ITEM.finditer(text, start):
        if len(token[0]) == 1:
            depth += (token[0] in b"[{(<") - (token[0] in b"]})>")
            yield token, depth


def group_end(text: bytes, start: int) -> int:
    """The offset after the bracket that closes the one at `start`."""
    return next((token.end() for token, depth in _depths(text, start) if depth <= 0), len(text))


def items(text: bytes, start: int) -> list[tuple[int, int]]:
    """The start and end of each item of the list whose bracket is at `start`."""
    found, begin = [], start + 1
    for token, depth in _depths(text, start):
        if depth <= 0 or (depth == 1 and token[0] == b","):
            found.append((token.start() - len(text[begin : token.start()].lstrip()), token.start()))
            begin = token.end()
        if depth <= 0:
            break
    return found or [(begin, begin)]


def with_body(text: bytes, start: int, end: int) -> bytes:
    """The name of a type or an attribute, and the `<...>` after it if there is one."""
    return text[start : group_end(text, end) if text.startswith(b"<", end) else end]


class Aliases:
    """The `#name = ...` and `!name = ...` of a text."""

    def __init__(self, text: bytes) -> None:
        self._text = text

    @cached_property
    def definitions(self) -> dict[bytes, bytes]:
        text, found = b"\n" + self._text + b"\n", {}
        for match in _DEFINITION.finditer(text):
            ends = (token.start() for token, depth in _depths(text, match.end()) if token[0] == b"\n" and depth <= 0)
            definition = text[match.end() : next(ends, len(text))]
            found[match[1]] = _INERT.sub(lambda inert: inert[0] * (inert[0][:1] == b'"'), definition).strip()
        return found

    def resolve(self, spelling: bytes) -> bytes:
        seen = set()
        while re.fullmatch(rb"[#!][\w$-]+", spelling) and spelling in self.definitions and spelling not in seen:
            seen.add(spelling)
            spelling = self.definitions[spelling]
        return spelling
