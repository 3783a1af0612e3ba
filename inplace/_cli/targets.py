"""Refuse a command line that would write over a file that is still needed."""

from __future__ import annotations

import os
import stat
from argparse import Namespace
from collections.abc import Hashable, Sequence
from pathlib import Path

_REPORTS = ("html", "dot", "statistics")
_IR_SUFFIXES = (".mlir", ".mlirbc")


def clash(given: Namespace, specs: Sequence[Path]) -> str | None:
    """Only IR may replace the input, as with mlir-opt."""
    writes_ir = given.command not in ("explain", "verify") and getattr(given, "format", "mlir") == "mlir"
    source = _identity(0 if given.file == "-" else given.file)
    taken = {_identity(str(spec)): "the file of --ops" for spec in specs}
    if original := getattr(given, "same_as", None):
        taken[_identity(str(original))] = "the file of --same-as"
    targets = {"-o": given.output} | {f"--{name}": getattr(given, name, None) for name in _REPORTS}
    for flag, target in targets.items():
        if target in (None, "-") or (file := _identity(target)) is None:
            continue
        if file == source and not (flag == "-o" and writes_ir):
            return f"{flag} would overwrite the input, '{target}'; give it another file"
        if file in taken:
            return f"{flag} would overwrite {taken[file]}, '{target}'; give it another file"
        if flag != "-o" and target.lower().endswith(_IR_SUFFIXES):
            return f"{flag} takes the file to write, and '{target}' is named as IR; write `{target} {flag} OUT`"
        taken[file] = f"the file of {flag}"
    return None


def _identity(file: str | int) -> Hashable:
    """The same for every name of a file. None for a stream, in which nothing is lost."""
    try:
        status = os.stat(file)
    except OSError:
        return os.path.realpath(file) if isinstance(file, str) else None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
