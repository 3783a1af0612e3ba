"""Makes a valid, closed program from a seed."""

import random
from dataclasses import dataclass, replace

import numpy as np

from tests.fuzz.builder import STATEMENTS, Builder, Draft
from tests.fuzz.evaluator import TooBigError, evaluate, require
from tests.fuzz.printing import hide_undefined, show, show_unused
from tests.fuzz.sources import fresh
from tests.fuzz.statements.calls import call_kernel
from tests.fuzz.syntax import Module, Op, to_mlir

_SHAPES = [(4,), (4,), (6,), (8,), (8,), (2, 2), (2, 4), (4, 2), (4, 4), (3, 4)]
_MAX_PRINTED = 2000


@dataclass(frozen=True)
class Program:
    module: Module
    text: str  # MLIR on tensors, with a `@main` that takes and returns nothing
    expected: list[str]  # the i32s it prints

    @classmethod
    def of(cls, module: Module) -> "Program":
        """Raises InvalidProgramError unless the module's output is defined."""
        numbers = [number for _, array in evaluate(module) for number in array.ravel()]
        require(not np.isnan(numbers).any(), "prints undefined contents")
        return cls(module, to_mlir(module), [str(int(number)) for number in numbers])


def generate(seed: int) -> Program:
    rng = random.Random(seed)
    while True:
        module = _random_module(rng)
        try:
            hide_undefined(module)
            program = Program.of(module)
        except TooBigError:
            continue
        if 0 < len(program.expected) <= _MAX_PRINTED:
            return program


def _random_module(rng: random.Random) -> Module:
    statements = sorted(STATEMENTS, key=lambda entry: entry.emit.__name__)  # whatever the order of imports
    # Each program favours a few statements: bugs that need the same one three times are rare under an even mix.
    menu = [replace(entry, weight=entry.weight * rng.choice([0.1, 0.1, 1, 1, 4])) for entry in statements]
    draft = Draft(rng, menu, rng.sample(_SHAPES, 2), budget=rng.randint(15, 45))
    b = Builder.for_function(draft, (), depth=0, quiet=False)
    b.leave = lambda b: b.terminate("return")
    for _ in range(rng.randint(1, 2)):
        fresh(b, rng.choice(draft.shapes))
    if b.chance(0.35):
        call_kernel(b)
    b.statements(16)
    if b.chance(0.6):
        show(b, rng.choice(b.tensors()))
    show_unused(b)
    b.leave(b)
    return {**draft.module, "main": Op("func.func @main() $", None, regions=(b.region,))}
