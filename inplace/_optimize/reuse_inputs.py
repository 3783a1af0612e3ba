"""Let an elementwise op write over an input that dies there.

y = f(ins x, outs empty)     =>     y = f(ins x, outs x)
"""

from __future__ import annotations

from analysis.program import Operand, Value
from inplace._optimize.editor import Editor
from inplace._optimize.lifetimes import Lifetimes, has_memory_spaces, is_free_destination

_NOTE = "reuse input: it writes over an input that dies here"


def reuse_inputs(editor: Editor) -> None:
    outputs = [o for op in editor.ops() for o in op.operands if o.access.lockstep and is_free_destination(o)]
    if not outputs or has_memory_spaces(editor):
        return
    lifetimes = Lifetimes(editor)
    taken: set[Value] = set()
    for output in outputs:
        for candidate in output.op.operands:
            origin = lifetimes.origins[candidate.value]
            if origin not in taken and lifetimes.dies_at(candidate) and _can_host(candidate, output, lifetimes):
                taken.add(origin)
                editor.redirect(output, candidate.value.handle, _NOTE)
                break


def _can_host(candidate: Operand, output: Operand, lifetimes: Lifetimes) -> bool:
    """Every operand in that buffer must be read at just the index that is being written."""
    origin = lifetimes.origins[candidate.value]
    return all(
        other.access.lockstep == output.access.lockstep and other.value.type is output.value.type and not other.targets
        for other in output.op.operands
        if lifetimes.origins[other.value] is origin
    )
