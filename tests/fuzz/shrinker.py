"""Shrinks a failing program until no single edit keeps it failing."""

from collections.abc import Callable, Sequence

from tests.fuzz.edits import Edit, apply, edits
from tests.fuzz.generator import Program
from tests.fuzz.validity import InvalidProgramError

WhichFail = Callable[[Sequence[Program]], Sequence[bool]]

_BATCH = 4  # trying several edits at once spares starts of the tools, but wastes the tries after a success


def shrink(program: Program, which_fail: WhichFail) -> Program:
    # Dropping all unused ops with every edit is quick, but gets nowhere if one of them is the culprit.
    for keep_unused in (False, True):
        while (smaller := _sweep(program, which_fail, keep_unused)) is not program:
            program = smaller
    return program


def _sweep(program: Program, which_fail: WhichFail, keep_unused: bool) -> Program:
    position, pending = 0, edits(program.module)
    while position < len(pending):
        tried = range(position, min(position + _BATCH, len(pending)))
        valid = {n: candidate for n in tried if (candidate := _edited(program, pending[n], keep_unused))}
        failing = [n for n, fails in zip(valid, which_fail(list(valid.values())), strict=True) if fails]
        if failing:
            position, program = failing[0], valid[failing[0]]
            pending = edits(program.module)
        else:
            position = tried.stop
    return program


def _edited(program: Program, edit: Edit, keep_unused: bool) -> Program | None:
    try:
        return Program.of(apply(program.module, edit, keep_unused=keep_unused), program.kinds, program.options)
    except InvalidProgramError:
        return None
