"""arith and math ops on whole tensors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.operands import any_tensor, with_type
from tests.fuzz.syntax import Value, commas
from tests.fuzz.validity import UNDEFINED, require


def _bitwise(operation: np.ufunc) -> Callable:
    return lambda x, y: operation(x.astype(int), y.astype(int))


_INTEGER = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.andi": _bitwise(np.bitwise_and),
    "arith.ori": _bitwise(np.bitwise_or),
    "arith.xori": _bitwise(np.bitwise_xor),
}
_FLOAT = {
    "arith.addf": (2, np.add),
    "arith.subf": (2, np.subtract),
    "arith.maximumf": (2, np.maximum),
    "arith.negf": (1, np.negative),
    "math.absf": (1, np.abs),
    "math.floor": (1, np.floor),
    "math.roundeven": (1, np.rint),
    "math.fma": (3, lambda x, y, z: x * y + z),
}
_PREDICATES = {"slt": np.less, "sge": np.greater_equal, "ne": np.not_equal}


def _lanewise(operation: Callable) -> Callable:
    """`operation`, undefined wherever an operand is."""

    def meaning(*arrays: np.ndarray) -> np.ndarray:
        require(len({array.shape for array in arrays}) == 1, "operand shapes differ")
        return np.where(np.isnan(sum(arrays)), UNDEFINED, operation(*map(np.nan_to_num, arrays)))

    return meaning


def _apply(b: Builder, name: str, operation: Callable, *operands: Value) -> Value:
    return b.op(f"{name} {commas(operands)} : {operands[0].type}", operands[0].type, _lanewise(operation), *operands)


def _convert(b: Builder, name: str, tensor: Value, element: str) -> Value:
    result = replace(tensor.type, element=element)
    return b.op(f"{name} {tensor} : {tensor.type} to {result}", result, np.asarray, tensor)


def _operands(b: Builder, count: int) -> list[Value]:
    first = any_tensor(b, lambda _: True)
    return [first, *(with_type(b, first.type) for _ in range(count - 1))]


@statement(5, kind="elementwise")
def integer_arithmetic(b: Builder) -> None:
    if b.chance(0.15):
        _apply(b, "math.absi", np.abs, *_operands(b, 1))
    else:
        _apply(b, *b.rng.choice(list(_INTEGER.items())), *_operands(b, 2))


@statement(2, kind="elementwise")
def float_arithmetic(b: Builder) -> None:
    name, (count, operation) = b.rng.choice(list(_FLOAT.items()))
    floats = [_convert(b, "arith.sitofp", tensor, "f64") for tensor in _operands(b, count)]
    _convert(b, "arith.fptosi", _apply(b, name, operation, *floats), "i32")
    if b.chance(0.3):
        _convert(b, "arith.fptosi", floats[0], "i32")


@statement(1, kind="elementwise")
def wide_arithmetic(b: Builder) -> None:
    widen, element, narrow = b.rng.choice([("extsi", "i64", "trunci"), ("index_cast", "index", "index_cast")])
    wide = [_convert(b, f"arith.{widen}", tensor, element) for tensor in _operands(b, 2)]
    _convert(b, f"arith.{narrow}", _apply(b, "arith.subi", np.subtract, *wide), "i32")


@statement(2, kind="elementwise")
def compare_and_select(b: Builder) -> None:
    (x, y, other), (predicate, operation) = _operands(b, 3), b.rng.choice(list(_PREDICATES.items()))
    text = f"arith.cmpi {predicate}, {x}, {y} : {x.type}"
    mask = b.op(text, replace(x.type, element="i1"), _lanewise(operation), x, y)
    b.op(f"arith.select {mask}, {x}, {other} : {mask.type}, {x.type}", x.type, _lanewise(np.where), mask, x, other)


@statement(0.7, kind="elementwise")
def extended_product(b: Builder) -> None:
    """Two results. The product fits the low one, so the high one is its sign."""

    def meaning(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low = _lanewise(np.multiply)(x, y)
        return low, np.minimum(np.sign(low), 0)

    x, y = _operands(b, 2)
    b.emit(f"arith.mulsi_extended {x}, {y} : {x.type}", [x.type] * 2, meaning, x, y)
