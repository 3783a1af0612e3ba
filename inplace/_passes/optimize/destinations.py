"""Give a destination to the ops and the functions that make a new tensor without naming one.

y = arith.addf a, b          =>     y = generic(a, b, outs empty)
y = call f(x)                =>     y = call f(x, empty)         and f computes its result there
"""

from __future__ import annotations

from collections import defaultdict

from inplace._analysis.model.program import Function, Op, Operand, Storage, Value
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.rebuilding import add_argument, padded_attributes
from inplace._passes.optimize.editor import Editor
from inplace._registry import hints_of

_NOTE = "destination: it is given a tensor to write into"


def give_destinations(editor: Editor) -> None:
    """Elementwise ops gain wherever they are. The others get theirs only if there is a place for the value."""
    for op in list(editor.ops()):
        if op.operands and can_take_destination(editor, op):
            sizes = None if op.results[0].type.is_static else _sizes(editor, op)
            editor.before(op)
            write_into(editor, op, editor.empty(op.results[0], sizes), _NOTE)


def _sizes(editor: Editor, op: Op) -> list[int | ir.Value]:
    return editor.before(op).shape(op.operands[0].value.handle)


def can_take_destination(editor: Editor, op: Op) -> bool:
    form = hints_of(op.name).with_destination
    if form is None or len(op.results) != 1 or not editor.options._allows(form.op):
        return False
    (result,) = op.results
    is_new = result.storage is Storage.FRESH and result.shape is not None and result.size > 0
    return is_new and result not in editor.exposure.fixed


def write_into(editor: Editor, op: Op, target: ir.Value, text: str) -> None:
    form = hints_of(op.name).with_destination
    assert form is not None
    result = form.build(editor.before(op), op.handle, target)
    editor.note(result.owner.operation, text)
    editor.replace(op, result)


class OutParameters:
    """New last arguments of functions that only this module calls."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._added: dict[Function, dict[int, Value]] = defaultdict(dict)  # a result of a call, by its position
        self._given: dict[Value, ir.Value] = {}  # by the call's result
        self._may_grow: dict[Function, bool] = {}

    def returned(self, result: Value) -> Operand | None:
        """What the callee returns as this result of a call, if it could be given a tensor for that."""
        callee = result.op and result.op.callee
        if not callee or len(callee.returns) != 1:
            return None
        if callee not in self._may_grow:
            self._may_grow[callee] = self._sees_all_calls(callee)
        has_known_size = result.type.is_static or len(self._editor.exposure.callers[callee]) == 1
        operands = callee.returns[0].operands if self._may_grow[callee] and has_known_size else []
        return next((operand for operand in operands if operand.index == result.index), None)

    def _sees_all_calls(self, callee: Function) -> bool:
        editor = self._editor
        functions = [callee, *(editor.reader.functions[call.block.region] for call in editor.exposure.callers[callee])]
        is_open = all(function in editor.open_functions for function in functions)
        return is_open and not editor.reader.unreachable and not editor.is_visible(callee)

    def give(self, result: Value, target: ir.Value) -> ir.Value | None:
        """Pass the target for this result. Gives the callee's argument for it, if that is new."""
        assert result.op is not None and result.op.callee is not None
        self._given[result], added = target, self._added[result.op.callee]
        if result.index in added:
            return None
        added[result.index] = result
        return add_argument(result.op.callee.handle, target.type)

    def finish(self, text: str) -> None:
        """A call that has no place for the result passes a new tensor."""
        editor = self._editor
        for callee, added in self._added.items():
            for call in editor.exposure.callers[callee]:
                build, old, results = editor.before(call), call.handle, {r.index: r for r in call.results}
                more = [self._given.get(results[index]) or editor.empty(results[index]) for index in added]
                attributes = padded_attributes(old, len(more), 0)
                new = build.create(old.name, [*operands_of(old), *more], old.results.types, attributes)
                editor.note(new, text)
                editor.replace(call, *new.results)
