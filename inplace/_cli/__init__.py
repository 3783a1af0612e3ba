"""The `inplace` command."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial

from inplace._cli.guard import guarded


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and give its exit code. With no `argv` it is the whole process, and ends it."""
    if argv is not None:
        return _run(argv, kept=[])
    gc.disable()
    _fill_closed_streams()
    # The bindings import numpy if they can, for attributes that we never build. That is a fifth of the start-up.
    sys.modules.setdefault("numpy", None)  # type: ignore[arg-type]
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # to look for them, it reads every installed package
    # Python's own handlers would wait until MLIR's parser returns, and then print a traceback.
    for name in ("SIGINT", "SIGPIPE"):
        if hasattr(signal, name) and (name == "SIGPIPE" or signal.getsignal(signal.SIGINT) is not signal.SIG_IGN):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    kept: list[object] = []
    work = partial(_run, sys.argv[1:], kept)
    code = guarded(work) if hasattr(os, "fork") else work()
    sys.stderr.flush()
    os._exit(code)  # taking `kept` apart, object by object, would add a tenth to the time


def _fill_closed_streams() -> None:
    """The next file would take their numbers. Input and output are opened the wrong way round, so a use fails."""
    for name, mode, flags in (("stdin", "r", os.O_WRONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


def _run(argv: Sequence[str], kept: list[object]) -> int:
    from inplace._cli import arguments
    from inplace._errors import InplaceError

    try:
        given, options = arguments.parse(argv)
    except SystemExit as stop:
        sys.stdout.flush()
        return int(stop.code or 0)
    from inplace._cli.commands import Command

    command = Command(given, options)
    kept.append(command)
    try:
        return command.run()
    except InplaceError as error:
        message = str(error)
    except MemoryError:
        message = f"{command.name}: error: out of memory"
    print(message, file=sys.stderr)
    return 1
