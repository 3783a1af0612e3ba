"""Do the work in a child process, so that the command outlives a crash.

MLIR aborts on corrupt bytecode, on a failed write and when memory runs out, and Python can catch none of these. The
child notes what its death would mean, and which drafts it has. The parent only waits, removes the drafts and reports.
"""

from __future__ import annotations

import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, cast

T = TypeVar("T")

_MEANING, _DRAFT, _DONE = b"m", b"d", b"."
_PATIENCE_MS = 100
_notes: int | None = None  # in the child, its pipe to the parent
_meanings = ["inplace: error: it could not start"]


def guarded(work: Callable[[], int]) -> int:
    """The exit code of `work`. A signal that ends the child from outside ends this process too."""
    requests = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
    (notes, their_notes), (their_lifeline, lifeline) = os.pipe(), os.pipe()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, requests)
    if (child := os.fork()) == 0:
        os.close(notes)
        os.close(lifeline)
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        _be_child(work, their_notes, their_lifeline)
    os.close(their_notes)
    for number in requests:
        signal.signal(number, lambda number, frame: os.kill(child, number))
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
    said = b"".join(_until_closed(notes)).split(b"\0")
    signal.pthread_sigmask(signal.SIG_BLOCK, requests)  # from here on, the child's id may be another's
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if _DONE in said:
        return code
    _remove([os.fsdecode(note[1:]) for note in said if note.startswith(_DRAFT)])
    if -code in {*requests, signal.SIGPIPE}:
        signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-code})
        signal.raise_signal(-code)
    meaning = next((os.fsdecode(note[1:]) for note in reversed(said) if note.startswith(_MEANING)), _meanings[0])
    print(f"{meaning} ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})", file=sys.stderr)
    return 1


def _until_closed(pipe: int) -> Iterator[bytes]:
    """It never waits for long: Python runs no handler for a signal that comes just before a read blocks."""
    (poll := select.poll()).register(pipe, select.POLLIN)
    while True:
        if poll.poll(_PATIENCE_MS):
            if not (chunk := os.read(pipe, 1 << 16)):
                return
            yield chunk


def meanwhile(work: Callable[[], T]) -> Callable[[], T]:
    """Start the work in another process, if the command has its process to itself. The result waits for its value.

    Work that fails there is done again here, so that it fails in the usual way.
    """
    import pickle

    if _notes is None:
        return work
    (answer, their_answer), (their_lifeline, lifeline) = os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.close(lifeline)
            _die_with_parent(their_lifeline)
            with open(their_answer, "wb") as pipe:
                pickle.dump(work(), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(their_answer)
    os.close(their_lifeline)

    def wait() -> T:
        with open(answer, "rb") as pipe:
            said = pipe.read()
        has_failed = os.waitpid(child, 0)[1]
        os.close(lifeline)
        return work() if has_failed else cast(T, pickle.loads(said))

    return wait


def _die_with_parent(lifeline: int) -> None:
    """If the parent is killed its end of the pipe closes, and the SIGIO that follows ends this process too."""
    import fcntl

    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _be_child(work: Callable[[], int], notes: int, lifeline: int) -> None:
    global _notes
    _notes, code = notes, 1
    _die_with_parent(lifeline)
    try:
        code = work()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    with suppress(OSError):
        sys.stderr.flush()
    _note(_DONE)
    os._exit(code)


def _remove(drafts: list[str]) -> None:
    import shutil

    for draft in drafts:
        shutil.rmtree(draft, ignore_errors=True)


def _note(kind: bytes, text: str = "") -> None:
    if _notes is not None:
        os.write(_notes, kind + os.fsencode(text) + b"\0")


def note_draft(folder: str) -> None:
    _note(_DRAFT, folder)


@contextmanager
def on_crash(message: str) -> Iterator[None]:
    _meanings.append(message)
    _note(_MEANING, message)
    try:
        yield
    finally:
        _meanings.pop()
        _note(_MEANING, _meanings[-1])
