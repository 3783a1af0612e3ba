"""Tidy what tiling and fusion leave in a loop: tiles that are taken from its init, and results that nobody uses.

forall (s = init) {                              forall (s = init) {
  a = f(outs extract_slice init[w])      =>        a = f(outs extract_slice s[w])
  insert a into s[w] }                             insert a into s[w] }
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from inplace._analysis.model.program import Control, Op, Value
from inplace._mlir.rebuilding import without_carried
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, is_view, slice_behind, source_of
from inplace._passes.optimize.tiles import Tiling, reads_in_step
from inplace._registry import hints_of

_OWN_TILE = "own tile: it takes its tile from the loop's argument instead of the init"
_DROPPED = "unused result: the loop no longer makes a tensor that nobody uses"


def use_own_tiles(editor: Editor) -> None:
    for _, tiling in _tiled_results(editor):
        init, piece = tiling.inits[0].value, tiling.write.copy_source
        if init in editor.exposure.pinned:
            continue
        behind = piece and slice_behind(piece)
        taken = behind.value.sources[0] if behind else None
        if taken and taken.value is init and tiling.takes_tile(taken):
            editor.redirect(taken, tiling.argument.handle, _OWN_TILE)
        elif init.uses[-1] is not tiling.inits[0] and tiling.holds(init.uses[-1].op):
            for use, argument in reads_in_step(tiling, init) or ():
                if use.value is init:  # an inner nest starts from what the tile holds by then
                    editor.redirect(use, argument.handle, _OWN_TILE)


def drop_unused_results(editor: Editor) -> None:
    """A loop with no result in use, or that writes to a memref, is there for what it does in place."""
    exposure = editor.exposure
    unused = [(result, tiling) for result, tiling in _tiled_results(editor) if _is_unused(result)]
    dropped: dict[Op, list[int]] = defaultdict(list)
    for result, tiling in unused:
        is_own = result not in exposure.fixed and result not in exposure.homes
        if is_own and len(dropped[tiling.loop]) + 1 < len(tiling.loop.handle.results) and _is_in_use(tiling.loop):
            _bypass(editor, tiling)
            for init in tiling.inits:
                dropped[init.op].append(init.index - len(init.op.handle.operands) + len(init.op.handle.results))
    for loop in sorted((loop for loop in dropped if dropped[loop]), key=lambda loop: loop.end):
        editor.note(without_carried(editor.before(loop), loop.handle, dropped[loop]), _DROPPED)
        editor.erase(loop)


def _tiled_results(editor: Editor) -> Iterator[tuple[Value, Tiling]]:
    for op in editor.ops():
        for result in op.results if op.control in (Control.LOOP, Control.PARALLEL) else ():
            if (init := source_of(result)) and (tiling := editor.tiling(init)):
                yield result, tiling


def _is_unused(result: Value) -> bool:
    return next(result.handle.uses, None) is None


def _is_in_use(loop: Op) -> bool:
    return any(result.uses for result in loop.results)


def _bypass(editor: Editor, tiling: Tiling) -> None:
    """Take the write out. The tiles that were computed in slices of an empty tensor get tensors of their own."""
    write, init = tiling.write, tiling.inits[0].value
    for use in tiling.argument.uses if is_empty(init) else ():
        if is_view(use) and (window := hints_of(use.op.name).slices):
            sizes = [size for size in window(use.op.handle)[1] if not isinstance(size, int)]
            editor.replace(use.op, editor.before(use.op).empty(use.targets[0].type.mlir, sizes))
    for result in write.op.results:
        result.handle.replace_all_uses_with(write.value.handle)
    editor.erase(write.op)
    editor.discard(init)
