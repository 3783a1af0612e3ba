"""Runs a program by value semantics: no array is ever changed once an op has returned it.

An i32 is a float, so that NaN can stand for undefined contents and spread to all that is computed from them.
"""

import functools
from typing import Any

import numpy as np

from tests.fuzz.syntax import Module, Op, Region, Tensor, Value

UNDEFINED = float("nan")
_MAX_STEPS = 5000
_MAX_CALL_DEPTH = 20
_MAX_MAGNITUDE = 2**31 - 1


class InvalidProgramError(Exception):
    """The program has undefined behaviour, such as an access out of bounds."""


class TooBigError(InvalidProgramError):
    """The program overflows an i32 or runs for too long."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise InvalidProgramError(what)


def evaluate(module: Module) -> list[tuple[Op, np.ndarray]]:
    """Each execution of a printing op, in order, with what it prints."""
    machine = _Machine(module)
    machine.call("main", ())
    return machine.printed


class _Machine:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.printed: list[tuple[Op, np.ndarray]] = []
        self.steps = 0
        self.depth = 0

    def call(self, name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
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
        if self.steps > _MAX_STEPS:
            raise TooBigError("steps")
        operands = _look_up(op.operands, frame)
        if op.callee:
            outcome = self.call(op.callee, operands)
        else:
            outcome = op.meaning(*operands, *(functools.partial(self.run_region, r, frame) for r in op.regions))
        if op.prints:
            self.printed.append((op, np.asarray(outcome)))
        elif op.results:
            _assign(frame, op.results, outcome if isinstance(outcome, tuple) else (outcome,))
        return outcome


def _look_up(operands: Any, frame: dict[Value, Any]) -> Any:
    if isinstance(operands, tuple):
        return tuple(_look_up(operand, frame) for operand in operands)
    return frame[operands] if isinstance(operands, Value) else operands


def _assign(frame: dict[Value, Any], values: tuple[Value, ...], contents: tuple[Any, ...]) -> None:
    for value, content in zip(values, contents, strict=True):
        if isinstance(value.type, Tensor):
            content = np.asarray(content, dtype=float)
            content.flags.writeable = False
            extents = zip(value.type.shape, value.type.dynamic, content.shape, strict=True)
            require(all(hidden or stated == actual for stated, hidden, actual in extents), "shape differs from type")
        if (np.abs(content) > _MAX_MAGNITUDE).any():
            raise TooBigError("overflow")
        frame[value] = content
