"""Modules of a few ops that carry many megabytes of weights."""

from __future__ import annotations

from collections.abc import Sequence

from benchmarks.families.writer import Writer

# One weight is one megabyte, so a size is also a number of weights.
MEGABYTE = 2**20
WEIGHT = "tensor<512x512xf32>"
# A blob starts with its alignment, as four little-endian bytes.
_ALIGNMENT = "04000000"


def constants_hex(w: Writer, megabytes: int) -> None:
    """Weights written in their ops, as dense hex strings."""
    with w.module():
        tensor = w.function(type=WEIGHT)
        for _ in range(megabytes):
            tensor = _layer(w, tensor, f'dense<"0x{_contents(w)}">')
        w.close("return", [tensor], WEIGHT)


def constants_resource(w: Writer, megabytes: int) -> None:
    """Weights in dense_resource blobs after the module."""
    with w.module():
        tensor = w.function(type=WEIGHT)
        for number in range(megabytes):
            tensor = _layer(w, tensor, f"dense_resource<weight{number}>")
        w.close("return", [tensor], WEIGHT)
    write_blobs(w, [MEGABYTE] * megabytes)


def write_blobs(w: Writer, sizes: Sequence[int]) -> None:
    """The resources `weight0`, `weight1`, ..., of so many random bytes."""
    w.line("{-# dialect_resources: { builtin: {")
    for number, size in enumerate(sizes):
        w.line(f'weight{number}: "0x{_ALIGNMENT}{_contents(w, size)}"{"," if number + 1 < len(sizes) else ""}')
    w.line("} } #-}")


def _layer(w: Writer, tensor: str, attribute: str) -> str:
    weight = w.value(f"arith.constant {attribute} : {WEIGHT}")
    return w.linalg("matmul", [tensor, weight], w.fill(w.empty(WEIGHT), WEIGHT), WEIGHT)


def _contents(w: Writer, size: int = MEGABYTE) -> str:
    return w.random.randbytes(size).hex().upper()
