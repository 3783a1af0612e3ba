"""`python -m benchmarks.resnet`: print ResNet-50 for one image of 224 x 224, in the form that torch-mlir exports.

Each batch norm is a scale and a shift.
"""

from __future__ import annotations

import argparse
import math
import sys
from typing import NamedTuple, TextIO

from benchmarks.families.constants import write_blobs
from benchmarks.families.writer import Writer

_STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))  # the channels inside each bottleneck, and how many there are
_ALL, _CHANNEL = "affine_map<(n, c, h, w) -> (n, c, h, w)>", "affine_map<(n, c, h, w) -> (c)>"


class Image(NamedTuple):
    name: str
    channels: int
    side: int

    @property
    def type(self) -> str:
        return f"tensor<1x{self.channels}x{self.side}x{self.side}xf32>"


def write_resnet(out: TextIO, side: int = 224, has_weights: bool = False) -> int:
    """Gives the number of ops."""
    w, image = Writer(out, seed=0), Image("%image", 3, side)
    w.op(f"func.func @forward(%image: {image.type}) -> tensor<1x1000x1x1xf32> {{")
    layers = _Layers(w, has_weights)
    image = layers.pool("max", layers.pad(layers.relu(layers.conv(image, 64, 7, 2)), 1), 3, 2)
    for stage, (channels, count) in enumerate(_STAGES):
        for block in range(count):
            image = layers.bottleneck(image, channels, 2 if stage and not block else 1)
    image = layers.conv(layers.pool("sum", image, image.side, 1), 1000, 1, 1)
    w.close("return", [image.name], image.type)
    if has_weights:
        write_blobs(w, layers.weights)
    return w.ops


class _Layers:
    def __init__(self, w: Writer, has_weights: bool) -> None:
        self.w, self.zero, self._has_weights = w, w.value("arith.constant 0.0 : f32"), has_weights
        self.weights: list[int] = []  # the bytes of each

    def bottleneck(self, image: Image, channels: int, stride: int) -> Image:
        inner = self.relu(self.conv(self.relu(self.conv(image, channels, 1, 1)), channels, 3, stride))
        outer = self.conv(inner, 4 * channels, 1, 1)
        shortcut = image if image.channels == outer.channels else self.conv(image, outer.channels, 1, stride)
        return self.relu(self._each(outer, "arith.addf %a, %b", (shortcut.name, shortcut.type, _ALL)))

    def conv(self, image: Image, channels: int, kernel: int, stride: int) -> Image:
        weights = self._weights(f"{channels}x{image.channels}x{kernel}x{kernel}")
        padded = self.pad(image, kernel // 2) if kernel > 1 else image
        result = self._slide("conv_2d_nchw_fchw", padded, weights, channels, kernel, stride)
        for payload in ("arith.mulf %a, %b", "arith.addf %a, %b"):
            result = self._each(result, payload, (*self._weights(str(channels)), _CHANNEL))
        return result

    def pool(self, kind: str, image: Image, kernel: int, stride: int) -> Image:
        window = f"tensor<{kernel}x{kernel}xf32>"
        return self._slide(
            f"pooling_nchw_{kind}", image, (self.w.empty(window), window), image.channels, kernel, stride
        )

    def relu(self, image: Image) -> Image:
        return self._each(image, f"arith.maximumf %a, {self.zero}")

    def pad(self, image: Image, by: int) -> Image:
        w, border = self.w, f"[0, 0, {by}, {by}]"
        padded = Image(
            w.value(f"tensor.pad {image.name} low{border} high{border} {{"), image.channels, image.side + 2 * by
        )
        w.line("^bb0(%n: index, %c: index, %h: index, %w: index):")
        w.close("tensor.yield", [self.zero], "f32", then=f"}} : {image.type} to {padded.type}")
        return padded

    def _weights(self, shape: str) -> tuple[str, str]:
        type, key = f"tensor<{shape}xf32>", f"weight{len(self.weights)}" if self._has_weights else "__elided__"
        self.weights.append(4 * math.prod(map(int, shape.split("x"))))
        return self.w.value(f"arith.constant dense_resource<{key}> : {type}"), type

    def _slide(
        self, name: str, image: Image, window: tuple[str, str], channels: int, kernel: int, stride: int
    ) -> Image:
        w, result = self.w, Image("", channels, (image.side - kernel) // stride + 1)
        zeros = w.fill(w.empty(result.type), result.type, self.zero)
        steps = f"{{dilations = dense<1> : vector<2xi64>, strides = dense<{stride}> : vector<2xi64>}}"
        operands = f"ins({image.name}, {window[0]} : {image.type}, {window[1]}) outs({zeros} : {result.type})"
        return result._replace(name=w.value(f"linalg.{name} {steps} {operands} -> {result.type}"))

    def _each(self, image: Image, payload: str, *others: tuple[str, str, str]) -> Image:
        """An elementwise op. Each other input is a name, a type and an indexing map."""
        w = self.w
        names, types, maps = (", ".join(column) for column in zip((image.name, image.type, _ALL), *others, strict=True))
        loops, empty = ", ".join(['"parallel"'] * 4), w.empty(image.type)
        result = w.value(
            f"linalg.generic {{indexing_maps = [{maps}, {_ALL}], iterator_types = [{loops}]}}"
            f" ins({names} : {types}) outs({empty} : {image.type}) {{"
        )
        w.line(f"^bb0(%a: f32, {'%b: f32, ' * len(others)}%out: f32):")
        w.close("linalg.yield", [w.value(f"{payload} : f32")], "f32", then=f"}} -> {image.type}")
        return image._replace(name=result)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.resnet", description=__doc__)
    parser.add_argument("--weights", action="store_true", help="print random weights, 200 MB of text, or else none")
    write_resnet(sys.stdout, has_weights=parser.parse_args().weights)
