"""Families shaped like the output of an ML compiler."""

from __future__ import annotations

from benchmarks.families.writer import LENGTH, MATRIX, VECTOR, Writer

_MAPS = {MATRIX: "affine_map<(i, j) -> (i, j)>", VECTOR: "affine_map<(i, j) -> (i)>"}


def tiled(w: Writer, size: int) -> None:
    """Matmuls, each tiled into a nest of three loops."""
    tensor = w.function(type=MATRIX)
    zero, end = w.index(0), w.index(LENGTH)
    steps = {tile: w.index(tile) for tile in (8, 16, 32)}
    while w.ops < size:
        tile = w.random.choice(list(steps))
        tensor = _tiled_square(w, tensor, tile, (zero, end, steps[tile]))
    w.close("return", [tensor], MATRIX)


def _tiled_square(w: Writer, source: str, tile: int, bounds: tuple[str, str, str]) -> str:
    type, shape = f"tensor<{tile}x{tile}xf32>", f"[{tile}, {tile}] [1, 1]"
    rows, i, carried = w.loop(bounds, w.fill(w.empty(MATRIX), MATRIX), MATRIX)
    columns, j, carried = w.loop(bounds, carried, MATRIX)
    sums, k, carried = w.loop(bounds, carried, MATRIX)
    left, right, dest = (
        w.value(f"tensor.extract_slice {tensor}[{row}, {column}] {shape} : {MATRIX} to {type}")
        for tensor, row, column in ((source, i, k), (source, k, j), (carried, i, j))
    )
    product = w.linalg("matmul", [left, right], dest, type)
    updated = w.value(f"tensor.insert_slice {product} into {carried}[{i}, {j}] {shape} : {type} into {MATRIX}")
    for result in (updated, sums, columns):
        w.close("scf.yield", [result], MATRIX)
    return rows


def transformer(w: Writer, size: int) -> None:
    """Transformer layers that share their empty and zero tensors, as torch-mlir exports them."""
    hidden = w.function(type=MATRIX)
    layers = _Layers(w)
    while w.ops < size:
        hidden = layers.feed_forward(layers.attention(hidden))
    w.close("return", [hidden], MATRIX)


class _Layers:
    def __init__(self, w: Writer) -> None:
        self.w = w
        zero = w.value("arith.constant 0.0 : f32")
        self.empty = w.empty(MATRIX)
        self.zeros = w.fill(self.empty, MATRIX, zero)
        self.row_zeros = w.fill(w.empty(), VECTOR, zero)

    def attention(self, hidden: str) -> str:
        w = self.w
        normal = self._normalize(hidden, "arith.mulf %a, %a")
        query, key, value = (self._project(normal) for _ in range(3))
        key = w.value(f"linalg.transpose ins({key} : {MATRIX}) outs({self.empty} : {MATRIX}) permutation = [1, 0]")
        scores = self._normalize(w.linalg("matmul", [query, key], self.zeros), "math.exp %a")
        mixed = self._project(w.linalg("matmul", [scores, value], self.zeros))
        return self._generic("arith.addf %a, %b", [(hidden, MATRIX), (mixed, MATRIX)], self.empty)

    def feed_forward(self, hidden: str) -> str:
        raised = self._project(self._normalize(hidden, "arith.mulf %a, %a"))
        lowered = self._project(self._generic("math.tanh %a", [(raised, MATRIX)], self.empty))
        return self._generic("arith.addf %a, %b", [(hidden, MATRIX), (lowered, MATRIX)], self.empty)

    def _project(self, source: str) -> str:
        weight = self.w.value(f"arith.constant dense<{self.w.random.random():.8f}> : {MATRIX}")
        return self.w.linalg("matmul", [source, weight], self.zeros)

    def _normalize(self, source: str, payload: str) -> str:
        mapped = self._generic(payload, [(source, MATRIX)], self.empty)
        sums = self._generic("arith.addf %a, %b", [(mapped, MATRIX)], self.row_zeros, VECTOR)
        return self._generic("arith.divf %a, %b", [(mapped, MATRIX), (sums, VECTOR)], self.empty)

    def _generic(self, payload: str, inputs: list[tuple[str, str]], dest: str, type: str = MATRIX) -> str:
        """A vector input is broadcast along rows; a vector output reduces them."""
        w = self.w
        values, types = zip(*inputs, strict=True)
        maps = ", ".join(_MAPS[each] for each in (*types, type))
        inner = "parallel" if type == MATRIX else "reduction"
        result = w.value(
            f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "{inner}"]}}'
            f" ins({', '.join(values)} : {', '.join(types)}) outs({dest} : {type}) {{"
        )
        w.line("^bb0(%a: f32, %b: f32):" if len(inputs) == 1 else "^bb0(%a: f32, %b: f32, %out: f32):")
        w.close("linalg.yield", [w.value(f"{payload} : f32")], "f32", then=f"}} -> {type}")
        return result
