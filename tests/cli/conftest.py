import io
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from inplace._cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def inplace(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in a folder of its own where `text` is in.mlir."""
    monkeypatch.chdir(tmp_path)

    def run(*words: str, text: str | bytes | None = None, stdin: str = "") -> Outcome:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        if text is not None:
            Path("in.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Outcome(main([*words, *["in.mlir"] * (text is not None)]), *capsys.readouterr())

    return run
