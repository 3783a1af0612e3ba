"""Let an elementwise op, tiled or not, write over an input that dies there.

y = f(ins x, outs empty)     =>     y = f(ins x, outs x)
"""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.model.program import Operand, Value
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes

_NOTE = "reuse input: it writes over an input that dies here"


def reuse_inputs(editor: Editor) -> None:
    outputs = [
        o
        for op in editor.ops()
        for o in op.operands
        if (o.access.lockstep or op.regions) and editor.is_free_destination(o)
    ]
    if not outputs:
        return
    lifetimes = Lifetimes(editor)
    taken: set[Value] = set()
    untried: dict[Operand, Iterator[Operand]] = {}  # the outputs of one op share their candidates
    for output in outputs:
        inputs = lifetimes.reusable_inputs(output)
        for dying in untried.setdefault(inputs[0], iter(inputs)) if inputs else ():
            if (origin := lifetimes.origins[dying.value]) not in taken:
                taken.add(origin)
                editor.read_in_step(output, dying.value, _NOTE)
                editor.write_over(output, dying.value, _NOTE)
                break
