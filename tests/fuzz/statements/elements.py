"""Tensors of other elements than i32: made from i32 ones, worked on, and turned back.

Their elements are small whole numbers, which every type holds exactly.
"""

from dataclasses import replace

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import condition, index
from tests.fuzz.memrefs import window_with_shape
from tests.fuzz.operands import any_tensor, cast
from tests.fuzz.sources import empty
from tests.fuzz.statements.scf import for_loop, if_else
from tests.fuzz.syntax import Tensor, Value, commas, typed
from tests.fuzz.windows import extract_slice, insert, insert_slice, random_position

# For each type, the ops that convert from i32 and back. Only a cast that lowering removes can change a sign.
_CONVERSIONS = {
    "i1": ("arith.trunci", "arith.extui"),
    "i8": ("arith.trunci", "arith.extsi"),
    "i16": ("arith.trunci", "arith.extsi"),
    "i64": ("arith.extsi", "arith.trunci"),
    "index": ("arith.index_cast", "arith.index_cast"),
    "f32": ("arith.sitofp", "arith.fptosi"),
    "f64": ("arith.sitofp", "arith.fptosi"),
    "ui32": ("builtin.unrealized_conversion_cast",) * 2,
}


def _limit(element: str) -> int:
    return 2 if element == "i1" else 128


def _literal(number: int, element: str) -> str:
    return str(bool(number)).lower() if element == "i1" else f"{number}.0" if element[0] == "f" else str(number)


def _mapped(b: Builder, source: Value, element: str, lines: list[str], meaning: object) -> Value:
    """A linalg.generic whose `lines` compute `%e` from `%x`."""
    dest, dims = empty(b, replace(source.type, element=element)), commas(f"d{n}" for n in range(source.type.rank))
    maps, iterators = commas([f"affine_map<({dims}) -> ({dims})>"] * 2), commas(['"parallel"'] * source.type.rank)
    body = "\n  ".join([f"^bb0(%x: {source.type.element}, %y: {element}):", *lines, f"linalg.yield %e : {element}"])
    text = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"
    text += f" ins({typed([source])}) outs({typed([dest])}) {{\n{body}\n}} -> {dest.type}"
    return b.op(text, dest.type, meaning, source, dest)


def _from_i32(b: Builder, source: Value, element: str) -> Value:
    lines = [f"%mask = arith.constant {_limit(element) - 1} : i32", "%low = arith.andi %x, %mask : i32"]
    lines.append(f"%e = {_CONVERSIONS[element][0]} %low : i32 to {element}")
    return _mapped(b, source, element, lines, lambda array, _: array % _limit(element))


def _to_i32(b: Builder, source: Value) -> Value:
    element = source.type.element
    return _mapped(b, source, "i32", [f"%e = {_CONVERSIONS[element][1]} %x : {element} to i32"], lambda array, _: array)


def _scalar(b: Builder, element: str) -> Value:
    number = b.rng.randrange(_limit(element))
    source = b.constant(number, "i32")
    return b.pin(b.op(f"{_CONVERSIONS[element][0]} {source} : i32 to {element}", element, float, source))


def _new(b: Builder, tensor: Tensor) -> Value:
    if b.chance(0.6):
        number = b.rng.randrange(_limit(tensor.element))
        text = f"arith.constant dense<{_literal(number, tensor.element)}> : {tensor}"
        return b.op(text, tensor, lambda: np.full(tensor.shape, number))
    number = _scalar(b, tensor.element)
    return b.op(f"tensor.splat {number} : {tensor}", tensor, lambda number: np.full(tensor.shape, number), number)


def _updated(b: Builder, dest: Value, others: list[Value]) -> Value:
    element = dest.type.element
    match b.rng.choice(["insert", "fill", "window", "window", "loop", "branch"]):
        case "insert":
            return insert(b, _scalar(b, element), dest, random_position(b, dest))
        case "fill":
            number = _scalar(b, element)
            text = f"linalg.fill ins({typed([number])}) outs({typed([dest])}) -> {dest.type}"
            return b.op(text, dest.type, np.full_like, dest, number)
        case "window":
            window, source = window_with_shape(b, dest), b.rng.choice(others)
            part = Tensor.of((size for _, size, _ in window), element)
            piece = extract_slice(b, source, window_with_shape(b, source, part.shape), part)
            return insert_slice(b, piece, dest, window)
        case "loop":
            bounds = 0, index(b, 1, 3), 1
            return for_loop(b, bounds, [dest], [dest.type], lambda inner, _, t: [_updated(inner, t, [*others, t])])[0]
        case _:
            arms = lambda inner: [_updated(inner, dest, others)], lambda _: [b.rng.choice(others)]
            return if_else(b, condition(b), [dest.type], *arms)[0]


@statement(1, kind="elements")
def other_elements(b: Builder) -> None:
    source, element = (
        any_tensor(b, lambda tensor: tensor.rank > 0 and tensor.is_fixed),
        b.rng.choice(list(_CONVERSIONS)),
    )
    tensors = [_from_i32(b, cast(b, source, [False] * source.type.rank), element)]
    if b.chance(0.7):
        tensors.append(_new(b, tensors[0].type))
    for _ in range(b.rng.randint(1, 3)):
        tensors.append(_updated(b, b.recent(tensors), tensors))
    b.statements(1)
    for tensor in dict.fromkeys([tensors[-1], b.rng.choice(tensors)]):
        _to_i32(b, tensor)
