"""Write into buffers whose contents are dead instead of making new ones.

Within a block, a dead buffer stands in for a later tensor.empty of its type. A loop that still
yields a new buffer on each trip is double-buffered, and its other temporaries are made before it.
"""

from __future__ import annotations

from collections import defaultdict
from heapq import heappop, heappush

from analysis.program import Block, Control, Op, Value
from inplace._optimize.double_buffer import DoubleBuffers
from inplace._optimize.editor import Editor
from inplace._optimize.lifetimes import Lifetimes, has_memory_spaces, is_empty, is_free_destination
from inplace._types import TensorType

_NOTE = "scratch: it writes into a buffer whose contents are dead"
_HOISTED = "scratch: its buffer is made once, before the loop"


def reuse_scratch(editor: Editor) -> None:
    if has_memory_spaces(editor):
        return
    lifetimes, loops = Lifetimes(editor), DoubleBuffers(editor)
    for function in editor.functions:
        for block in dict.fromkeys(op.block for op in function.ops if op.name == "tensor.empty"):
            loop = block.region.op if block.region.op and block.region.op.name == "scf.for" else None
            loop = loop if loop and loop.control is Control.LOOP else None
            # An arena packs short lives better than long ones with gaps.
            if editor.options.arena and not (loop and loop.results):
                continue
            pool = _Pool(editor, lifetimes, block)
            if loop:
                loops.add(loop, pool.roots, pool.leftovers())
                if not (editor.options.dealloc or editor.options.arena):  # they hoist allocations themselves
                    _hoist(editor, loop, pool)
    loops.finish()


class _Pool:
    def __init__(self, editor: Editor, lifetimes: Lifetimes, block: Block) -> None:
        self.roots: dict[Value, Value] = {}  # the value that first had each one's buffer
        self.passed_on: set[Value] = set()  # roots whose buffers may leave the block
        self._lifetimes = lifetimes
        self._dying: list[tuple[int, int, Value]] = []
        self._dead: dict[TensorType, list[Value]] = defaultdict(list)
        for argument in block.arguments:
            if block.region.op is not None:
                self._define(argument, argument)
        for op in block.ops:
            self._collect(op.time)
            for result in op.results:
                source = next((s for s in (result.twin or result).sources if s.op is op), None)
                tied = source.value if source and (source.access.writes or result.twin) else result
                if source and is_free_destination(source) and tied.block is block and self._dead[tied.type]:
                    tied = self._dead[tied.type].pop()
                    editor.redirect(source, tied.handle, _NOTE)
                if tied is result or tied in self.roots:
                    self._define(result, self.roots.get(tied, result))
        self._collect(block.end)

    def leftovers(self) -> list[Value]:
        return [value for values in self._dead.values() for value in values]

    def _define(self, value: Value, root: Value) -> None:
        self.roots[value] = root
        lifetimes = self._lifetimes
        if lifetimes.origins[value] is not value or is_empty(value):
            return
        end = max(lifetimes.ends[value], value.op.end if value.op else value.time)
        if end > value.block.end:
            self.passed_on.add(root)
        elif value in lifetimes.owned and value.type.is_static and value not in lifetimes.succeeded:
            heappush(self._dying, (end, len(self.roots), value))

    def _collect(self, now: int) -> None:
        while self._dying and self._dying[0][0] < now:
            value = heappop(self._dying)[2]
            self._dead[value.type].append(value)


def _hoist(editor: Editor, loop: Op, pool: _Pool) -> None:
    while (outer := loop.block.region.op) and outer.name == "scf.for" and outer.control is Control.LOOP:
        loop = outer
    for root in dict.fromkeys(pool.roots.get(value) for value in pool.leftovers()):
        if root and root.op and is_empty(root) and root.type.is_static and root not in pool.passed_on:
            root.op.handle.move_before(loop.handle)
            for use in root.uses:
                editor.note(use.op.handle, _HOISTED)
