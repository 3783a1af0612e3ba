"""Swap two buffers in a loop that would otherwise make a new one on each trip.

for (cur = t) {                        for (cur = t, spare = empty) {
  next = f(cur, outs empty)     =>       next = f(cur, outs spare)
  yield next }                           yield next, cur }
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from inplace._analysis.model.program import Block, Control, Op, Value
from inplace._mlir import ir
from inplace._mlir.builder import attributes_of, operands_of
from inplace._passes.optimize.editor import Editor
from inplace._passes.optimize.patterns import is_empty
from inplace._passes.optimize.shapes import Shapes
from inplace._registry import hints_of

_NOTE = "double buffer: the loop swaps two buffers instead of making one on each trip"
_MAX_DEPTH = 4  # of the loops that one spare is passed round


def loop_of(block: Block) -> Op | None:
    op = block.region.op
    return op if op and op.control is Control.LOOP else None


class DoubleBuffers:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._inits: dict[Op, list[ir.Value]] = defaultdict(list)
        self._passed: dict[Block, list[ir.Value | tuple[Op, int]]] = defaultdict(list)  # or a new result of a loop

    def add(self, body: Block, roots: dict[Value, Value], dead: list[Value], shapes: Shapes) -> None:
        """`dead` holds the last value of each buffer that is free at the end of the loop's block."""
        loop = body.region.op
        if loop is None or not hints_of(loop.name).carries_more:
            return
        carried: dict[Hashable, list[Value]] = defaultdict(list)
        for value in dead:
            if roots[value].op is None and shapes.is_fixed(value, loop.time + 1):
                carried[shapes.key(value)].append(value)
        for root in dict.fromkeys(roots.get(operand.value) for operand in body.ops[-1].operands):
            is_new = (
                root is not None
                and is_empty(root)
                and len(root.uses) == 1
                and self._editor.is_free_destination(root.uses[0])
            )
            if root and is_new and (spares := carried[shapes.key(root)]):
                spare = spares.pop()
                inits = [source.value for source in roots[spare].sources if source.op is loop]
                if like := root if root.type.is_static else next(iter(inits), None):
                    self._editor.redirect(root.uses[0], self._carry(loop, body, spare.handle, like), _NOTE)

    def _carry(
        self, loop: Op, body: Block, given_back: ir.Value | tuple[Op, int], like: Value, depth: int = 1
    ) -> ir.Value:
        """Add an iter_arg to the loop, and to outer loops that would allocate its init on each trip."""
        outer = loop_of(loop.block)
        if outer and outer.results and hints_of(outer.name).carries_more and like.type.is_static and depth < _MAX_DEPTH:
            init = self._carry(outer, loop.block, (loop, len(self._inits[loop])), like, depth + 1)
        else:
            self._editor.before(loop)
            init = self._editor.empty(like)
        self._inits[loop].append(init)
        for block in (region.blocks[0] for region in loop.regions):
            argument = block.handle.add_argument(init.type, init.location)
            self._passed[block].append(given_back if block is body else argument)
            if block is body:
                spare = argument
        return spare

    def finish(self) -> None:
        """Loops get their new results last, since until then the model refers to the old ones. Inner ones first."""
        editor = self._editor
        results: dict[Op, list[ir.Value]] = {}
        for loop in sorted(self._inits, key=lambda loop: loop.end):
            old, inits = loop.handle, self._inits[loop]
            for block in (region.blocks[0] for region in loop.regions):
                passed = [
                    results[item[0]][item[1]] if isinstance(item, tuple) else item for item in self._passed[block]
                ]
                end = block.ops[-1]
                editor.note(editor.before(end).create(end.name, [*operands_of(end.handle), *passed]), _NOTE)
                editor.erase(end)
            types, operands = [*old.results.types, *(init.type for init in inits)], [*operands_of(old), *inits]
            new = editor.before(loop).create(old.name, operands, types, attributes_of(old), len(loop.regions))
            for region, successor in zip(old.regions, new.regions, strict=True):
                region.blocks[0].append_to(successor)
            for result, successor in zip(old.results, new.results, strict=False):
                result.replace_all_uses_with(successor)
            results[loop] = list(new.results)[len(old.results) :]
            editor.note(new, _NOTE)
            editor.erase(loop)
