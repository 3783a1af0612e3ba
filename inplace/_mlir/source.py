"""Get an `ir.Module` from whatever the user has."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeAlias, TypeVar

from inplace._errors import UNKNOWN, InplaceError, describe
from inplace._mlir import bindings_of, ir, lexing, origins
from inplace._mlir.live import LIVE, Live
from inplace._mlir.printing import parsable, portable_text
from inplace._mlir.retired import RETIRED
from inplace._mlir.versions import can_host

Source: TypeAlias = "str | bytes | Path | ir.Module | ir.Operation | ir.OpView"
T = TypeVar("T")

_BYTECODE_MAGIC = b"ML\xefR"
_UNNAMED = re.compile(r"(?<![^\s(])-(?=:\d+:\d+)")  # what MLIR calls text that came from memory
_SEPARATOR = re.compile(rb"^[ \t]*// -----[ \t\r]*$", re.MULTILINE)
_OTHER_LLVM = "if a newer or older LLVM wrote this, have that one print it with --mlir-print-op-generic"
_MAX_NOTES = 4


class ParseOptions(Protocol):
    @property
    def allow_unregistered_dialect(self) -> bool: ...


@dataclass(frozen=True)
class Input:
    """MLIR text or bytecode, and the name that messages call it by."""

    name: str
    data: bytes
    is_file: bool = False  # MLIR can read these very bytes from `name`, and then puts the name in locations
    live: ir.Operation | None = (
        None  # the op that `data` is the generic form of, if its bindings are too old to host us
    )
    shown: bytes | None = None  # the text that the locations point into, if that is not `data`

    @classmethod
    def of(cls, data: bytes, name: str, is_file: bool = False) -> Input:
        text = data.removeprefix(codecs.BOM_UTF8)
        return cls(name, text, is_file and len(text) == len(data))

    @classmethod
    def read(cls, path: Path) -> Input:
        name = str(path)
        try:
            return cls.of(path.read_bytes(), name, path.is_file() and name.isprintable() and name != "-")
        except OSError as error:
            raise InplaceError(f"{path}: error: cannot read it: {error.strerror}") from None

    @classmethod
    def printed(cls, op: ir.Operation) -> Input:
        """An op of old bindings as the user sees it printed, with positions in that text for locations.

        Only the op's own bindings are sure to read its custom form, and only they know which names it prints.
        """
        name, shown = LIVE, op.get_asm(binary=True)
        text = parsable(op, shown)
        with bindings_of(op):
            try:
                again = ir.Module.parse(text.decode(), op.context)
            except ir.MLIRError:
                cause = "its own package cannot parse what it prints, so its tensors have no names; pass its text"
                raise InplaceError(f"{name}: error: {cause} in generic form") from None
        return cls(name, portable_text(again.operation), shown=shown)

    @property
    def text(self) -> bytes:
        return self.shown or self.data

    @property
    def is_text(self) -> bool:
        """Did the user give this text, so that its names and lines mean something to them?"""
        return self.live is None and not self.is_bytecode

    @property
    def is_bytecode(self) -> bool:
        return self.data.startswith(_BYTECODE_MAGIC)

    def parse(self, options: ParseOptions) -> ir.Module:
        if not self.is_bytecode and (position := lexing.too_deep(self.data)):
            cause = f"this nests more than {lexing.MAX_NESTING:,} deep, which is the limit; outline the inner part"
            raise InplaceError("{}:{}:{}: error: {}".format(self.name, *position, cause))
        try:
            context = ir.Context(load_on_create_dialects=[])
        except ModuleNotFoundError:
            cause = "text is read with iree-base-compiler, which is not installed; install it, or pass a live module"
            raise InplaceError(f"{self.name}: error: {cause}") from None
        context.enable_multithreading(False)
        if b"index." in self.data or self.is_bytecode:
            context.get_dialect_descriptor("transform")  # IREE has the index dialect only as a dependency of this one
        context.allow_unregistered_dialects = options.allow_unregistered_dialect
        try:
            return ir.Module.parseFile(self.name, context) if self.is_file else ir.Module.parse(self.data, context)
        except ir.MLIRError as error:
            raise InplaceError(self.named(self._diagnostic(error))) from None

    def outline(self, options: ParseOptions) -> ir.Module:
        return self.parse(options)

    def position(self, line: int, column: int) -> tuple[int, int]:
        """Where a location of a parsed module is in the text."""
        return line, column

    def _diagnostic(self, error: ir.MLIRError) -> str:
        if not error.error_diagnostics:
            return f"{self.name}: error: this is neither MLIR text nor MLIR bytecode"
        first = error.error_diagnostics[0]
        where = describe(first.location, self.name).removesuffix(":0:0")
        lines = [f"{where}: error: {_with_way_out(first.message)}"]
        for note in first.notes:
            if not note.message.startswith(("see current operation", "Available dialects")):  # both are very long
                lines.append(f"{describe(note.location, self.name)}: note: {note.message}")
        if self.live is not None and self.live.parent is not None:
            lines.append("note: the op is taken alone; if it uses anything outside it, pass the whole module")
        return "\n".join(lines)

    def named(self, message: str) -> str:
        return _UNNAMED.sub(lambda _: self.name, message)

    def placed(self, error: InplaceError) -> str:
        """The error's text, at a position in this input even if the op's location is a front end's."""
        origin, _, cause = str(error).partition(": error: ")
        offsets = origins.candidates(self.data, origin, cause, error._op) if cause and self.is_text else []
        if not offsets:
            return re.sub(f"^{UNKNOWN}", lambda _: self.name, self.named(str(error)))
        first, *others = ("{}:{}:{}".format(self.name, *lexing.position(self.data, k)) for k in offsets[:_MAX_NOTES])
        notes = [f"{other}: note: or it is this op, which has the same location" for other in others]
        if origin != UNKNOWN:
            notes.append(f"{origin}: note: the op comes from here")
        return "\n".join([f"{first}: error: {self.named(cause)}", *notes])

    def without_locations(self) -> Input:
        """The same text, in which each op's location is its position."""
        blanked = lexing.blank_locations(self.data) if self.is_text else self.data
        return self if blanked is self.data else replace(self, data=blanked, is_file=False)

    def split(self) -> list[Input]:
        """The parts between `// -----` lines. Each keeps its line numbers."""
        parts, lines = [], 0
        for part in [] if self.is_bytecode else _SEPARATOR.split(self.data):
            parts.append(Input(self.name, b"\n" * lines + part))
            lines += part.count(b"\n")
        return parts if len(parts) > 1 else [self]


def _with_way_out(message: str) -> str:
    for old, new in RETIRED.items():
        if f"'{old}'" in message:
            return f"'{old}' is retired; write '{new}'"
    if message.startswith("Dialect `"):
        return f"{message.strip()}; have its own tool print the generic form, and use --allow-unregistered-dialect"
    if "unregistered dialect" in message:
        return f"{message.partition('. ')[0]}; use --allow-unregistered-dialect"
    if message == "unexpected character":
        return f"{message}; MLIR text is UTF-8, and ASCII outside of strings and comments"
    is_syntax = re.search("^expected|^unexpected|^unknown|custom op|bytecode|unregistered", message)
    return f"{message}; {_OTHER_LLVM}" if is_syntax else message


def as_input(source: Source | Input | Live) -> Input | Live:
    if isinstance(source, Input | Live):
        return source
    if isinstance(source, Path):
        return Input.read(source)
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
    given = as_input(source)
    return given.parse(options) if isinstance(given, Input) else given.load(may_change)


def process(source: Source | Input, action: Callable[[Input | Live], T]) -> T:
    """Call `action`, and make its errors point into the input, wherever the ops' own locations point."""
    given = as_input(source)
    try:
        return action(given)
    except InplaceError as error:
        message = given.placed(error) if isinstance(given, Input) else str(error)
    raise InplaceError(message)


def as_warning(diagnostic: InplaceError, given: Input | Live) -> str:
    """`file:line:col: warning: cause`, placed as an error would be."""
    text = given.placed(diagnostic) if isinstance(given, Input) else str(diagnostic)
    return text.replace(": error: ", ": warning: ", 1)
