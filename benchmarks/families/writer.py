"""Streams MLIR text and counts its ops."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO, TypeVar

T = TypeVar("T")

LENGTH = 64
VECTOR = f"tensor<{LENGTH}xf32>"
MATRIX = f"tensor<{LENGTH}x{LENGTH}xf32>"
# Every function takes these, so no pass can fold a stored value, an index, a trip count or a condition.
SCALARS = "%v: f32, %i: index, %n: index, %c: i1"


def vector(length: int) -> str:
    return f"tensor<{length}xf32>"


def listed(count: int, item: str = VECTOR) -> str:
    return ", ".join([item] * count)


class Writer:
    """Counts ops as they are written: the implicit payload of a named linalg op is not among them."""

    def __init__(self, out: TextIO, seed: int) -> None:
        self.out = out
        self.random = random.Random(seed)
        self.ops = 0
        self._names = 0

    def name(self, sigil: str = "%") -> str:
        self._names += 1
        return f"{sigil}x{self._names}"

    def line(self, text: str) -> None:
        self.out.write(text + "\n")

    def op(self, text: str) -> None:
        self.ops += 1
        self.line(text)

    def value(self, text: str) -> str:
        result = self.name()
        self.op(f"{result} = {text}")
        return result

    def values(self, count: int, text: str) -> list[str]:
        results = self.name()
        self.op(f"{results}:{count} = {text}")
        return [f"{results}#{number}" for number in range(count)]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        result = list(items)
        self.random.shuffle(result)
        return result

    def close(self, terminator: str, values: Sequence[str], type: str = VECTOR, then: str = "}") -> None:
        """End a region with a terminator whose operands are all of one type."""
        self.op(f"{terminator} {', '.join(values)} : {listed(len(values), type)}")
        self.line(then)

    def function(self, name: str = "main", type: str = VECTOR, results: int = 1) -> str:
        """Open a function of one tensor, which is returned, and the scalars."""
        visibility = "" if name == "main" else "private "
        self.op(f"func.func {visibility}@{name}(%t: {type}, {SCALARS}) -> ({listed(results, type)}) {{")
        return "%t"

    def call(self, name: str, tensor: str) -> str:
        return self.value(
            f"func.call @{name}({tensor}, %v, %i, %n, %c) : ({VECTOR}, f32, index, index, i1) -> {VECTOR}"
        )

    def indices(self, count: int) -> list[str]:
        """The index constants from 0 up."""
        return [self.index(number) for number in range(count)]

    def index(self, number: int) -> str:
        return self.value(f"arith.constant {number} : index")

    def empty(self, type: str = VECTOR) -> str:
        return self.value(f"tensor.empty() : {type}")

    def fill(self, dest: str, type: str = VECTOR, scalar: str = "%v") -> str:
        return self.value(f"linalg.fill ins({scalar} : f32) outs({dest} : {type}) -> {type}")

    def extract(self, source: str, index: str = "%i", type: str = VECTOR) -> str:
        return self.value(f"tensor.extract {source}[{index}] : {type}")

    def insert(self, dest: str, index: str = "%i", scalar: str = "%v") -> str:
        return self.value(f"tensor.insert {scalar} into {dest}[{index}] : {VECTOR}")

    def extract_slice(self, source: str, offset: int, size: int, length: int) -> str:
        return self.value(f"tensor.extract_slice {source}[{offset}] [{size}] [1] : {vector(length)} to {vector(size)}")

    def insert_slice(self, source: str, dest: str, offset: int, size: int, length: int) -> str:
        types = f"{vector(size)} into {vector(length)}"
        return self.value(f"tensor.insert_slice {source} into {dest}[{offset}] [{size}] [1] : {types}")

    def linalg(self, name: str, inputs: Sequence[str], dest: str, type: str = MATRIX) -> str:
        """A named linalg op whose operands are all of one type."""
        ins = f"{', '.join(inputs)} : {listed(len(inputs), type)}"
        return self.value(f"linalg.{name} ins({ins}) outs({dest} : {type}) -> {type}")

    def loop(self, bounds: tuple[str, str, str], init: str, type: str = VECTOR) -> tuple[str, str, str]:
        """Open an `scf.for` that carries one tensor. Gives its result, induction variable and iter_arg."""
        step, carried = self.name(), self.name()
        header = "scf.for {} = {} to {} step {}".format(step, *bounds)
        return self.value(f"{header} iter_args({carried} = {init}) -> ({type}) {{"), step, carried

    def branch(self) -> str:
        """Open an `scf.if` that yields one tensor."""
        return self.value(f"scf.if %c -> ({VECTOR}) {{")

    def otherwise(self, then_value: str) -> None:
        self.close("scf.yield", [then_value], then="} else {")

    @contextmanager
    def module(self) -> Iterator[None]:
        self.op("module {")
        yield
        self.line("}")
