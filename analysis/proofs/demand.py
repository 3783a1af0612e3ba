"""Follow a need forward, to the uses that say which elements it is for.

    s = t[w]                  // t is needed not for all of w,
    u = insert a into s[i]
    extract u[j]              // but for element j of it, unless j is i

A copy made on the way may take other elements too, but nothing will look at those.
"""

from __future__ import annotations

from collections import deque
from itertools import islice
from typing import TypeAlias

from inplace._analysis.model.program import Control, Link, Operand

# Each operand uses the target of the one before. Whatever the last one needs is needed.
Trail: TypeAlias = tuple[Operand, ...]

_MAX_TRAILS = 8
_MAX_LENGTH = 16


def trails(operand: Operand) -> list[Trail]:
    """Every element that the operand needs is needed by one of these."""
    done: list[Trail] = []
    pending: deque[Trail] = deque([(operand,)])
    while pending:
        trail = pending.popleft()
        room = _MAX_TRAILS - len(done) - len(pending)
        uses = []
        if len(trail) < _MAX_LENGTH and _only_passes_on(trail[-1]):
            uses = list(islice((use for use in trail[-1].targets[0].uses if use.needs), room + 1))
        if 0 < len(uses) <= room:
            pending += [(*trail, use) for use in uses]
        else:
            done.append(trail)
    return done


def _only_passes_on(operand: Operand) -> bool:
    """Jumps are not followed: beyond one, a symbol could have a third value."""
    op, access = operand.op, operand.access
    if op.control is not Control.PLAIN or op.regions or len(operand.targets) != 1 or operand.targets[0].op is not op:
        return False
    return access.keeps and not access.reads and not access.escapes and access.link is not Link.ANY
