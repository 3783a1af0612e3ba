"""One line on a terminal that says what a long run is doing."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from inplace._pipeline import Clock

if TYPE_CHECKING:
    from rich.status import Status

QUIET_SECONDS = 1.0


@contextmanager
def progress(clock: Clock, is_large: bool) -> Iterator[None]:
    """MLIR's parser lets no other thread run, so with a large input the line is shown from the start."""
    if not sys.stderr.isatty():
        yield
        return
    line = _Line()
    before, clock.listener = clock.listener, line.enter
    timer = threading.Timer(QUIET_SECONDS, line.show)
    if is_large:
        line.show()
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        clock.listener = before
        if line.status:
            line.status.stop()


class _Line:
    def __init__(self) -> None:
        self.status: Status | None = None
        self._phase = "start"

    def enter(self, phase: str) -> None:
        self._phase = phase
        if self.status:
            self.status.update(f"inplace: {phase}...", spinner="dots")  # naming a spinner redraws at once

    def show(self) -> None:
        from rich.console import Console

        if not self.status:
            self.status = Console(stderr=True).status("")
            self.status.start()
            self.status.console.show_cursor()  # Ctrl-C ends the process at once, which would leave it hidden
            self.enter(self._phase)
