"""Let an elementwise op, tiled or not, write over an input that dies there.

y = f(ins x, outs empty)     =>     y = f(ins x, outs x)
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from inplace._analysis.model.program import Control, Op, Operand, Value
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.patterns import is_homecoming, slice_behind
from inplace._passes.optimize.takeovers import Takeovers
from inplace._registry import hints_of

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
    lifetimes = Lifetimes(editor, {argument for op in editor.ops() for argument in _lent_arguments(editor, op)})
    takeovers = cache(partial(Takeovers, lifetimes))
    taken: set[Value] = set()
    untried: dict[Operand, Iterator[Operand]] = {}  # the outputs of one op share their candidates
    for output in outputs:
        inputs = lifetimes.reusable_inputs(output)
        if inputs and inputs[0] not in untried:
            has_choice = len(inputs) > 1 and output.op.block.loops
            ranked = takeovers(editor.function_of(output.op)).carried_first(output, inputs) if has_choice else inputs
            untried[inputs[0]] = iter(ranked)
        for dying in untried[inputs[0]] if inputs else ():
            if (origin := lifetimes.origins[dying.value]) not in taken:
                taken.add(origin)
                editor.read_in_step(output, dying.value, _NOTE)
                editor.write_over(output, dying.value, _NOTE)
                break


def _lent_arguments(editor: Editor, insert: Op) -> Iterator[Value]:
    """Of a loop that starts from a slice and whose result this op inserts back: the window is overwritten anyway."""
    if not hints_of(insert.name).inserts_at:
        return
    piece, whole = insert.operands
    loop, argument, behind = piece.value.op, piece.value.tied_argument, slice_behind(piece)
    if not (loop and argument and behind) or loop.control is not Control.LOOP or argument in editor.exposure.fixed:
        return
    (view,) = behind.value.sources
    is_own = view.value is whole.value and view.window == whole.window and len(behind.value.uses) == 1
    is_last = [use for use in whole.value.uses[-3:] if use.op.time >= loop.time and not is_homecoming(use)] == [whole]
    home, barriers = editor.exposure.homes.get(whole.value), editor.barriers
    may_write = home is None or barriers.earliest_write(home, insert.handle) < barriers.mover.position(loop.handle)
    if is_own and is_last and may_write and loop.block is insert.block:
        yield argument
