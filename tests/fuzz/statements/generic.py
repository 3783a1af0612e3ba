"""linalg.generic, with random indexing maps and payloads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.indices import least, most
from tests.fuzz.operands import any_tensor, with_shape
from tests.fuzz.sources import empty
from tests.fuzz.syntax import Number, Tensor, Value, commas, typed, types
from tests.fuzz.validity import require
from tests.fuzz.windows import element, random_position


class _Access(NamedTuple):
    tensor: Value
    loops: Sequence[int]  # the loop that indexes each dimension
    mirrored: bool = False  # the first dimension runs backwards

    def position(self, point: Sequence[int]) -> tuple[int, ...]:
        position = [point[loop] for loop in self.loops]
        if self.mirrored:
            position[0] = self.tensor.type.shape[0] - 1 - position[0]
        return tuple(position)

    def affine_map(self, loop_count: int) -> str:
        results = [f"d{loop}" for loop in self.loops]
        if self.mirrored:
            results[0] = f"{self.tensor.type.shape[0] - 1} - {results[0]}"
        return f"affine_map<({commas(f'd{loop}' for loop in range(loop_count))}) -> ({commas(results)})>"


@dataclass
class _Payload:
    """Result r is its bias plus or minus the terms in `signs[r]`: the block arguments, then a captured element."""

    biases: list[Value]
    signs: list[dict[int, int]]
    captured: Value | None
    captured_at: list[Value | None]  # None stands for the index of loop 0

    def text(self, arguments: int) -> str:
        lines = [f"^bb0({commas(f'%t{term}: i32' for term in range(arguments))}):"]
        if self.captured:
            if None in self.captured_at:
                lines.append("%i = linalg.index 0 : index")
            position = commas(i or "%i" for i in self.captured_at)
            lines.append(f"%t{arguments} = tensor.extract {self.captured}[{position}] : {self.captured.type}")
        sums = [str(bias) for bias in self.biases]
        for result, signs in enumerate(self.signs):
            for term, sign in signs.items():
                name = f"%s{result}_{term}"
                lines.append(f"{name} = arith.{'addi' if sign > 0 else 'subi'} {sums[result]}, %t{term} : i32")
                sums[result] = name
        return "\n  ".join([*lines, f"linalg.yield {commas(sums)} : {commas('i32' for _ in sums)}"])


def _random_payload(b: Builder, extents: Sequence[Number], inputs: int, outputs: int, *, accumulates: bool) -> _Payload:
    captured, captured_at = None, []
    if b.chance(0.15):
        captured = any_tensor(b)
        captured_at = list(random_position(b, captured))
        if extents and most(extents[0]) <= least(captured.type.shape[0]) and b.chance(0.6):
            captured_at[0] = None
    signs = []
    for result in range(outputs):
        terms = [term for term in range(inputs) if b.chance(0.9)]
        terms += [inputs + r for r in range(outputs) if (accumulates and r == result) or b.chance(0.45)]
        terms += [inputs + outputs] if captured else []
        signs.append({term: b.rng.choice([1, 1, 1, -1]) for term in terms})
    return _Payload([b.constant(b.rng.randint(1, 9), "i32") for _ in signs], signs, captured, captured_at)


def _generic(b: Builder, extents: Sequence[Number], ins: list[_Access], outs: list[_Access]) -> tuple[Value, ...]:
    accesses, loop_count = ins + outs, len(extents)
    kinds = ["parallel" if loop in outs[0].loops else "reduction" for loop in range(loop_count)]
    payload = _random_payload(b, extents, len(ins), len(outs), accumulates="reduction" in kinds)

    def meaning(arrays: tuple, biases: tuple, captured: np.ndarray | None, captured_at: tuple) -> tuple:
        sizes = set()
        for access, array in zip(accesses, arrays, strict=True):
            sizes.update(zip(access.loops, array.shape, strict=True))
        require(len(sizes) == loop_count, "operand shapes differ")
        arrays = [array.copy() for array in arrays]
        for point in np.ndindex(*(size for _, size in sorted(sizes))):
            terms = [array[access.position(point)] for access, array in zip(accesses, arrays, strict=True)]
            if captured is not None:
                terms.append(element(captured, [point[0] if i is None else i for i in captured_at]))
            for access, array, bias, signs in zip(outs, arrays[len(ins) :], biases, payload.signs, strict=True):
                array[access.position(point)] = bias + sum(sign * terms[term] for term, sign in signs.items())
        return tuple(arrays[len(ins) :])

    inputs, outputs = [access.tensor for access in ins], [access.tensor for access in outs]
    maps, iterators = commas(a.affine_map(loop_count) for a in accesses), commas(f'"{kind}"' for kind in kinds)
    text = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"
    text += f" ins({typed(inputs)})" if inputs else ""
    text += f" outs({typed(outputs)}) {{\n{payload.text(len(accesses))}\n}} -> ({types(outputs)})"
    operands = inputs + outputs, payload.biases, payload.captured, payload.captured_at
    return b.emit(text, [output.type for output in outputs], meaning, *operands)


def _input(b: Builder, extents: Sequence[Number]) -> _Access:
    """An input that is mostly read at the index being written, else transposed, broadcast or mirrored."""
    loops = list(range(len(extents)))
    if b.chance(0.3):
        b.rng.shuffle(loops)
    if b.chance(0.1):
        loops = loops[1:]
    tensor = with_shape(b, [extents[loop] for loop in loops])
    may_mirror = bool(loops) and not tensor.type.dynamic[0] and not b.draft.tileable
    return _Access(tensor, loops, may_mirror and b.chance(0.1))


def elementwise(b: Builder, dest: Value, inputs: Sequence[Value] | None = None) -> Value:
    shape, loops = dest.type.shape, range(dest.type.rank)
    if inputs is None:
        ins = [_input(b, shape) for _ in range(b.rng.choice([0, 1, 1, 2]))]
    else:
        ins = [_Access(tensor, loops) for tensor in inputs]
    return _generic(b, shape, ins, [_Access(dest, loops)])[0]


def destination(b: Builder, shape: Sequence[Number]) -> Value:
    return empty(b, Tensor.of(shape)) if b.chance(0.2) else with_shape(b, shape)


@statement(7)
def update_elementwise(b: Builder) -> None:
    elementwise(b, any_tensor(b))


@statement(2)
def chain_through_empties(b: Builder) -> None:
    """What a frontend emits: each op writes an empty tensor, which CSE may have made shared."""
    value = any_tensor(b)
    dest = empty(b, value.type)
    for _ in range(b.rng.randint(1, 3)):
        value = elementwise(b, dest if b.chance(0.6) else empty(b, value.type), [value])


@statement(1.5)
def two_results(b: Builder) -> None:
    first = any_tensor(b)
    shape, loops = first.type.shape, list(range(first.type.rank))
    permuted = loops[::-1] if b.chance(0.3) else loops
    outs = [_Access(first, loops), _Access(destination(b, [shape[loop] for loop in permuted]), permuted)]
    _generic(b, shape, [_input(b, shape)], outs)


@statement(2)
def reduce(b: Builder) -> None:
    source = any_tensor(b)
    shape, loops = source.type.shape, range(source.type.rank)
    reduced = b.rng.choice(loops)
    kept = [loop for loop in loops if loop != reduced]
    _generic(b, shape, [_Access(source, loops)], [_Access(with_shape(b, [shape[loop] for loop in kept]), kept)])


@statement(1)
def write_diagonal(b: Builder) -> None:
    if b.draft.tileable:
        return
    size = b.rng.choice([2, 4])
    dest = with_shape(b, [size, size])
    _generic(b, [size], [_input(b, [size]) for _ in range(b.rng.randint(0, 1))], [_Access(dest, [0, 0])])
