"""Text about dialects that the bindings lack, changed so that they can hold it, and changed back when it is printed.

To the bindings such a dialect's types and attributes are opaque, and a memref may have no opaque part. So

    memref<4x!my.t, #my.space>    is held as    memref<4xui9001, {inplace.space = #my.space}>

An opaque body is mere text, so the aliases that it uses would be lost. They are written out.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

from inplace._mlir import lexing

IsKnown: TypeAlias = Callable[[str], bool]  # of the name of a dialect

WIDTHS = range(9001, 100_000)  # of the unsigned integers that stand for element types
_NAME = rb"[A-Za-z_][\w$.-]*+"
_DIALECT = re.compile(rb"[#!]([A-Za-z_][\w$]*)[.<]")
_WITH_BODY = re.compile(rb"[#!]%s(?=<[^<>#!]*+[<>#!](?<![^-]>))" % _NAME)  # one that may mention an alias
_ALIAS_USE = re.compile(lexing.STRING + rb"|[#!]%s(?!<)" % _NAME)
_ELEMENT = re.compile(rb"(?:tensor|memref|vector)<[\d?x*\[\] ]*+(!%s)" % _NAME)
_MEMREF = re.compile(rb"memref(?=<(?![^<>#!]*+>))")
_SHAPED = re.compile(rb"(?:memref|tensor)(?=<(?![^<>#!]*+>))")
_SPACE_ATTRIBUTE = re.compile(rb"\bmemory_space = (#%s)" % _NAME)
_SPACE, _SPACES = b"{inplace.space = ", b"{inplace.spaces = ["
_WRAPPED = re.compile(rb"\{inplace\.spaces? = ")
_INTEGER = re.compile(rb"ui(9\d{3}|\d{5})\b")

# Types are numbered once for the process, as MLIR uniques its own, so that any text can be changed back.
_originals: dict[int, bytes] = {}
_widths: dict[bytes, int] = {}
_lock = threading.Lock()


def with_aliases_written_out(text: bytes, is_known: IsKnown) -> bytes:
    aliases, edits, done = lexing.Aliases(text), [], 0
    written: dict[bytes, bytes] = {}

    def write_out(use: re.Match[bytes]) -> bytes:
        if (name := use[0]) in aliases.definitions and name not in written:
            written[name] = name  # ends a cycle, which the parser will refuse
            written[name] = _ALIAS_USE.sub(write_out, aliases.definitions[name]).replace(b"\n", b" ")
        return written.get(name, name)

    for match in _WITH_BODY.finditer(text):
        if match.start() >= done and _is_opaque(match[0] + b"<", is_known):
            done = lexing.group_end(text, match.end())
            if (body := _ALIAS_USE.sub(write_out, text[match.end() : done])) != text[match.end() : done]:
                edits.append((match.end(), done, body))
    return lexing.edited(text, edits)


def masked(text: bytes, is_known: IsKnown, encodings_are_spaces: bool) -> bytes:
    """With nothing to stand in for, the very same object is returned. Every line stays where it is."""
    aliases = lexing.Aliases(text)

    def is_opaque(spelling: bytes) -> bool:
        return _is_opaque(aliases.resolve(spelling.strip()), is_known)

    spaces = sorted(_spaces(text, _SHAPED if encodings_are_spaces else _MEMREF, is_opaque))
    elements = {aliases.resolve(lexing.with_body(text, *match.span(1))) for match in _ELEMENT.finditer(text)}
    text = lexing.edited(text, spaces)
    for element in sorted(filter(is_opaque, elements), key=len, reverse=True):  # a longer one may hold a shorter
        spelling = re.escape(element) + rb"(?![\w$.<-])"
        if not re.search(rb'"[\]\s]*> : tensor<[\dx]*' + spelling, text):  # a constant of strings has no other type
            text = re.sub(spelling, b"ui%d" % _width(element, text) + b"\n" * element.count(b"\n"), text)
    return text


def _spaces(text: bytes, types: re.Pattern[bytes], is_opaque: Callable[[bytes], bool]) -> Iterator[lexing.Edit]:
    """A dialect's own layout cannot be told from a memory space, and is kept in the same way."""
    for match in types.finditer(text):
        _, *others = lexing.items(text, match.end())
        first = next((k for k, (start, end) in enumerate(others) if is_opaque(text[start:end])), None)
        if first is not None and not text[slice(*others[first])].lstrip().startswith(b"#sparse_tensor"):
            start, end = others[first][0], others[-1][1]
            opening, closing = (_SPACES, b"]}") if others[first + 1 :] else (_SPACE, b"}")
            yield from ((start, start, opening), (end, end, closing))
    for match in _SPACE_ATTRIBUTE.finditer(text):
        if is_opaque(space := lexing.with_body(text, *match.span(1))):
            start, end = match.start(1), match.start(1) + len(space)
            yield from ((start, start, _SPACE), (end, end, b"}"))


def _is_opaque(spelling: bytes, is_known: IsKnown) -> bool:
    dialect = _DIALECT.match(spelling)
    return dialect is not None and not is_known(dialect[1].decode())


def _width(element: bytes, text: bytes) -> int:
    with _lock:
        if element not in _widths:
            width = next(width for width in WIDTHS if width not in _originals and b"ui%d" % width not in text)
            _widths[element], _originals[width] = width, element
        return _widths[element]


def stands_in(width: int) -> bool:
    return width in _originals


def unmasked(text: bytes) -> bytes:
    edits: list[lexing.Edit] = []
    for match in _WRAPPED.finditer(text):
        end, brackets = lexing.group_end(text, match.start()), int(text.startswith(_SPACES, match.start()))
        edits += (match.start(), match.end() + brackets, b""), (end - 1 - brackets, end, b"")
    text = lexing.edited(text, sorted(edits))
    return _INTEGER.sub(lambda match: _originals.get(int(match[1]), match[0]), text) if _originals else text


def spelled(what: object) -> str:
    """A type, an attribute or a message, as the user would write it."""
    return unmasked(str(what).encode(errors="surrogateescape")).decode(errors="surrogateescape")
