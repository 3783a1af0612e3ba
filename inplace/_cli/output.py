"""Write a file completely or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inplace._cli.guard import note_draft, on_crash
from inplace._errors import InplaceError


@contextmanager
def writing(target: str) -> Iterator[Path]:
    """A path to write to, whose contents then go to `target`, which may be `-`.

    It is a path because MLIR prints to one three times as fast as to a Python file.
    """
    name = "<stdout>" if target == "-" else target
    try:
        is_stream = target == "-" or (os.path.exists(target) and not os.path.isfile(target))
        final = Path(os.path.realpath(target))
        folder = None if is_stream else final.parent
        if not is_stream and final.exists() and not os.access(final, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        with _draft(folder) as draft:
            with on_crash(f"{name}: error: cannot write it; {draft.parents[1]} may be full"):
                yield draft
            if not is_stream:
                if final.exists():
                    shutil.copymode(final, draft)
                draft.replace(final)
                return
            finished = draft.open("rb")
        with finished:  # a stream may block or close; nothing is left to clean up by now
            if target == "-":
                shutil.copyfileobj(finished, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with open(target, "wb") as stream:
                    shutil.copyfileobj(finished, stream)
    except OSError as error:
        raise InplaceError(f"{name}: error: cannot write it: {error.strerror}") from None


@contextmanager
def scratch_file() -> Iterator[Path]:
    try:
        with _draft(None) as path:
            yield path
    except OSError as error:
        raise InplaceError(f"{tempfile.gettempdir()}: error: cannot write there: {error.strerror}") from None


@contextmanager
def _draft(folder: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".inplace-", dir=folder) as scratch:
        note_draft(scratch)
        yield Path(scratch, "out")


def write(target: str, text: str) -> None:
    with writing(target) as path:
        path.write_bytes(text.encode(errors="surrogateescape"))
