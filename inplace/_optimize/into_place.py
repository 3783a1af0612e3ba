"""Compute a value straight into the place where it is going, so that putting it there copies nothing.

    x = f(outs empty)                 =>     x = f(outs extract_slice t[w])
    insert_slice x into t[w]                 insert_slice x into t[w]

A concat or a pad is first written as inserts into a new tensor.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from iree.compiler import ir

from analysis.program import Control, Link, Op, Operand, Value
from inplace._dialects import unknown
from inplace._dialects.tensor_builders import constant_payload, is_fillable, padding
from inplace._optimize.editor import Editor
from inplace._optimize.lifetimes import has_memory_spaces, is_empty
from inplace._rewrite.builder import Size, mixed_sizes, operands_of

_NOTE = "into place: the value is computed where it is going"
_RESHAPES = {"tensor.collapse_shape": "tensor.expand_shape", "tensor.expand_shape": "tensor.collapse_shape"}


class _Chain(NamedTuple):
    """How a value is made in one buffer: from the tensor.empty of `start`, through `reshapes`, last first."""

    start: Operand
    reshapes: list[Op]


def compute_into_place(editor: Editor) -> None:
    if has_memory_spaces(editor):
        return
    placer = _Placer(editor)
    ops = list(editor.ops())
    rules = {
        "tensor.insert_slice": placer.insert,
        "tensor.parallel_insert_slice": placer.insert,
        "bufferization.materialize_in_destination": placer.materialize,
        "tensor.concat": placer.concat,
        "tensor.pad": placer.pad,
    }
    for op in ops:
        if op.name in rules:
            rules[op.name](op)
    for op, result in placer.replacements:
        editor.replace(op, result)


class _Placer:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.replacements: list[tuple[Op, ir.Value]] = []
        self._seen: set[Value] = set()
        self._first_versions: dict[Value, Value] = {}

    def insert(self, op: Op) -> None:
        source, destination = op.operands
        whole = self._first_versions.get(destination.value, destination.value)
        self._first_versions.update(dict.fromkeys(op.results, whole))
        chain = self._chain(source)
        if chain is None:
            return
        first = chain.start.op
        if destination.value.time < first.time:
            whole = destination.value
        dynamic = operands_of(op.handle, 2)
        if whole.time < first.time and not any(self.editor.late_definer(value, first) for value in dynamic):
            numbers = [list(op.handle.attributes[f"static_{name}"]) for name in ("offsets", "sizes", "strides")]
            flat, rank = mixed_sizes([n for part in numbers for n in part], dynamic), len(numbers[0])
            self._place(chain, source, whole.handle, [flat[k * rank : (k + 1) * rank] for k in range(3)])
            self.editor.note(op.handle, _NOTE)

    def materialize(self, op: Op) -> None:
        chain, target = self._chain(op.operands[0]), op.handle.operands[1]
        if chain is None or self.editor.late_definer(target, chain.start.op):
            return
        type_, build = op.operands[0].value.type.mlir, self.editor.before(chain.start.op)
        if not op.results:
            # The memref is written earlier than it was, so nothing else may be able to look at it.
            if "restrict" not in op.handle.attributes or not isinstance(target, ir.BlockArgument):
                return
            if len(list(target.uses)) > 1 or target.type.shape != type_.shape or op.block.region.op is not None:
                return
            flags = dict.fromkeys(("restrict", "writable"), ir.UnitAttr.get())
            del op.handle.attributes["restrict"]
            target = build.value("bufferization.to_tensor", [target], type_, flags)
        if target.type == type_:
            self._start_in(chain, target)
            self.editor.note(op.handle, _NOTE)

    def concat(self, op: Op) -> None:
        if not all(value.type.is_static for value in (*op.results, *(operand.value for operand in op.operands))):
            return
        axis, start, boxes = op.handle.attributes["dim"].value, 0, []
        for operand in op.operands:
            shape = operand.value.type.dims
            boxes.append([[start * (dim == axis) for dim in range(len(shape))], shape, [1] * len(shape)])
            start += shape[axis]
        self._assemble(op, boxes, None)

    def pad(self, op: Op) -> None:
        (source,), scalar = op.operands, constant_payload(op.handle)
        low, _ = padding(op.handle)
        is_static = source.value.type.is_static and op.results[0].type.is_static and len(op.handle.operands) == 1
        if is_static and scalar is not None and is_fillable(scalar):
            self._assemble(op, [[low, source.value.type.dims, [1] * len(low)]], scalar)

    def _assemble(self, op: Op, boxes: Sequence[Sequence[Sequence[Size]]], background: ir.Value | None) -> None:
        """Make the op's result early, so that its operands can be computed in it."""
        editor, chains = self.editor, list(map(self._chain, op.operands))
        first = min((chain.start.op for chain in chains if chain), key=lambda start: start.time, default=None)
        if first is None or (background is not None and editor.late_definer(background, first)):
            return
        build = editor.before(first)
        whole = editor.empty(op.results[0])
        if background is not None:
            whole = build.fill(background, whole).result
        for operand, chain, box in zip(op.operands, chains, boxes, strict=True):
            if chain:
                self._place(chain, operand, whole, box)
        editor.before(op)
        for operand, box in zip(op.operands, boxes, strict=True):
            insert = editor.insert_slice(operand.value.handle, whole, box)
            editor.note(insert, _NOTE)
            whole = insert.result
        self.replacements.append((op, whole))

    def _place(self, chain: _Chain, source: Operand, whole: ir.Value, box: Sequence[Sequence[Size]]) -> None:
        self.editor.before(chain.start.op)
        self._start_in(chain, self.editor.extract_slice(whole, box, source.value.type.mlir))

    def _start_in(self, chain: _Chain, target: ir.Value) -> None:
        for reshape in chain.reshapes:
            type_ = reshape.operands[0].value.type
            attributes = {"reassociation": reshape.handle.attributes["reassociation"]}
            if reshape.name == "tensor.collapse_shape":
                attributes["static_output_shape"] = ir.DenseI64ArrayAttr.get(type_.dims)
            target = self.editor.build.value(_RESHAPES[reshape.name], [target], type_.mlir, attributes)
        self.editor.redirect(chain.start, target, _NOTE)

    def _chain(self, last: Operand) -> _Chain | None:
        """Each value on the way must be able to live in a strided view, and goes to one place only."""
        reshapes, use = [], last
        while use.value not in self._seen and _suits_a_view(use):
            self._seen.add(use.value)
            if is_empty(use.value):
                is_own = use is not last and len(use.value.uses) == 1
                return _Chain(use, reshapes) if is_own else None
            producer = _producer(use.value)
            if producer is None or producer.op.block is not last.op.block:
                return None
            if producer.op.name in _RESHAPES:
                reshapes.append(producer.op)
            use = producer
        return None


def _suits_a_view(use: Operand) -> bool:
    others = (other for other in use.value.uses if other is not use)
    return is_empty(use.value) or not any(other.targets or other.op.model.accepts for other in others)


def _producer(value: Value) -> Operand | None:
    """The operand in whose buffer the value is made."""
    op = value.op
    if op is None or op.model is unknown.MODEL:
        return None
    if value.twin is not None:
        return next(source for source in value.twin.sources if source.op is op)
    if op.control is not Control.PLAIN or len(value.sources) != 1:
        return None
    (source,) = value.sources
    if op.name in _RESHAPES:
        return source if value.type.is_static and source.value.type.is_static else None
    is_tied = source.access.writes and source.access.link is Link.SAME and not op.model.accepts
    return source if is_tied and source.value.type is value.type else None
