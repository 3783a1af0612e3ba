"""Makes a valid, closed program from a seed."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tests.fuzz.builder import Builder, Draft
from tests.fuzz.evaluator import evaluate
from tests.fuzz.kinds import TILEABLE_KINDS, choose_kinds, favour_linalg, random_menu
from tests.fuzz.printing import hide_undefined, show, show_unused
from tests.fuzz.sources import fresh
from tests.fuzz.statements.calls import call_kernel
from tests.fuzz.statements.globals import show_globals
from tests.fuzz.syntax import Module, Op, to_mlir, walk
from tests.fuzz.validity import MisuseError, TooBigError, require

_SHAPES = [(4,), (4,), (6,), (8,), (8,), (2, 2), (2, 4), (4, 2), (4, 4), (3, 4)]
_TILEABLE_SHAPES = [(6,), (8,), (12,), (4, 4), (4, 4), (4, 6), (6, 4), (5, 4), (3, 8)]
_MAX_PRINTED = 2000


@dataclass(frozen=True)
class Program:
    module: Module
    text: str  # MLIR with a `@main` that takes and returns nothing, in parts that are bufferized apart
    expected: list[str]  # the i32s it prints
    frees: int = 0  # that it makes itself
    kinds: frozenset[str] = frozenset()
    options: Mapping[str, str] = field(default_factory=dict)  # on which its parts must agree

    @property
    def may_be_refused(self) -> bool:
        return any(op.may_be_refused for op in walk(self.module.values()))

    @classmethod
    def of(cls, module: Module, kinds: frozenset[str], options: Mapping[str, str]) -> "Program":
        """Raises InvalidProgramError unless the module's output is defined."""
        trace = evaluate(module)
        numbers = [number for _, array in trace.printed for number in array.ravel()]
        require(not np.isnan(numbers).any(), "prints undefined contents")
        return cls(module, to_mlir(module), [str(int(number)) for number in numbers], trace.frees, kinds, options)


def generate(seed: int, kinds: Sequence[str] = (), *, tileable: bool = False) -> Program:
    """A program on i32 tensors, mixed with statements of some of `kinds`. A tileable one is rich in linalg ops."""
    rng = random.Random(seed)
    chosen = choose_kinds(rng, [kind for kind in kinds if not tileable or kind in TILEABLE_KINDS])
    while True:
        draft = _random_draft(rng, chosen, tileable)
        try:
            hide_undefined(draft.module)
            program = Program.of(draft.module, frozenset(draft.held), draft.options)
        except (TooBigError, MisuseError):
            continue
        if 0 < len(program.expected) <= _MAX_PRINTED and (not chosen or chosen[0] in draft.held):
            return program


def _random_draft(rng: random.Random, kinds: Sequence[str], tileable: bool) -> Draft:
    menu, shapes = random_menu(rng, kinds), _SHAPES
    if tileable:
        menu, shapes = favour_linalg(rng, menu), _TILEABLE_SHAPES
    draft = Draft(rng, menu, rng.sample(shapes, 2), rng.randint(15, 45), frozenset(kinds), tileable=tileable)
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
    show_globals(b)
    b.leave(b)
    draft.module["main"] = Op("func.func @main() $", None, regions=(b.region,))
    return draft
