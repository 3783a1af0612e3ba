"""Find an op in the text by its origin: the location that a front end gave it, as in `... loc("model.py":7:3)`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from inplace._errors import UNKNOWN, describe
from inplace._mlir import ir, lexing
from inplace._mlir.walk import nested_ops

_ALIAS = re.compile(rb"(#[\w$.-]+)\s*=\s*\Z")
_PART = re.compile(rb"(%s)(?:\s*:\s*(\d+)(?:\s*:\s*(\d+))?)?|#[\w$.-]+" % lexing.STRING)
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_TOKEN = re.compile(
    rb'(?P<op>"[\w$]+\.[\w$.]+"(?=\s*\()|(?<![\w$.@%%#^!-])(?:[A-Za-z_][\w$]*\.[\w$.]+|(?:return|call\w*|module)\b))'
    rb"|(?P<value>%%[\w$.-]+)|(?P<open>[({[])|(?P<close>[])}])|%s" % lexing.STRING_OR_COMMENT
)


class Mention(NamedTuple):
    """An op's name, or a block argument's, as it is written."""

    name: str
    offset: int


def candidates(text: bytes, origin: str, cause: str, op: ir.Operation | None) -> list[int]:
    """The offsets of the ops that an error may be about. Many can have one origin, so their names are compared too."""
    found = sorted(_mentions(text, origin), key=lambda mention: mention.offset)
    names = [op.name] if op is not None else re.findall(r"'(\w+\.[\w.]+)'", cause)[:1]
    found = [m for m in found if any(f".{name}".endswith(f".{m.name}") for name in names)] or found
    if op is not None and len(alike := _alike(op, origin)) == len(found):
        found = [found[alike.index(op)]]
    return [mention.offset for mention in found]


def _alike(op: ir.Operation, origin: str) -> list[ir.Operation]:
    root = op
    while root.parent is not None:
        root = root.parent
    return [other for other in nested_ops(root) if other.name == op.name and describe(other.location) == origin]


def _mentions(text: bytes, origin: str) -> Iterator[Mention]:
    """A trailing location belongs to the last op that began within the same brackets, or to the last argument."""
    spans = list(lexing.location_spans(text))
    origins = _Origins(text, spans)
    brackets, last, done = [b"{"], list[Mention | None]([None]), 0
    for start, end in spans:
        for token in _TOKEN.finditer(text, done, start):
            if token.lastgroup == "open":
                brackets.append(token[0])
                last.append(None)
            elif token.lastgroup == "close" and len(last) > 1:
                del brackets[-1], last[-1]
            elif token.lastgroup == ("value" if brackets[-1] == b"(" else "op"):
                last[-1] = Mention(token[0].strip(b'"').decode(), token.start())
        done = end
        if last[-1] and not lexing.is_attribute(text, start) and (origins.of(text[start:end]) or UNKNOWN) == origin:
            yield last[-1]


class _Origins:
    """What `describe` says of a location, worked out from its text."""

    def __init__(self, text: bytes, spans: list[tuple[int, int]]) -> None:
        self._aliases: dict[bytes, str | None] = {}
        for start, end in spans:  # an alias can only use those before it
            if alias := _ALIAS.search(text, max(0, start - 80), start):
                self._aliases[alias[1]] = self.of(text[start:end])

    def of(self, location: bytes) -> str | None:
        for part in _PART.finditer(location):
            if part[2]:
                name = _ESCAPE.sub(lambda m: bytes.fromhex(m[1].decode()) if m[1][1:] else m[1], part[1][1:-1])
                return f"{name.decode(errors='replace')}:{int(part[2])}:{int(part[3] or 0)}"
            if found := self._aliases.get(part[0]):
                return found
        return None
