"""Runs a program by value semantics: no array is ever changed once an op has returned it.

An i32 is a float, so that NaN can stand for undefined contents and spread to all that is computed from them.
Only memory changes, and `memory.py` says how.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from tests.fuzz.memory import Buffer, Heap, homes_of, lend, with_homes
from tests.fuzz.syntax import Module, Op, Region, Tensor, Value
from tests.fuzz.validity import MAX_MAGNITUDE, TooBigError, require

_MAX_STEPS = 5000
_MAX_CALL_DEPTH = 20


class Trace(NamedTuple):
    printed: list[tuple[Op, np.ndarray]]  # each execution of a printing op, in order, with what it prints
    frees: int


def evaluate(module: Module) -> Trace:
    machine = _Machine(module)
    machine.call("main")
    machine.heap.check_frees()
    return Trace(machine.printed, machine.frees)


class _Machine:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.printed: list[tuple[Op, np.ndarray]] = []
        self.frees = 0
        self.steps = 0
        self.depth = 0
        self.globals = {name: op.meaning() for name, op in module.items() if not op.regions}
        self.heap = Heap()

    def call(self, name: str, *arguments: Any) -> tuple[Any, ...]:
        self.depth += 1
        if self.depth > _MAX_CALL_DEPTH:
            raise TooBigError("recursion")
        results = self.run_region(self.module[name].regions[0], {}, *arguments)
        self.depth -= 1
        return results

    def run_region(self, region: Region, frame: dict[Value, Any], *arguments: Any) -> tuple[Any, ...]:
        block = region[0]
        while True:
            _assign(frame, block.arguments, arguments)
            for op in block.ops:
                outcome = self.run_op(op, frame)
            if not op.edges:
                return outcome
            edge = op.edges[outcome]
            arguments = _look_up(edge.arguments, frame)
            block = next(block for block in region if block.label == edge.label)

    def run_op(self, op: Op, frame: dict[Value, Any]) -> Any:
        self.steps += 1
        self.frees += op.frees
        if self.steps > _MAX_STEPS:
            raise TooBigError("steps")
        operands = _look_up(op.operands, frame)
        homes = homes_of(operands)
        if homes and _may_write_operands(op):
            with lend(homes):
                outcome = self.apply(op, operands, frame)
        else:
            outcome = self.apply(op, operands, frame)
        if isinstance(outcome, Buffer):
            self.heap.add(outcome.memory)
        if op.prints:
            self.printed.append((op, np.asarray(outcome)))
        elif op.results:
            _assign(frame, op.results, outcome if isinstance(outcome, tuple) else (outcome,), homes)
        return outcome

    def apply(self, op: Op, operands: tuple[Any, ...], frame: dict[Value, Any]) -> Any:
        if op.callee:
            return self.call(op.callee, *operands)
        if op.symbol:
            return op.meaning(self.globals.get(op.symbol) or functools.partial(self.call, op.symbol), *operands)
        return op.meaning(*operands, *(functools.partial(self.run_region, r, frame) for r in op.regions))


def _may_write_operands(op: Op) -> bool:
    """Even an input counts, since a rewrite may put the result in its buffer."""
    return not op.is_view and (bool(op.callee) or any(isinstance(result.type, Tensor) for result in op.results))


def _look_up(operands: Any, frame: dict[Value, Any]) -> Any:
    if isinstance(operands, tuple):
        return tuple(_look_up(operand, frame) for operand in operands)
    return frame[operands] if isinstance(operands, Value) else operands


def _assign(
    frame: dict[Value, Any], values: tuple[Value, ...], contents: tuple[Any, ...], homes: frozenset = frozenset()
) -> None:
    for value, content in zip(values, contents, strict=True):
        if isinstance(value.type, Tensor):
            content = with_homes(np.asarray(content, dtype=float), homes | homes_of(content))
            content.flags.writeable = False
            extents = zip(value.type.shape, value.type.dynamic, content.shape, strict=True)
            require(all(hidden or stated == actual for stated, hidden, actual in extents), "shape differs from type")
        if _overflows(content):
            raise TooBigError("overflow")
        frame[value] = content


def _overflows(content: Any) -> bool:
    if isinstance(content, np.ndarray):
        return bool((np.abs(content) > MAX_MAGNITUDE).any())
    return isinstance(content, int | float) and abs(content) > MAX_MAGNITUDE
