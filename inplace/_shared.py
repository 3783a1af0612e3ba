"""Settings of the whole process, which several threads may need at once."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

_lock = threading.RLock()
_users: Counter[tuple[Any, ...]] = Counter()
_entered: dict[tuple[Any, ...], AbstractContextManager[None]] = {}


@contextmanager
def shared(setting: Callable[..., AbstractContextManager[None]], *arguments: str) -> Iterator[None]:
    """The first thread to come enters `setting(*arguments)`, and the last to go leaves it."""
    key = (setting, *arguments)
    with _lock:
        if not _users[key]:
            _entered[key] = setting(*arguments)
            _entered[key].__enter__()
        _users[key] += 1
    try:
        yield
    finally:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                _entered.pop(key).__exit__(None, None, None)
