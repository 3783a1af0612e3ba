"""Put an input where the tools can read it."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path

from benchmarks import families
from benchmarks.plan import RESNET
from benchmarks.resnet import write_resnet
from benchmarks.tools import Unreadable


def contents(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(getattr(error, "strerror", None) or str(error)) from None


def unpack(path: Path, scratch: Path) -> Path:
    (file := scratch / path.name.removesuffix(".gz")).write_bytes(contents(path))
    return file


def generate(name: str, size: int, seed: int, scratch: Path) -> tuple[Path, int]:
    """The file, and its number of ops."""
    with (file := scratch / "input.mlir").open("w") as out:
        return file, write_resnet(out, has_weights=True) if name == RESNET else families.write(name, size, seed, out)
