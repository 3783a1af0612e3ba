"""Named linalg ops."""

from collections.abc import Callable

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.operands import any_tensor, cast, with_shape
from tests.fuzz.sources import fill
from tests.fuzz.statements.generic import destination
from tests.fuzz.syntax import Value, typed
from tests.fuzz.validity import require


def _named(b: Builder, name: str, inputs: list[Value], dest: Value, meaning: Callable, suffix: str = "") -> None:
    def checked(*arrays: np.ndarray) -> np.ndarray:
        result = meaning(*arrays)
        require(result.shape == arrays[-1].shape, "operand shapes differ")
        return result

    text = f"linalg.{name} ins({typed(inputs)}) outs({typed([dest])}) {suffix or f'-> {dest.type}'}"
    b.op(text, dest.type, checked, *inputs, dest)


def _add(x: np.ndarray, y: np.ndarray, _dest: object = None) -> np.ndarray:
    require(x.shape == y.shape, "operand shapes differ")
    return x + y


def _matmul(x: np.ndarray, y: np.ndarray, accumulator: np.ndarray) -> np.ndarray:
    require(x.shape[1] == y.shape[0], "operand shapes differ")
    return _add((x[:, :, None] * y).sum(axis=1), accumulator)  # BLAS may skip a zero, and with it a NaN


@statement(4)
def fill_any(b: Builder) -> None:
    fill(b, any_tensor(b))


@statement(1.5)
def matmuls(b: Builder) -> None:
    """One or two products into the same accumulator."""
    left = any_tensor(b, lambda tensor: tensor.rank == 2, (2, 2))
    (rows, inner), columns = left.type.shape, b.rng.choice([2, 4])
    dest = fill(b, destination(b, [rows, columns])) if b.chance(0.5) else with_shape(b, [rows, columns])
    for _ in range(b.rng.randint(1, 2)):
        right = with_shape(b, [inner, columns])
        _named(b, "matmul", [left, right], dest, _matmul)


@statement(3)
def named_elementwise(b: Builder) -> None:
    source = any_tensor(b)
    shape = source.type.shape
    match b.rng.choice(["copy", "add", "transpose"]):
        case "copy":
            _named(b, "copy", [source], destination(b, shape), lambda x, _: x)
        case "add":
            inputs = [source, with_shape(b, shape)]
            _named(b, "add", inputs, destination(b, shape), _add)
        case "transpose":
            permutation = f"permutation = {list(reversed(range(len(shape))))}"
            dest = cast(b, destination(b, shape[::-1]), source.type.dynamic[::-1])
            _named(b, "transpose", [source], dest, lambda x, _: x.T, permutation)
