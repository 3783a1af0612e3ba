"""Use chains: follow a tensor through views and partial updates to the ops that read its elements.

    s = t[w]
    u = insert a into s[i]
    extract u[j]

Here only element j of the window w of t is needed, and not even that if j equals i.
A copy made along the chain may read other elements too, but nothing uses those.
"""

from __future__ import annotations

from collections import deque
from itertools import islice
from typing import TypeAlias

from inplace._analysis.model.program import Control, Link, Operand

# Each operand uses the result of the one before. The last one is taken to read all that it can.
UseChain: TypeAlias = tuple[Operand, ...]

_MAX_CHAINS = 8
_MAX_LENGTH = 16


def use_chains(operand: Operand) -> list[UseChain]:
    """Every element that the operand needs is read at the end of one of these chains."""
    done: list[UseChain] = []
    pending: deque[UseChain] = deque([(operand,)])
    while pending:
        chain = pending.popleft()
        room = _MAX_CHAINS - len(done) - len(pending)
        uses = []
        if len(chain) < _MAX_LENGTH and _only_passes_on(chain[-1]):
            uses = list(islice((use for use in chain[-1].targets[0].uses if use.needs), room + 1))
        if 0 < len(uses) <= room:
            pending += [(*chain, use) for use in uses]
        else:
            done.append(chain)
    return done


def _only_passes_on(operand: Operand) -> bool:
    """Does the op hand elements to its result without reading them?

    Jumps are not followed. Beyond one, a symbol may have a value that it has neither at the write nor at the read.
    """
    op, access = operand.op, operand.access
    if op.control is not Control.PLAIN or op.regions or len(operand.targets) != 1 or operand.targets[0].op is not op:
        return False
    return access.keeps and not access.reads and not access.escapes and access.link is not Link.ANY
