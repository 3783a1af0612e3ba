"""Joins printed modules into one: the parts of a program, or programs that have nothing to do with each other."""

import re
from collections.abc import Callable, Sequence

SEPARATOR = "// =====\n"  # between the parts of a program, which are bufferized apart

_WRAPPED = re.compile(r"(.*?)^module\b[^\n]*\{$(.*)^\}", re.DOTALL | re.MULTILINE)
_ALIAS_DEFINITION = re.compile(r"^([#!]\w+) = ", re.MULTILINE)
_NAME = re.compile(r"[@#!][\w.$]+")
_SYMBOL = re.compile(r"^ *(?:func\.func|memref\.global) ([^@\n]*)(@[\w.$]+)(.*)$", re.MULTILINE)


def merge(programs: Sequence[str]) -> str:
    """All the programs side by side. Each symbol of the nth ends in `_pn`."""
    return "\n".join(_renamed(text, f"_p{n}", lambda _: True) for n, text in enumerate(programs))


def link(parts: Sequence[str]) -> str:
    """One program, in which the declarations of each part give way to the definitions of the others."""
    if len(parts) == 1:
        return parts[0]
    text = "\n".join(_renamed(part, f"_m{n}", _private(part).__contains__) for n, part in enumerate(parts))
    defined = {symbol[2] for symbol in _SYMBOL.finditer(text) if _is_definition(symbol)}
    return _SYMBOL.sub(lambda symbol: symbol[0] if _is_definition(symbol) or symbol[2] not in defined else "", text)


def _is_definition(symbol: re.Match[str]) -> bool:
    return symbol[3].endswith("{") or " = dense" in symbol[3]


def _private(module: str) -> set[str]:
    return {symbol[2] for symbol in _SYMBOL.finditer(module) if "private" in symbol[1] and _is_definition(symbol)}


def _renamed(module: str, suffix: str, is_local: Callable[[str], bool]) -> str:
    """The ops of a module, with a suffix on its local symbols and on all its aliases."""
    aliases = set(_ALIAS_DEFINITION.findall(module))

    def rename(name: re.Match[str]) -> str:
        return name[0] + suffix if (is_local(name[0]) if name[0][0] == "@" else name[0] in aliases) else name[0]

    wrapped = _WRAPPED.match(module)
    return _NAME.sub(rename, wrapped[1] + wrapped[2] if wrapped else module)
