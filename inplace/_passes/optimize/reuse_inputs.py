"""Let an elementwise op, tiled or not, write over an input that dies there.

y = f(ins x, outs empty)     =>     y = f(ins x, outs x)
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from inplace._analysis.model.program import Control, Op, Operand, Value
from inplace._mlir.motion import Position
from inplace._passes.optimize.barriers import TOP
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.lifetimes import Lifetimes
from inplace._passes.optimize.patterns import is_homecoming, is_sink, slice_behind, source_of, way_back
from inplace._passes.optimize.stores import Stores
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
    lifetimes = Lifetimes(editor, set(_lent_arguments(editor)))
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


def _lent_arguments(editor: Editor) -> Iterator[Value]:
    """Of the loops whose results are put back where their inits lie: that place is overwritten anyway."""
    stores = Stores(editor)
    for op in editor.ops():
        piece = op.operands[0] if op.operands and is_sink(op.operands[0]) else None
        loop, argument = (piece.value.op, piece.value.tied_argument) if piece else (None, None)
        if piece and loop and argument and loop.control is Control.LOOP and loop.block is op.block:
            floor = _window_floor(editor, piece, loop) if hints_of(op.name).inserts_at else _memory_floor(stores, piece)
            is_free = floor is not None and floor < editor.barriers.mover.position(loop.handle)
            if is_free and argument not in editor.exposure.fixed:
                yield argument


def _window_floor(editor: Editor, piece: Operand, loop: Op) -> Position | None:
    """From when the window may be written, if the loop starts from it and nothing else looks at it."""
    whole, behind = piece.op.operands[1], slice_behind(piece)
    if behind is None:
        return None
    (view,) = behind.value.sources
    is_own = view.value is whole.value and view.window == whole.window and len(behind.value.uses) == 1
    later = [use for use in whole.value.uses[-3:] if use.op.time >= loop.time and not is_homecoming(use)]
    if not is_own or later != [whole]:
        return None
    home = editor.exposure.homes.get(whole.value)
    return TOP if home is None else editor.barriers.earliest_write(home, piece.op.handle)


def _memory_floor(stores: Stores, piece: Operand) -> Position | None:
    """Likewise for a memref or a global that is loaded, and then stored to."""
    store, init = stores.find(piece.op), source_of(piece.value)
    if not (store and store.is_alone and store.load and init):
        return None
    *_, first = way_back(init)
    return store.floor if first.value.op is store.load and first.value.uses[-1] is first else None
