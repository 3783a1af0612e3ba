"""Carry the resource blobs of a text file to the output as the text that they are.

No phase reads a blob, and for MLIR to decode and encode them is most of the time that a network takes. So it gets a
short blob in place of each long one, with the same name and alignment.
"""

from __future__ import annotations

import os
import re
from binascii import unhexlify
from mmap import mmap
from pathlib import Path

from inplace._mlir import lexing

_START = b': "0x'
_ALIGNMENT_DIGITS = 8
_CHUNK = 1 << 18


class Blobs:
    def __init__(self, text: mmap, first: int) -> None:
        """The resources start at offset `first`."""
        self._text = text
        self._mark = os.urandom(16).hex().upper().encode()  # so no text of the user's has it
        strings = lexing.long_hex_strings(text, first)
        self._spans = [(start + _ALIGNMENT_DIGITS, end) for start, end in strings if self._is_blob(start, end)]

    def shortened(self) -> bytes:
        """The text for MLIR to parse, with every line where it was."""
        marks = ((*span, b"%s%08d" % (self._mark, number)) for number, span in enumerate(self._spans))
        return lexing.edited(self._text, marks)

    def restore(self, path: Path) -> None:
        """Put the blobs back into what was printed."""
        first, *rest = re.split(self._mark + rb"(\d{8})", path.read_bytes())
        with path.open("wb") as file, memoryview(self._text) as text:
            file.write(first)
            for number, following in zip(rest[::2], rest[1::2], strict=True):
                start, end = self._spans[int(number)]
                file.writelines((text[start:end], following))

    def _is_blob(self, start: int, end: int) -> bool:
        """One that is not all pairs of hex digits is left for MLIR to refuse."""
        if self._text[start - len(_START) : start] != _START:
            return False
        try:
            for offset in range(start, end, _CHUNK):
                unhexlify(self._text[offset : min(offset + _CHUNK, end)])
        except ValueError:
            return False
        return True
