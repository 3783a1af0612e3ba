"""Keep concats that extend one another in one tensor, so that no piece is copied again and again.

                                   t1 = insert a, b into empty
ab = concat(a, b)          =>      ab = extract_slice t1[the front]
abc = concat(a, b, c)              abc = insert c into t1
"""

from __future__ import annotations

from inplace._analysis.model.program import Op, Value
from inplace._passes.optimize.chains import suits_a_view
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import concat_axis
from inplace._registry import hints_of

_NOTE = "grow concat: it extends an earlier concat where that lies"


def grow_concats(editor: Editor) -> None:
    series: dict[Op, list[tuple[Op, int]]] = {}  # by the last concat; each with the number of operands that it repeats
    latest: dict[Value, Op] = {}  # by the first operand
    for op in editor.ops():
        if hints_of(op.name).concatenates and _is_plain(op) and op.results[0] not in editor.exposure.fixed:
            pieces = _pieces(op)
            inner, sibling = pieces[0].op, latest.get(pieces[0])
            if inner in series and _can_extend(op, inner):
                series[op] = series.pop(inner)
                series[op].append((op, 1))
            elif sibling in series and _can_extend(op, sibling) and _pieces(sibling) == pieces[: len(sibling.operands)]:
                series[op] = series.pop(sibling)
                series[op].append((op, len(sibling.operands)))
            else:
                series[op] = [(op, 0)]
            latest[pieces[0]] = op
    for last, members in series.items():
        if len(members) > 1:
            _share(editor, members, last)


def _pieces(op: Op) -> list[Value]:
    return [operand.value for operand in op.operands]


def _is_plain(op: Op) -> bool:
    """A window at the very end of a tensor is invalid, so no piece may be without elements."""
    return all(
        value.type.is_static and value.size and value.type.encoding is None for value in (*op.results, *_pieces(op))
    )


def _can_extend(op: Op, earlier: Op) -> bool:
    is_alike = earlier.block is op.block and concat_axis(earlier) == concat_axis(op)
    return is_alike and earlier.results[0].size < op.results[0].size and suits_a_view(earlier.results[0])


def _share(editor: Editor, members: list[tuple[Op, int]], last: Op) -> None:
    axis, rank, end = concat_axis(last), len(last.results[0].type.dims), 0
    editor.before(members[0][0])
    whole, ones = editor.empty(last.results[0]), [1] * rank
    for op, old in members:
        editor.before(op)
        for operand in op.operands[old:]:
            piece = op.handle.operands[operand.index]
            box = [[end * (dim == axis) for dim in range(rank)], piece.type.shape, ones]
            insert = editor.build.insert_slice(piece, whole, box)
            editor.note(insert, _NOTE)
            whole, end = insert.result, end + piece.type.shape[axis]
        (result,) = op.results
        box = [[0] * rank, result.type.mlir.shape, ones]
        editor.replace(op, whole if op is last else editor.build.extract_slice(whole, box, result.type.mlir))
