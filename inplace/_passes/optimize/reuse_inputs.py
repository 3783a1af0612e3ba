"""Let an elementwise op write over an input that dies there.

y = f(ins x, outs empty)     =>     y = f(ins x, outs x)
"""

from __future__ import annotations

from inplace._analysis.model.program import Value
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes

_NOTE = "reuse input: it writes over an input that dies here"


def reuse_inputs(editor: Editor) -> None:
    outputs = [o for op in editor.ops() for o in op.operands if o.access.lockstep and editor.is_free_destination(o)]
    if not outputs:
        return
    lifetimes = Lifetimes(editor)
    taken: set[Value] = set()
    for output in outputs:
        for dying in lifetimes.reusable_inputs(output):
            if (origin := lifetimes.origins[dying.value]) not in taken:
                taken.add(origin)
                editor.write_over(output, dying.value, _NOTE)
                break
