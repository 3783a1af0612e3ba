"""Turn a tensor program into one on buffers, in place, as its decisions say. Buffer forms work through this class."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import cached_property
from typing import Any

from inplace._analysis.aliasing.equivalence import equivalence_sets, is_self_copy
from inplace._analysis.decide.destinations import find_homes, has_exports
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.liveness.needed_windows import copied_window
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Block, Control, Function, Op, Operand, Region, Value
from inplace._mlir import ir
from inplace._mlir.builder import Builder, Size, anchor_of, attributes_of, operands_of
from inplace._mlir.rebuilding import rebuild
from inplace._mlir.types import Layout, fits
from inplace._passes.layouts import Layouts
from inplace._passes.read.reader import KEEPS_CONTENTS, TEMPORARY, Reader
from inplace._registry import Conversion


def rewrite(reader: Reader, out_of_place: OutOfPlace, layouts: Layouts) -> None:
    builder = Builder(reader.options.buffer_alignment)
    if reader.unreachable:
        builder.before(reader.unreachable[0].owner.operation).erase_blocks(reader.unreachable)
    shared: dict[Any, Any] = {}
    afterwards: list[Callable[[], None]] = []
    for function in reader.program.functions:
        rewriter = Rewriter(function, out_of_place, builder, layouts, shared)
        rewriter.run()
        afterwards += rewriter.afterwards
    for finish in afterwards:
        finish()


class Rewriter:
    def __init__(
        self, function: Function, out_of_place: OutOfPlace, builder: Builder, layouts: Layouts, shared: dict[Any, Any]
    ) -> None:
        self.function, self.build, self.reader, self.layouts = function, builder, layouts.reader, layouts
        self._out_of_place = out_of_place
        self.shared = shared  # where buffer forms keep what outlives one function, such as a module's constants
        self.buffers: dict[Value, ir.Value] = {}
        self.sizes: dict[Value, Sequence[ir.Value]] = {}  # dynamic sizes of empty tensors, which may have no buffer
        self.tensors: set[Value] = set()  # values that are still there as tensors
        self.afterwards: list[Callable[[], None]] = []  # called when all functions are done
        self.recreated: ir.Operation = None  # what `recreate` made last
        self._wrapped: dict[Value, ir.Value] = {}
        self._replaced: set[Op] = set()

    def run(self) -> None:
        self.region(self.function.body)
        for op in reversed(self.function.ops):
            if op in self._replaced:
                op.handle.erase()

    def region(self, region: Region) -> None:
        for block in region.blocks:
            self._arguments(block)
        for block in region.blocks:
            for op in block.ops:
                if op.regions and op.control is Control.PLAIN:
                    self.regions(op)
                if op.results or op.regions or not op.operands or op.operands[0].index >= 0:
                    self.move_before(op)
                    op.model.form(self, op)  # not for an op that is here only because it writes to memrefs

    def regions(self, op: Op) -> None:
        for region in op.regions:
            self.region(region)
        self.move_before(op)

    def move_before(self, op: Op) -> None:
        handle = op.handle
        holder = op.block.region.op
        is_free = holder is None or holder.control is Control.LOOP  # its regions may hold any op
        self.build.move_to(handle if is_free else anchor_of(handle), handle.location)

    def _arguments(self, block: Block) -> None:
        for argument in block.arguments:
            if self.layouts.is_left_as_tensor(argument):
                self.keep_as_tensor(argument)
            elif argument not in self.buffers and not argument.is_memory:
                self.retype(argument)

    # Operands

    def in_place(self, operand: Operand) -> bool:
        return operand not in self._out_of_place

    def buffer(self, operand: Operand, layout: Layout | None = None) -> ir.Value:
        """The buffer that the op works on, with `layout` if one is given. Ask once for each operand."""
        value = operand.value
        if layout is None and operand not in self._out_of_place:
            return self.buffers[value]
        own, type_ = self.layouts.of[value], value.type
        if own is layout and self.buffers[value] is value.handle and operand not in self._out_of_place:
            return value.handle  # `retype` gave it just that layout
        if self.in_place(operand) and layout is not None and fits(own, layout, type_.shape):
            return self.build.cast(self.buffers[value], type_.memref(layout))
        plain = Layout(space=(layout or own).space)
        if (
            layout is not None
            and not fits(plain, layout, type_.shape)
            and None not in (layout.offset, *(layout.strides or ()))
        ):
            plain = layout
        if type_.shape is None:
            fresh = self.build.alloc_unranked(self.buffers[value], type_.memref(plain))
        else:
            fresh = self.build.alloc(type_.memref(plain), self.dynamic_sizes(value))
        if operand.needs:
            self._copy_needed(operand, (self.buffers[value], own), (fresh, plain))
        return self.build.cast(fresh, type_.memref(layout or plain))

    def _copy_needed(self, operand: Operand, *ends: tuple[ir.Value, Layout]) -> None:
        window = copied_window(operand) if all(layout.is_strided for _, layout in ends) else None
        self.build.copy(*(self.build.box(*end, *window.box[:2]) if window else end[0] for end in ends))

    def operands(self, op: Op) -> list[ir.Value]:
        """All the op's operands, with buffers for its tensors."""
        handles = operands_of(op.handle)
        for operand in op.operands:
            if operand.index >= 0:
                handles[operand.index] = self.buffer(operand)
        return handles

    def dynamic_sizes(self, value: Value) -> Sequence[ir.Value]:
        if value.type.is_static or value in self.sizes:
            return self.sizes.get(value, ())
        return [self.build.dim(self.buffers[value], k) for k, size in enumerate(value.type.dims) if size is None]

    def tensor(self, value: Value) -> ir.Value:
        """The value as a tensor, for an op that is not bufferized."""
        if value in self.tensors:
            return value.handle
        if value not in self._wrapped:
            self._move_after(value)
            self._wrapped[value] = self.build.to_tensor(self.buffers[value], value.type.mlir)
            if self.reader.leaves_materializations and value not in self._seen:
                self._wrapped[value].owner.attributes[TEMPORARY] = ir.UnitAttr.get()
        return self._wrapped[value]

    @cached_property
    def _seen(self) -> Container[Value]:
        """The values in whose buffers others may look for what is materialized."""
        return set(self.function.values) if has_exports(self.function) else find_homes(self.function)[0]

    def _move_after(self, value: Value) -> None:
        if value.op is None:
            self.build.move_to_point(ir.InsertionPoint.at_block_begin(value.block.handle), value.handle.location)
        else:
            self.build.move_to_point(ir.InsertionPoint.after(value.op.handle), value.op.handle.location)

    def is_self_copy(self, destination: Operand) -> bool:
        return is_self_copy(destination, self._equivalents, self._out_of_place)

    @cached_property
    def _equivalents(self) -> UnionFind[Value]:
        return equivalence_sets(self.function, self._out_of_place)

    # Results

    def type(self, value: Value) -> ir.Type:
        return value.type.memref(self.layouts.of[value])

    def alloc(self, value: Value, dynamic_sizes: Sequence[ir.Value] = ()) -> ir.Value:
        buffer = self.buffers[value] = self.build.alloc(self.type(value), dynamic_sizes)
        return buffer

    def alloc_with_shape(self, value: Value, shape: Sequence[Size]) -> ir.Value:
        pairs = zip(shape, value.type.dims, strict=True)
        return self.alloc(value, [self.build.index(size) for size, static in pairs if static is None])

    def copy_as(self, value: Value, buffer: ir.Value, needs_contents: bool) -> ir.Value:
        """Give the value a new buffer like this one."""
        if value.type.shape is None:
            fresh = self.buffers[value] = self.build.alloc_unranked(buffer, self.type(value))
        else:
            fresh = self.alloc(value, [self.build.dim(buffer, k) for k, n in enumerate(value.type.dims) if n is None])
        if needs_contents:
            self.build.copy(buffer, fresh)
        return fresh

    def retype(self, value: Value) -> None:
        """Change the type of a result or a block argument, in place, to that of its buffer."""
        value.handle.set_type(self.type(value))
        self.buffers[value] = value.handle

    def keep_as_tensor(self, value: Value) -> None:
        """Leave the value a tensor, and give it a buffer too if a bufferized op uses it."""
        self.tensors.add(value)
        if all(operand.op.model.stays_on_tensors or self._is_kept_to_buffer(operand) for operand in value.uses):
            return
        self._move_after(value)
        flags = ["read_only", *[KEEPS_CONTENTS] * self.reader.leaves_materializations]
        self.buffers[value] = self.build.to_buffer(value.handle, self.type(value), flags)

    def replace(self, op: Op, *buffers: ir.Value) -> None:
        """Erase the op at the end. `buffers` are those of its tensor results, unless they are set already."""
        self._replaced.add(op)
        if len(buffers) == 1 == len(op.results):
            self.buffers[op.results[0]] = buffers[0]
        elif buffers:
            self.buffers.update(zip(op.results, buffers, strict=True))

    def replace_scalar(self, op: Op, name: str) -> None:
        """The op becomes one that takes buffers and gives the same result, which is no tensor."""
        result = op.handle.result
        result.replace_all_uses_with(self.build.value(name, self.operands(op), result.type, attributes_of(op.handle)))
        self._replaced.add(op)

    def recreate(
        self, op: Op, operands: list[ir.Value], name: str = "", without: list[Value] | None = None
    ) -> ir.Operation:
        """The op again, with all that it carries, but without some results: by default, the tensors."""
        dropped = {result.index for result in (op.results if without is None else without)}
        self._replaced.add(op)
        self.recreated = rebuild(self.build, op.handle, operands, dropped, name)
        return self.recreated

    def _is_kept_to_buffer(self, operand: Operand) -> bool:
        """A to_buffer or a return takes the buffer of a tensor that stays by itself, in the layout that it wants."""
        return self.in_place(operand) and (
            operand.op.control is Control.RETURN or operand.op.model.converts is Conversion.TO_BUFFER
        )
