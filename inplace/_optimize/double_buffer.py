"""Swap two buffers in a loop that would otherwise make a new one on each trip.

for (cur = t) {                        for (cur = t, spare = empty) {
  next = f(cur, outs empty)     =>       next = f(cur, outs spare)
  yield next }                           yield next, cur }
"""

from __future__ import annotations

from iree.compiler import ir

from analysis.program import Op, Value
from inplace._optimize.editor import Editor
from inplace._optimize.lifetimes import is_empty, is_free_destination
from inplace._rewrite.builder import attributes_of, operands_of

_NOTE = "double buffer: the loop swaps two buffers instead of making one on each trip"


class DoubleBuffers:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._grown: list[tuple[Op, list[ir.Value]]] = []

    def add(self, loop: Op, roots: dict[Value, Value], dead: list[Value]) -> None:
        """`dead` holds the last value of each buffer that is free at the end of a trip."""
        editor, body = self._editor, loop.regions[0].blocks[0]
        end, inits, given_back = body.ops[-1], [], []
        carried = [value for value in dead if roots[value].op is None]
        for root in dict.fromkeys(roots.get(operand.value) for operand in end.operands):
            if root is None or not is_empty(root) or not all(map(is_free_destination, root.uses)):
                continue
            spare = next((value for value in reversed(carried) if value.type is root.type), None)
            if spare is not None:
                carried.remove(spare)
                editor.before(loop)
                inits.append(editor.empty(root))
                given_back.append(spare.handle)
                editor.redirect(root.uses[0], body.handle.add_argument(root.type.mlir, root.handle.location), _NOTE)
        if inits:
            editor.note(editor.before(end).create(end.name, [*operands_of(end.handle), *given_back]), _NOTE)
            editor.forget(end)
            self._grown.append((loop, inits))

    def finish(self) -> None:
        """Loops get their new results last, since until then the model refers to the old ones."""
        editor = self._editor
        for loop, inits in self._grown:
            old = loop.handle
            types = [*old.results.types, *(init.type for init in inits)]
            new = editor.before(loop).create(old.name, [*operands_of(old), *inits], types, attributes_of(old), 1)
            old.regions[0].blocks[0].append_to(new.regions[0])
            for result, successor in zip(old.results, new.results, strict=False):
                result.replace_all_uses_with(successor)
            editor.note(new, _NOTE)
            editor.forget(loop)
