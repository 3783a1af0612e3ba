"""The tensor programs that are measured: the steps and networks at two sizes, each under several schedules."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import NamedTuple

from benchmarks.inputs import contents
from benchmarks.resnet import write_resnet
from tests.support.tools import mlir_opt
from tests.support.transforms import VECTORIZE, Step, tiling, transform_flags

_BENCHMARKS = Path(__file__).parent.parent
_LINALG, _MATMULS = "interface{LinalgOp}", 'ops{["linalg.matmul", "linalg.batch_matmul"]}'

SCHEDULES: dict[str, list[Step]] = {
    "untiled": [],
    "rows": [(_LINALG, tiling("tile_using_for", 4))],
    "uneven": [(_LINALG, tiling("tile_using_for", 3, 7))],
    "forall": [(_MATMULS, tiling("tile_using_forall", 8))],
    "fused": [(_MATMULS, tiling("fuse", 8))],
    "vectorized": [
        ('ops{["linalg.generic", "linalg.fill"]}', tiling("tile_using_for", 1, 8)),
        ('ops{["linalg.fill"]}', VECTORIZE),
    ],
}

STEPS = sorted(path.name.partition(".")[0] for path in _BENCHMARKS.glob("steps/*.mlir.gz"))
NETWORKS = ["bert", "llama32", "resnet50"]
QUICK = ["blocked-cholesky", "leapfrog-wave", "rnn-gradient"]  # to compile

# What each size becomes in the large form, whose working set is beyond a second-level cache. Last indices follow.
_GROWTH = {
    "blocked-cholesky": {32: 160, 64: 320, 96: 480, 128: 640},
    "decoding-loop": {256: 2048},
    "leapfrog-wave": {128: 512},
    "rnn-gradient": {16: 128},
    "transformer-dynamic-length": {},
    "transformer-training-step": {16: 32, 32: 64, 64: 128, 256: 512},
    "bert": {16: 48, 64: 192, 128: 384, 256: 768},
    "llama32": {8: 16, 16: 32, 32: 64, 64: 128, 128: 256, 256: 512},
}
_LAYERS = {"bert": 12, "llama32": 32}
_KEPT_LAYERS = 2  # all are alike, and LLVM's time grows faster than a function does
_LARGE_DYNAMIC_SIZE, _LARGE_IMAGE = 256, 64
_NUMBER = re.compile(r"(?<![\w%#.-])(?<!result = )\d+(?![\d.])|(?<=[\d?]x)\d+(?=x)")


class Program(NamedTuple):
    source: str  # the name of a step or a network, or a path
    is_large: bool = False
    schedule: str = "untiled"
    dynamic_size: int = 64

    @property
    def name(self) -> str:
        words = [self.source, *["large"] * self.is_large, *[self.schedule] * bool(SCHEDULES[self.schedule])]
        return ", ".join(words)

    def enlarged(self) -> Program:
        return self._replace(is_large=True, dynamic_size=_LARGE_DYNAMIC_SIZE)

    def text(self) -> str:
        text = self._large() if self.is_large else self._given()
        for step in SCHEDULES[self.schedule]:
            text = mlir_opt(text, *transform_flags([step]), "--canonicalize", "--cse")
        return text

    def _given(self) -> str:
        path = Path(self.source)
        if self.source in STEPS + NETWORKS:
            (path,) = _BENCHMARKS.glob(f"*/{self.source}.mlir.gz")
        text = contents(path).decode()
        return _first_layers(text, _LAYERS[self.source]) if self.source in _LAYERS else text

    def _large(self) -> str:
        if self.source == "resnet50":  # at its real width
            write_resnet(out := io.StringIO(), _LARGE_IMAGE)
            return out.getvalue()
        sizes = _GROWTH[self.source]
        numbers = {str(old - last): str(new - last) for old, new in sizes.items() for last in (0, 1)}
        return _NUMBER.sub(lambda number: numbers.get(number[0], number[0]), self._given())


def _first_layers(network: str, layers: int) -> str:
    """It returns an earlier tensor of its result's type, and what follows that is dropped."""
    result, type = re.findall(r"return (%\w+) : (\S+)", network)[0]
    values = re.findall(rf"(%\w+) = linalg.generic .* outs\(\S+ : {type}\)", network)
    earlier = values[len(values) * _KEPT_LAYERS // layers]
    return mlir_opt(network.replace(f"return {result} ", f"return {earlier} "), "--canonicalize")
