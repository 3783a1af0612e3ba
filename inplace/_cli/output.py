"""Write a file completely or not at all."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inplace._errors import InplaceError


@contextmanager
def writing(target: str) -> Iterator[Path]:
    """A path to write to, whose contents then go to `target`, which may be `-`.

    It is a path because MLIR prints to one three times as fast as to a Python file.
    """
    try:
        is_stream = target == "-" or (os.path.exists(target) and not os.path.isfile(target))
        final = Path(os.path.realpath(target))
        folder = None if is_stream else final.parent
        with _signals_after_cleanup(), tempfile.TemporaryDirectory(prefix=".inplace-", dir=folder) as scratch:
            draft = Path(scratch, "out")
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
        name = "<stdout>" if target == "-" else target
        raise InplaceError(f"{name}: error: cannot write it: {error.strerror}") from None


def write(target: str, text: str) -> None:
    with writing(target) as path:
        path.write_bytes(text.encode(errors="surrogateescape"))


@contextmanager
def _signals_after_cleanup() -> Iterator[None]:
    """Ctrl-C ends the command at once, which here would leave the draft behind."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_DFL or threading.current_thread() != threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
