"""MLIR text or bytecode: how it is parsed, and how messages find their way back into it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from errno import ENOMEM
from functools import cached_property
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import BinaryIO, Protocol

from inplace._errors import UNKNOWN, InplaceError
from inplace._mlir import bindings_of, booleans, ir, lexing, limits, origins, parsing, stand_ins, versions
from inplace._mlir.blobs import Blobs
from inplace._mlir.builder import attributes_of
from inplace._mlir.live import LIVE
from inplace._mlir.printing import parsable, portable_text, text_of
from inplace._mlir.rebuilding import replaced
from inplace._mlir.tool import GENERIC, LOCATIONS, Tool
from inplace._mlir.walk import nested_ops

_BYTECODE_MAGIC = b"ML\xefR"
_RESOURCES = b"\n{-#"
_UNNAMED = re.compile(r"(?<![^\s(])-(?=:\d+:\d+)")  # what MLIR calls text that came from memory
_SEPARATOR = re.compile(rb"^[ \t]*// -----[ \t\r]*$", re.MULTILINE)
_MAX_NOTES = 4
_LARGE_BYTES = 1 << 20


class ParseOptions(Protocol):
    @property
    def allow_unregistered_dialect(self) -> bool: ...
    @property
    def use_encoding_for_memory_space(self) -> bool: ...
    @property
    def max_input_bytes(self) -> int: ...
    @property
    def max_ops(self) -> int: ...


@dataclass
class Input:
    """MLIR text or bytecode, and the name that messages call it by."""

    name: str
    held: bytes  # `data`, or while it `lacks_weights` only the skeleton
    is_file: bool = False  # MLIR can read these very bytes from `name`, and then puts the name in locations
    lacks_weights: bool = False  # they are left in the file, which spares as much memory as it is long
    live: ir.Operation | None = None  # the op that `data` is the generic form of, if its bindings are too old for us
    shown: bytes | None = None  # the text that the locations point into, if that is not `data`
    tool: Tool | None = None  # reads it for us
    leaves_as_text: bool = False  # so the module may be held in whichever way loses least
    blobs: Blobs | None = None  # those that `data` has short ones for
    # What parsing found:
    has_stand_ins: bool = field(default=False, init=False)
    doubt: str | None = field(default=None, init=False)  # why the bindings could not verify it
    _parsed: bytes | None = field(default=None, init=False)  # if that was not the text itself

    @classmethod
    def of(cls, data: bytes, name: str, is_file: bool = False) -> Input:
        text = data.removeprefix(codecs.BOM_UTF8)
        if b"\n" not in text and b"\r" in text and not text.startswith(_BYTECODE_MAGIC):
            return cls(name, text.replace(b"\r", b"\n"))  # MLIR would put everything on line 1
        return cls(name, text, is_file and len(text) == len(data))

    @classmethod
    def read(cls, path: Path, max_bytes: int) -> Input:
        name = str(path)
        with _reading(path) as file:
            is_file = path.is_file() and name.isprintable() and name != "-"
            if is_file and _LARGE_BYTES < (size := path.stat().st_size) <= max_bytes:
                found = cls.of(skeleton := skeleton_of(path), name, is_file)
                if found.is_file and not found.is_bytecode:
                    return replace(found, lacks_weights=len(skeleton) < size)
            return cls.of(limits.read(file, name, max_bytes), name, is_file)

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
    def data(self) -> bytes:
        if self.lacks_weights:
            with _reading(Path(self.name)) as file:
                self.held, self.lacks_weights = file.read(), False
        return self.held

    def without_blobs(self) -> Input:
        """For a module that is only to be written as text, by `write_module`."""
        if not self.lacks_weights or _RESOURCES not in self.held:
            return self
        with _reading(Path(self.name)) as file:
            text = mmap(file.fileno(), 0, access=ACCESS_READ)
        blobs = Blobs(text, text.find(_RESOURCES))
        return replace(self._with(blobs.shortened()), blobs=blobs)

    def let_go_of_file(self) -> None:
        """From now on it may change, or be gone."""
        self.held, self.is_file = self.data, False

    @cached_property
    def skeleton(self) -> bytes:
        """Enough to search for anything but a weight."""
        return self.held if self.lacks_weights or self.is_bytecode else lexing.skeleton(self.held)

    @property
    def size(self) -> int:
        return Path(self.name).stat().st_size if self.lacks_weights else len(self.held)

    def _with(self, data: bytes) -> Input:
        return replace(self, held=data, is_file=False, lacks_weights=False)

    @property
    def text(self) -> bytes:
        return self.shown or self.data

    @property
    def is_text(self) -> bool:
        """Did the user give this text, so that its names and lines mean something to them?"""
        return self.live is None and not self.is_bytecode

    @property
    def is_bytecode(self) -> bool:
        return self.held.startswith(_BYTECODE_MAGIC)

    @cached_property
    def generic(self) -> bytes:
        assert self.tool is not None
        return self.tool.convert(self.data, self.name, [GENERIC, LOCATIONS], self.is_file)

    def parse(self, options: ParseOptions) -> ir.Module:
        parsing.require_bindings(self.name)
        if not self.is_bytecode:
            limits.check_text(self.skeleton, lambda: self.data, self.name, options.max_ops)
        try:
            module = self._parse_any(options)
        except ir.MLIRError as error:
            message = self.named(parsing.diagnostic(error, self.name, has_tool=self.tool is not None))
            raise InplaceError(message) from None
        if self.is_bytecode:
            limits.check_parsed(module, self.name, options.max_ops)
        return module

    def _parse_any(self, options: ParseOptions) -> ir.Module:
        if self.live is not None and self.live.parent is not None:
            self._require_whole()
        if self.tool or self.live is not None:
            return self._parse(options, parsing.bare_context(), may_mask=True)
        return self._parse_generic(options) if lexing.is_generic(self.skeleton) else self._parse_fully(options)

    def _require_whole(self) -> None:
        """Old bindings give us no way to the symbols that an op names."""
        assert self.live is not None
        with bindings_of(self.live):
            try:
                ir.Module.parse(self.data.decode(), self.live.context)
            except ir.MLIRError:
                cause = (
                    "with these bindings an op is taken alone; if it uses anything outside it, pass the whole module"
                )
                raise InplaceError(f"{self.name}: error: {cause}") from None

    def _parse_generic(self, options: ParseOptions) -> ir.Module:
        """It may be any version's. The bindings' dialects would drop the properties that they do not know."""
        try:
            module = self._parse_fully(options)
        except ir.MLIRError as error:
            complaint = parsing.complaint(error)
            if "unregistered dialect" in complaint or not versions.may_be_valid_elsewhere(complaint):
                raise
            self.doubt = parsing.diagnostic(error, self.name, has_tool=False)
        else:
            if not (self.leaves_as_text or versions.is_before_21(self.skeleton)):
                return module
        return self._parse(options, parsing.bare_context(), may_mask=True)

    def _parse_fully(self, options: ParseOptions) -> ir.Module:
        may_mask = options.allow_unregistered_dialect
        context = parsing.full_context(self.skeleton, options.allow_unregistered_dialect)
        if may_mask and not self.leaves_as_text:
            with suppress(ir.MLIRError):
                return self._parse(options, context, may_mask=False)
        return self._parse(options, context, may_mask)

    def _parse(self, options: ParseOptions, context: ir.Context, may_mask: bool) -> ir.Module:
        is_plain = self.lacks_weights and not self.tool and not booleans.has_hex(self.held)
        if is_plain and self._prepared(self.held, options, context, may_mask) is self.held:
            return ir.Module.parseFile(self.name, context)
        text = self._prepared(self.generic if self.tool else self.data, options, context, may_mask)
        self._parsed = None if self.tool or text is self.data else text
        if self.is_file and text is self.data:
            return ir.Module.parseFile(self.name, context)
        return ir.Module.parse(text, context)

    def _prepared(self, text: bytes, options: ParseOptions, context: ir.Context, may_mask: bool) -> bytes:
        """As the bindings must get it. With nothing to change, the very same object."""
        if text.startswith(_BYTECODE_MAGIC):
            return text
        is_known = "builtin".__eq__ if parsing.is_bare(context) else parsing.has_dialect
        text = booleans.unpacked(text)
        if context.allow_unregistered_dialects:
            text = stand_ins.with_aliases_written_out(text, is_known)
        held = stand_ins.masked(text, is_known, options.use_encoding_for_memory_space) if may_mask else text
        self.has_stand_ins = held is not text
        return held

    def outline(self, options: ParseOptions) -> ir.Module:
        return self.parse(options)

    def position(self, line: int, column: int) -> tuple[int, int]:
        """Where a location of a parsed module is in the text. Stand-ins shift the columns, but add no `%`."""
        if self._parsed is None or self.shown or not 0 < line <= len(self._lines):
            return line, column
        parsed, written = self._lines[line - 1]
        *before, rest = parsed[:column].split(b"%")
        return line, (len(b"%".join(written.split(b"%")[: len(before)])) + 1 if before else 0) + len(rest)

    @cached_property
    def _lines(self) -> list[tuple[bytes, bytes]]:
        assert self._parsed is not None
        return list(zip(self._parsed.split(b"\n"), self.data.split(b"\n"), strict=False))

    def use_its_names(self, module: ir.Module) -> None:
        """Give the ops that we made the names that they have in the version that the input came from."""
        if not parsing.is_bare(module.context) or not (self.tool or self._is_before_21()):
            return
        made = [op for op in nested_ops(module.operation) if op.name == versions.TO_BUFFER]
        with module.context:
            for op in made if made and self._is_before_21() else ():
                replaced(op, versions.TO_MEMREF, attributes_of(op))

    def _is_before_21(self) -> bool:
        if self.live is not None:
            return versions.lacks_to_buffer(self.live.context)
        return self.tool.is_before_21 if self.tool else versions.is_before_21(self.skeleton)

    def handed_back(self, module: ir.Module) -> ir.Module:
        """A module that was made of this input, as the library returns it."""
        self.use_its_names(module)
        if self.live is not None:
            text = text_of(module, enable_debug_info=True).decode()
            with bindings_of(self.live):
                return ir.Module.parse(text, self.live.context)
        if self.has_stand_ins:
            cause = "IREE's bindings cannot hold its memrefs, which have parts of a dialect that they lack"
            raise InplaceError(f"{self.name}: error: {cause}; pass a module of your own bindings, or use the command")
        return module

    def named(self, message: str) -> str:
        return stand_ins.spelled(_UNNAMED.sub(lambda _: self.name, message))

    def placed(self, error: InplaceError) -> str:
        """The error's text, at a position in this input even if the op's location is a front end's."""
        origin, _, cause = str(error).partition(": error: ")
        offsets = origins.candidates(self.data, origin, cause, error._op) if cause and self.is_text else []
        if cause and self.is_bytecode and origin != UNKNOWN and not self.named(origin).startswith(self.name):
            return f"{self.name}: error: {self.named(cause)}\n{origin}: note: the op comes from here"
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
        return self if blanked is self.data else self._with(blanked)

    def printed_by_tool(self) -> Input:
        """Bytecode has no names or lines but those of the text that it prints as."""
        assert self.tool is not None
        return self._with(self.tool.convert(self.data, self.name, [], self.is_file))

    @property
    def has_parts(self) -> bool:
        return not self.is_bytecode and _SEPARATOR.search(self.skeleton) is not None

    def split(self) -> Iterator[Input]:
        """The parts between `// -----` lines. Each keeps its line numbers."""
        lines = 0
        for part in _SEPARATOR.split(self.data):
            yield self._with(b"\n" * lines + part)
            lines += part.count(b"\n")


def skeleton_of(path: Path) -> bytes:
    """Of a file that is not empty."""
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as text:
        return lexing.skeleton(text)


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        if error.errno == ENOMEM:  # from mmap
            raise MemoryError from None
        raise InplaceError(f"{path}: error: cannot read it: {error.strerror}") from None
