"""Drop a broadcast of dynamic sizes that are sure to be those of its operand: it only copies that.

y = generic outs(empty(n)) { yield x[n == 1 ? 0 : i] }         =>         x, if that has the size n
"""

from __future__ import annotations

from inplace._analysis.model.program import Op
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_view, may_write
from inplace._registry import Gather, hints_of

_NOTE = "read through: it reads the operand of a broadcast that changes nothing"


def drop_idle_gathers(editor: Editor) -> None:
    for op in editor.ops():
        gathers = hints_of(op.name).gathers
        if gathers and op.regions and (gather := gathers(op.handle)) and _is_idle(editor, op, gather):
            for use in op.results[0].uses:
                editor.redirect(use, gather.source, _NOTE)
            editor.discard(op.results[0], is_recomputed=True)


def _is_idle(editor: Editor, op: Op, gather: Gather) -> bool:
    source, (result,) = editor.reader.values.get(gather.source), op.results
    if source is None or source.shape is None or result.shape is None or source.time > op.time:
        return False
    exposure, shapes = editor.exposure, editor.shapes(editor.function_of(op))
    if {source, result} & exposure.fixed or source in exposure.homes or shapes.key(source) != shapes.key(result):
        return False
    if any(may_write(use) or (use.targets and not is_view(use)) for use in (*source.uses, *result.uses)):
        return False  # the copy may be of use
    return all(shapes.are_equal(editor.reader.index(size), result.shape[dim]) for dim, size in gather.sizes.items())
