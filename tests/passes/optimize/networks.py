"""Random programs made of what the rewrites look for: chains of new tensors, pads, concats, inserts and loops."""

import itertools
import random
from typing import NamedTuple

from tests.passes.optimize.shorthand import expand

MAX_SIZE = 24


class Tensor(NamedTuple):
    name: str
    size: int

    @property
    def type(self) -> str:
        return f"<{self.size}>"


def generate(seed: int) -> str:
    writer = _Writer(random.Random(seed))
    scope = [writer.define(size, f"input <{size}>") for size in (2, 4)]
    writer.block(scope, writer.rng.randint(6, 16), depth=0)
    for tensor in (*writer.rng.sample(scope, 2), scope[-1]):
        writer.lines.append(f"show {tensor.name} {tensor.type}")
    return expand("\n".join(writer.lines))


class _Writer:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.lines: list[str] = []
        self._names = (f"%v{number}" for number in itertools.count())
        self._pieces: list[Tensor] = []  # of the last concat

    def define(self, size: int, text: str) -> Tensor:
        tensor = Tensor(next(self._names), size)
        self.lines.append(f"{tensor.name} = {text}")
        return tensor

    def block(self, scope: list[Tensor], count: int, depth: int) -> None:
        kinds = [self.add, self.add, self.simple, self.simple, self.pad, self.concat, self.insert, self.slice]
        for _ in range(count):
            x = scope[-1] if self.rng.random() < 0.6 else self.rng.choice(scope)
            if depth < 2 and self.rng.random() < 0.1:
                scope.append(self.loop(x, scope, depth))
            else:
                scope.append(self.rng.choice([*kinds, self.transpose])(x, scope))

    def simple(self, x: Tensor, scope: list[Tensor]) -> Tensor:
        text = self.rng.choice([f"flip {x.name}", f"flip {x.name}", f"bump {x.name}", "fill %k2"])
        return self.define(x.size, f"{text} {x.type}")

    def add(self, x: Tensor, scope: list[Tensor]) -> Tensor:
        y = self.rng.choice([other for other in scope if other.size == x.size])
        return self.define(x.size, f"add {x.name}, {y.name} {x.type}")

    def pad(self, x: Tensor, scope: list[Tensor]) -> Tensor:
        return self.define(x.size + 2, f"pad {x.name} by 1 {x.type} <{x.size + 2}>")

    def concat(self, x: Tensor, scope: list[Tensor]) -> Tensor:
        extends = self._pieces and set(self._pieces) <= set(scope) and self.rng.random() < 0.4
        pieces = [*self._pieces, x] if extends else self.rng.sample([x, self.rng.choice(scope)], 2)
        if (size := sum(piece.size for piece in pieces)) > MAX_SIZE:
            return self.slice(x, scope)
        self._pieces = pieces
        names, types = ", ".join(p.name for p in pieces), ", ".join(p.type for p in pieces)
        return self.define(size, f"tensor.concat dim(0) {names} : ({types}) -> <{size}>")

    def insert(self, x: Tensor, scope: list[Tensor]) -> Tensor:
        whole = self.rng.choice([other for other in scope if other.size >= x.size])
        window = f"[{self.rng.randint(0, whole.size - x.size)}] [{x.size}] [1]"
        return self.define(
            whole.size, f"tensor.insert_slice {x.name} into {whole.name}{window} : {x.type} into {whole.type}"
        )

    def slice(self, x: Tensor, scope: list[Tensor]) -> Tensor:
        size = min(x.size, self.rng.choice((2, 4)))
        window = f"[{self.rng.randint(0, x.size - size)}] [{size}] [1]"
        return self.define(size, f"tensor.extract_slice {x.name}{window} : {x.type} to <{size}>")

    def transpose(self, x: Tensor, scope: list[Tensor]) -> Tensor:
        half = x.size // 2
        wide, tall = f"<2x{half}>", f"<{half}x2>"
        rows = self.define(0, f"tensor.expand_shape {x.name} [[0, 1]] output_shape [2, {half}] : {x.type} into {wide}")
        empty = self.define(0, f"tensor.empty() : {tall}")
        columns = self.define(
            0, f"linalg.transpose ins({rows.name} : {wide}) outs({empty.name} : {tall}) permutation = [1, 0]"
        )
        return self.define(x.size, f"tensor.collapse_shape {columns.name} [[0, 1]] : {tall} into {x.type}")

    def loop(self, x: Tensor, scope: list[Tensor], depth: int) -> Tensor:
        counter, state = next(self._names), Tensor(next(self._names), x.size)
        header = f"scf.for {counter} = %c0 to %c3 step %c1 iter_args({state.name} = {x.name}) -> {x.type} {{"
        result, inner = self.define(x.size, header), [*scope, state]
        self.block(inner, self.rng.randint(1, 4), depth + 1)
        last = next(tensor for tensor in reversed(inner) if tensor.size == x.size)
        self.lines.append(f"scf.yield {last.name} : {x.type}\n}}")
        return result
