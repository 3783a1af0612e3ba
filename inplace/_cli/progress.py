"""One line on a terminal that says what a long run is doing."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from inplace._pipeline import Clock

QUIET_SECONDS = 1.0
_TICK_SECONDS = 0.2
_ERASE = "\r\x1b[K"


@contextmanager
def progress(clock: Clock, is_large: bool) -> Iterator[None]:
    """MLIR's parser lets no other thread run, so with a large input each phase is shown as it starts."""
    if not sys.stderr.isatty():
        yield
        return
    start, done, current = time.monotonic(), threading.Event(), "start"

    def show() -> None:
        seconds = time.monotonic() - start
        if is_large or seconds >= QUIET_SECONDS:
            print(f"{_ERASE}inplace: {current}... {seconds:.0f} s", end="", file=sys.stderr, flush=True)

    def enter(phase: str) -> None:
        nonlocal current
        current = phase
        show()

    def tick() -> None:
        while not done.wait(_TICK_SECONDS):
            show()

    before, clock.listener = clock.listener, enter
    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
        clock.listener = before
        if is_large or time.monotonic() - start >= QUIET_SECONDS:
            print(_ERASE, end="", file=sys.stderr, flush=True)
