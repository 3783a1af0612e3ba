"""The layout of every value's buffer under the current decisions, and the operands whose ops cannot take theirs."""

from __future__ import annotations

from collections.abc import Collection
from heapq import heappop, heappush

from inplace._analysis.model.program import Function, Operand, Storage, Value
from inplace._analysis.model.reasons import Imposed
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.symbols import is_private
from inplace._mlir.types import Layout, TensorType, join, layout_of
from inplace._options import LayoutChoice
from inplace._passes.read.reader import Reader

_STRIDED = Imposed("layout", "the op cannot work on a buffer of this layout, so it gets a contiguous one")
_SPACE = Imposed("layout", "the value that it merges into lives in another memory space")
_IDENTITY = Layout()
_DERIVED = Storage.DERIVED  # an enum's members are slow to look up


class Layouts:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.options = reader, reader.options
        self.of: dict[Value, Layout] = {}
        self._results: dict[tuple[Function, int], Layout] = {}
        self._violations: dict[Operand, Imposed] = {}
        self._out_of_place: set[Operand] = set()

    def can_constrain(self) -> bool:
        options = self.options
        is_identity = options.function_boundary_type_conversion == "identity-layout-map"
        return self.reader.has_layout_demands or is_identity or options.use_encoding_for_memory_space

    def in_place(self, operand: Operand) -> bool:
        return operand not in self._out_of_place

    def violations(self, function: Function, out_of_place: Collection[Operand]) -> dict[Operand, Imposed]:
        """Fill in `of` for the function's values, and give the in-place operands that cannot be."""
        self._function, self._violations = function, {}
        self._out_of_place.difference_update(function.operands)
        self._out_of_place.update(out_of_place)
        for value in self.of.keys() & function.values if self.of else ():
            del self.of[value]
        loop_arguments = []
        for value in function.values:
            self.of[value] = self._layout(value)
            if value.op is None and value.sources:
                loop_arguments.append(value)
        self._widen([value for value in loop_arguments if self._may_widen(value)])
        for operand in function.operands:
            if operand.op.model.accepts is not None and operand.index >= 0:
                self.given(operand)
            if operand.targets and len((target := operand.targets[0]).sources) > 1 and self.in_place(operand):
                merged, own = self.of[target], self.of[operand.value]
                if merged is not own and target.storage is _DERIVED and not merged.shares_space(own):
                    self._violations[operand] = _SPACE
        return self._violations

    def _may_widen(self, merge: Value) -> bool:
        layout = self.of[merge]
        return any(self.given(source) is not layout for source in merge.sources)

    def _widen(self, values: list[Value]) -> None:
        """Let the layouts that jump back reach all that depends on them."""
        pending = [(value.time, serial, value) for serial, value in enumerate(values)]
        serial = len(pending)
        while pending:
            value = heappop(pending)[2]
            layout = self._layout(value)
            if layout is not self.of[value] and layout != self.of[value]:
                self.of[value] = layout
                for operand in value.uses:
                    for target in (*operand.targets, *(operand.op.results if not operand.targets else ())):
                        serial += 1
                        heappush(pending, (target.time, serial, target))
                for result in value.block.region.op.results if value.op is None and value.block.region.op else ():
                    if result.tied_argument is value:
                        serial += 1
                        heappush(pending, (result.time, serial, result))

    def given(self, operand: Operand) -> Layout:
        """The layout of the buffer that the op gets for this operand."""
        layout = self.of[operand.value]
        if operand not in self._out_of_place and operand not in self._violations:
            accepts = operand.op.model.accepts
            if accepts is None or operand.index < 0 or accepts(self, operand, layout):
                return layout
            self._violations[operand] = _STRIDED
        return Layout(space=layout.space)

    def _layout(self, value: Value) -> Layout:
        if value.tied_argument is not None:
            return self.of[value.tied_argument]
        if value.op is not None and value.op.model.layout is not None:
            layout: Layout = value.op.model.layout(self, value)
            return layout
        if value.storage is _DERIVED:
            if len(value.sources) == 1:
                return self.given(value.sources[0])
            found = self.of.get(value)
            for source in value.sources:
                if source.value in self.of:
                    given = self.given(source)
                    found = given if found is None or found is given else join(found, given, value.type.shape)
            return found or _IDENTITY
        if value.is_memory:
            return _IDENTITY
        if self.is_left_as_tensor(value):
            return self._chosen(self.options.unknown_type_conversion, value.type, value.handle.location)
        if value.op is None:
            return self.argument(self._function.handle, value.index, value.type)
        return self.new(value.type, value.handle.location)

    def new(self, type_: TensorType, location: ir.Location) -> Layout:
        """The layout of a new buffer, where nothing else says in which memory space it is."""
        if self.options.must_infer_memory_space:
            raise InplaceError.at(location, "cannot infer the memory space; use alloc_tensor with a memory_space")
        return self._in_default_space(type_)

    def _in_default_space(self, type_: TensorType) -> Layout:
        return Layout(space=type_.encoding) if self.options.use_encoding_for_memory_space else _IDENTITY

    def _chosen(self, choice: LayoutChoice, type_: TensorType, location: ir.Location | None = None) -> Layout:
        layout = self.new(type_, location) if location else self._in_default_space(type_)
        return layout if choice == "identity-layout-map" else type_.dynamic_layout(layout.space)

    def at_boundary(self, type_: TensorType) -> Layout:
        """The layout that follows from the type and the options alone."""
        return self._chosen(self.options.function_boundary_type_conversion, type_)

    def is_visible(self, function: Function) -> bool:
        return not is_private(function.handle) or function.name in self.reader.address_taken

    def argument(self, function: ir.Operation, index: int, type_: TensorType) -> Layout:
        layout = self.at_boundary(type_)
        attributes = function.attributes.get("arg_attrs") if len(function.regions) else None  # not a call's
        if attributes is None or "bufferization.buffer_layout" not in attributes[index] or type_.shape is None:
            return layout
        spelling = attributes[index]["bufferization.buffer_layout"]
        try:
            return layout_of(type_.memref(Layout(space=layout.space, spelling=spelling)))
        except InplaceError:
            cause = f"bufferization.buffer_layout of argument {index} is not a layout for {type_.mlir}"
            raise InplaceError.at(function.location, cause) from None

    def result(self, function: Function, index: int, type_: TensorType) -> Layout:
        """Asked before `conclude`, as in a recursion, this fixes the layout at the most general one."""
        if index in function.homes:
            return self.argument(function.handle, function.homes[index], type_)
        key = (function, index)
        if key not in self._results:
            self._results[key] = self.at_boundary(type_)
        return self._results[key]

    def returned(self, function: Function, type_: TensorType, layout: Layout) -> Layout:
        """Callers in other modules know only the tensor type, so to them a result is in that type's memory space."""
        default = self._in_default_space(type_)
        return layout if layout.shares_space(default) or not self.is_visible(function) else default

    def conclude(self, function: Function, out_of_place: Collection[Operand]) -> None:
        """Settle the layouts of the function's results."""
        self._out_of_place.update(out_of_place)
        choice = self.options.function_boundary_type_conversion
        found: dict[int, Layout] = {}
        for operand in (operand for op in function.returns for operand in op.operands if operand.index >= 0):
            type_ = operand.value.type
            layout = self.returned(function, type_, self.given(operand))
            if choice != "infer-layout-map":
                wanted = Layout(space=layout.space) if choice == "identity-layout-map" else None
                layout = wanted or type_.dynamic_layout(layout.space)
            found[operand.index] = join(found.get(operand.index, layout), layout, type_.shape)
        for index, layout in found.items() if function.name not in self.reader.address_taken else ():
            self._results.setdefault((function, index), layout)

    def is_left_as_tensor(self, value: Value) -> bool:
        """Is it a result or a block argument of an op that is not bufferized?"""
        if value.op is not None:
            return bool(value.op.model.stays_on_tensors)
        if value.storage is not Storage.READ_ONLY:
            return False
        region = value.block.region
        return region.op is not None or value.block is not region.blocks[0] or value in self.reader.tensor_arguments
