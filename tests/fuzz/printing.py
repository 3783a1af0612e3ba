"""The ops that print, which are a program's only observable reads."""

from collections.abc import Sequence

import numpy as np

from tests.fuzz.builder import Builder, statement
from tests.fuzz.evaluator import evaluate
from tests.fuzz.memory import Buffer
from tests.fuzz.operands import any_tensor
from tests.fuzz.syntax import MemRef, Module, Op, Tensor, Value, commas, walk
from tests.fuzz.windows import element, extract, random_position

_MAX_SINGLE_ELEMENTS = 4


def show(b: Builder, value: Value) -> None:
    """Prints a scalar, or every element of a tensor or a memref."""
    if b.quiet:
        return
    if not isinstance(value.type, Tensor | MemRef):
        b.emit(f"vector.print {value} : i32", [], float, value, prints=True)
        return
    local, axes = b.name("%p"), range(value.type.rank)
    bounds = [b.constant(extent) for extent in value.type.shape]
    zero, one = b.constant(0), b.constant(1)
    loops = "".join(f"scf.for {local}_{axis} = {zero} to {bounds[axis]} step {one} {{ " for axis in axes)
    load = f"{local} = {_loader(value)} {value}[{commas(f'{local}_{axis}' for axis in axes)}] : {value.type}"
    text = f"{loops}{load}  vector.print {local} : i32{' }' * len(axes)}"
    b.emit(text, [], _visited, value, [(zero, bound, one) for bound in bounds], prints=True)


@statement(5)
def show_any(b: Builder) -> None:
    """Reads a tensor that is as likely old as new: later ops may have overwritten it."""
    tensor = b.rng.choice(b.tensors()) if b.tensors() else any_tensor(b)
    show(b, tensor if b.chance(0.6) else extract(b, tensor, random_position(b, tensor)))


def show_unused(b: Builder, outer_scope: Sequence[Value] = ()) -> None:
    """Prints most values that nothing has read. Printing all values would keep them live, and nothing in place."""
    for value in list(b.scope):
        printable = isinstance(value.type, Tensor) or value.type == "i32"
        if printable and value not in b.draft.used and value not in outer_scope and b.chance(0.85):
            show(b, value)
        elif isinstance(value.type, MemRef) and value not in outer_scope and b.chance(0.5):
            show(b, value)  # whatever has read it, something may have written it since


def hide_undefined(module: Module) -> None:
    """Cuts each printing op down to elements that are defined every time it runs."""
    runs: dict[Op, list[np.ndarray]] = {}
    for op, array in evaluate(module).printed:
        runs.setdefault(op, []).append(array)
    spoiled = {op: arrays for op, arrays in runs.items() if any(np.isnan(array).any() for array in arrays)}
    for parent in list(walk(module.values())):
        for block in (block for region in parent.regions for block in region):
            block.ops = [new for op in block.ops for new in (_defined_part(op, spoiled[op]) if op in spoiled else [op])]


def _loader(value: Value) -> str:
    return "memref.load" if isinstance(value.type, MemRef) else "tensor.extract"


def _contents(shown: np.ndarray | Buffer) -> np.ndarray:
    return shown.read() if isinstance(shown, Buffer) else shown


def _visited(shown: np.ndarray | Buffer, loops: Sequence[tuple[int, int, int]]) -> np.ndarray:
    array = _contents(shown)
    element(array, [bound - 1 for _, bound, _ in loops])
    return array[tuple(slice(*loop) for loop in loops)]


def _defined_part(op: Op, arrays: list[np.ndarray]) -> list[Op]:
    if len({array.shape for array in arrays}) > 1:
        return []
    positions = np.argwhere(~np.isnan(sum(arrays))).tolist()
    step = len(positions) // _MAX_SINGLE_ELEMENTS + 1
    local = next((word for word in op.text.split() if word.startswith("%p")), "")
    return [_show_element(op.operands[0], p, f"{local}_e{n}") for n, p in enumerate(positions[::step])]


def _show_element(tensor: Value, position: list[int], local: str) -> Op:
    names = [f"{local}_{axis}" for axis in range(len(position))]
    lines = [f"{name} = arith.constant {i} : index" for name, i in zip(names, position, strict=True)]
    lines.append(f"{local} = {_loader(tensor)} {tensor}[{commas(names)}] : {tensor.type}  vector.print {local} : i32")
    return Op("\n".join(lines), lambda shown: element(_contents(shown), position), (tensor,), prints=True)
