"""Ops that only spread scalars or a small tensor over a large one: broadcasts, and fills that were tiled or vectorized.

Running one again writes what a copy would, and reads less. It starts from an undefined tensor as the first did, so
it need not be known to write every element.
"""

from __future__ import annotations

from collections.abc import Iterator

from inplace._analysis.model.program import Control, Op, Operand, Value, viewed
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.types import is_tensor
from inplace._mlir.walk import nested_ops
from inplace._passes.optimize.barriers import only_computes
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty, source_of

_MAX_SPAN = 128  # of a nest of loops, in the time of the model


def only_spreads(editor: Editor, value: Value) -> bool:
    op, destination = value.op, source_of(value)
    if op is None or destination is None or not is_empty(destination.value) or op.model.stays_on_tensors:
        return False
    if len(op.handle.results) != 1 or op.end - op.time > _MAX_SPAN or destination.access.copies is not None:
        return False
    ops = list(_with_inner(op))
    inputs = {o.value for inner in ops for o in inner.operands if o.value.time < op.time and o is not destination}
    if 2 * sum(each.size for each in inputs) > value.size or not all(_is_bounded(editor, inner) for inner in ops):
        return False
    return only_computes(op.handle) and all(map(_computes_no_element, nested_ops(op.handle)))


def run_again(editor: Editor, use: Operand, text: str) -> ir.Value:
    """Make the operand's value once more, just before its op, with the reshapes that lead to it."""
    *views, value = viewed(use.value)
    destination, build = source_of(value), editor.before(use.op)
    assert destination is not None
    result = editor.empty(destination.value)
    for operand in (destination, *(view.sources[0] for view in reversed(views))):
        clone = operand.op.handle.clone(ip=build.point).operation
        clone.operands[operand.index], result = result, clone.result
        editor.note(clone, text)
    editor.discard(value, is_recomputed=True)
    return result


def _with_inner(op: Op) -> Iterator[Op]:
    yield op
    for inner in (inner for region in op.regions for block in region.blocks for inner in block.ops):
        yield from _with_inner(inner)


def _is_bounded(editor: Editor, op: Op) -> bool:
    """A loop must write each element at most once."""
    is_loop = op.control in (Control.LOOP, Control.PARALLEL)
    return not is_loop or (len(op.operands) == 1 and editor.tiling(op.operands[0]) is not None)


def _computes_no_element(op: ir.Operation) -> bool:
    """Does it move elements, work out an index or name a constant?"""
    types = op.results.types
    moves = any(is_tensor(value.type) for value in operands_of(op))
    return moves or not len(op.operands) or all(isinstance(type_, ir.IndexType) for type_ in types)
