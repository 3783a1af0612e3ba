"""The user's own mlir-opt. It runs no pass: it only turns their syntax into the generic form, and back."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from inplace._errors import InplaceError
from inplace._mlir import versions

GENERIC, LOCATIONS = "--mlir-print-op-generic", "--mlir-print-debuginfo"
_MAX_LINES, _MAX_COLUMNS = 20, 400  # of its message, which may quote a whole op with its weights


class Tool:
    def __init__(self, program: str, allows_unregistered: bool) -> None:
        self.program = program
        self._flags = ["--allow-unregistered-dialect"] if allows_unregistered else []

    def convert(self, data: bytes, name: str, flags: Sequence[str], is_file: bool = False) -> bytes:
        """What the tool prints. Unless `name` is a file that holds the data, locations call it `-`, as MLIR does."""
        if is_file:
            return self._run(f"./{name}" if name.startswith(("-", "@")) else name, name, flags)
        with tempfile.TemporaryDirectory(prefix="inplace-") as folder:
            (path := Path(folder, "input.mlir")).write_bytes(data)
            printed = self._run(str(path), name, flags)
        unique = re.escape(Path(folder).name.encode())
        return re.sub(rb'loc\("[^"\n]*%s[^"\n]*"' % unique, b'loc("-"', printed) if GENERIC in flags else printed

    @cached_property
    def is_before_21(self) -> bool:
        """Asked by trying, since a project's own tool may say anything of its version."""
        try:
            self.convert(versions.TO_BUFFER_PROBE, "-", [])
        except InplaceError:
            return True
        return False

    def _run(self, path: str, name: str, flags: Sequence[str]) -> bytes:
        command = [self.program, path, *self._flags, *flags]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        except OSError as error:
            raise InplaceError(f"{self.program}: error: cannot run it for --mlir-opt: {error.strerror}") from None
        if done.returncode == 0 and done.stdout:
            return done.stdout
        said = done.stderr.decode(errors="replace").replace(path, name).splitlines()[:_MAX_LINES]
        how = f"was ended by signal {-done.returncode}" if done.returncode < 0 else f"exited with {done.returncode}"
        ending = f"{name}: error: {self.program} {how if done.returncode else 'printed nothing'}"
        raise InplaceError("\n".join([*(line[:_MAX_COLUMNS] for line in said), ending]))
