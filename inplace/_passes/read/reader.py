"""Walk a module once and build its program model. Op models describe their ops through this class."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from enum import Enum, auto
from functools import cached_property, partial
from sys import intern
from typing import Any, TypeAlias, TypeVar, TypeVarTuple

from inplace._analysis.graph.block_order import in_order
from inplace._analysis.model.index import Index, Symbol, variable
from inplace._analysis.model.program import (
    Access,
    Block,
    Function,
    Link,
    Op,
    Operand,
    Program,
    Region,
    Storage,
    Value,
    extended,
    use,
)
from inplace._analysis.model.windows import Shape, Window, covers, element
from inplace._errors import InplaceError
from inplace._mlir import ir
from inplace._mlir.limits import too_many_ops
from inplace._mlir.own_types import declared
from inplace._mlir.types import DYNAMIC, TensorType, is_sparse, is_tensor, touches_tensors
from inplace._mlir.walk import nested_ops
from inplace._options import Options
from inplace._passes.read.exclusions import held_modules, ops_on_sparse_tensors
from inplace._passes.read.handles import keep_tensors
from inplace._passes.read.indices import Indices
from inplace._passes.read.memory import Memory
from inplace._passes.read.memory_classes import Tag
from inplace._passes.read.shared_memory import SharedMemory, shares_memory
from inplace._registry import (
    Model,
    ReadInteger,
    Role,
    find_model,
    integer_rule_of,
    stand_in_for,
    traits_of,
    unknown_model,
)

READ = Access(reads=True)
PASS = Access(keeps=True)
SHAPE_ONLY = Access()
OVERWRITE = Access(writes=True, overwrites=True)
UPDATE = Access(writes=True, keeps=True, overwrites=True)  # replaces its window and keeps the rest
MODIFY = Access(writes=True, keeps=True)  # may write any part of its window
VIEW = Access(keeps=True, link=Link.WINDOW)
RESHAPE = Access(keeps=True, link=Link.RESHAPE)

# On a to_buffer that a partial run made to read a tensor's value, which a later materialization must not change.
KEEPS_CONTENTS = "inplace.keeps_contents"
# On a to_tensor that a partial run made of a buffer that nobody else sees, so a materialization may go elsewhere.
TEMPORARY = "inplace.temporary"

_HELD = "'{}' has no model, so the nested module that holds it is left as it is"

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_Model: TypeAlias = Model["Reader", Any, Any]


class _Plan(Enum):
    IGNORE = auto()
    ARITHMETIC = auto()


# An enum's members are slow to look up.
_IGNORE, _ARITHMETIC, _DERIVED = _Plan.IGNORE, _Plan.ARITHMETIC, Storage.DERIVED


class Reader:
    def __init__(self, options: Options, custom: dict[str, _Model]) -> None:
        self.options = options
        self.program = Program()
        self.values = {}
        self.blocks: dict[ir.Block, Block | None] = {}  # None if it cannot be reached
        self.functions: dict[Region, Function] = {}  # by each of their regions
        self.unreachable: list[ir.Block] = []
        self.indices = Indices(self.blocks, self._integer)
        self.index = self.indices.read
        self.waits: dict[int, Op] = {}  # the ops after which a task is over, by their addresses
        self.afterwards: list[Callable[[], None]] = []
        self.has_layout_demands = False
        self.has_repeating_views = False  # with a stride that may be 0
        self.address_taken: set[str] = set()  # functions on tensors that are used as values
        self.leaves_materializations = False  # the filters keep one on tensors
        self.tensor_arguments: set[Value] = set()  # of functions whose boundaries are not bufferized
        self.block: Block  # of the op that is being read
        self.shared: SharedMemory | None = None  # only where an op lets tensors and memrefs or globals meet
        self.warnings: list[InplaceError] = []
        self._sparse: set[ir.Operation] | None = None  # the ops that stay on sparse tensors
        self._tensor_kinds = ir.RankedTensorType, ir.UnrankedTensorType
        self._integer_kinds = ir.IndexType, ir.IntegerType
        self._has_own_types = bool(declared.types)
        self._custom = custom
        self._unknown = unknown_model()
        self._memo: dict[Hashable, Any] = {}
        self._types: dict[ir.Type, TensorType | None] = {}  # None for a type that has no buffer
        self._inputs: tuple[Op | None, list[ir.Value]] = None, []
        self._numbers: dict[ir.Attribute, tuple[int, ...]] = {}
        self._elements: dict[tuple[Index, ...], Window] = {}
        self._used_early: set[ir.Value] = set()

    def read(self, root: ir.Operation) -> Program:
        self.root = root
        self._handles = nested_ops(root)
        if len(self._handles) > self.options.max_ops:
            raise InplaceError.at(root, too_many_ops(self.options.max_ops))
        names = [intern(handle.name) for handle in self._handles]
        if held := held_modules(self._handles, set(names[1:]), self._is_refused):
            self.warnings += (InplaceError.at(op, _HELD.format(op.name)) for op in held.values())
            self._handles = nested_ops(root, skips=held.__contains__)
            names = [intern(handle.name) for handle in self._handles]
        self.op_names = set(names)
        self._sparse = ops_on_sparse_tensors(self._handles, self.op_names)
        if shares_memory(self._handles, names):
            self.shared = SharedMemory(self.memory, heeds_conditions=self.options.prove)
        plans = {name: self._plan(name) for name in self.op_names}
        for handle, name in zip(self._handles, names, strict=True):
            if (plan := plans[name]) is not _IGNORE:
                self._visit(handle, name, plan)
        for finish in self.afterwards:
            finish()
        self.afterwards.clear()
        if self.shared:
            self.shared.add_writes()
        return self.program

    @cached_property
    def values(self) -> dict[ir.Value, Value]:
        """The tensors, by their handles. The table is large, so it may be deleted; it is made again on demand."""
        blocks = filter(None, dict.fromkeys(self.blocks.values()))
        lists = (found for block in blocks for found in (block.arguments, *(op.results for op in block.ops)))
        return {value.handle: value for found in lists for value in found if value.handle is not None}

    @cached_property
    def memory(self) -> Memory:
        """What the ops did to memrefs and globals when the module was read. Ask before the module is changed."""
        return Memory(self._handles)

    def _visit(self, handle: ir.Operation, name: str, plan: Any) -> None:
        if plan is _ARITHMETIC:
            result = handle.results[0]
            kind = type(result.type)
            if kind not in self._tensor_kinds:
                if kind in self._integer_kinds:
                    self.indices.definers[result] = handle
                if not (self._has_own_types and is_tensor(result.type)):
                    return
            plan = self.model(name)
        if self._sparse and handle in self._sparse:
            plan = None
        if plan is None and not (touches_tensors(handle) or self._changes_memory(handle)):
            return
        block = self.blocks.get(handle.block) or self._open_block(handle)
        if block is None:
            return
        self.block = block
        if plan is None or (plan.applies and not plan.applies(self, handle)):
            if not touches_tensors(handle):
                if self._changes_memory(handle):
                    block.ops.append(Op(name, block, handle, self._unknown))
                return
            plan = self._unknown
        op = Op(name, block, handle, plan)
        block.ops.append(op)
        plan.effects(self, op)

    def _is_refused(self, handle: ir.Operation) -> bool:
        name, options = handle.name, self.options
        is_unknown = not (options.allow_unknown_ops or self._plan(name)) and options._allows(name)
        return is_unknown and touches_tensors(handle)

    def _changes_memory(self, handle: ir.Operation) -> bool:
        return self.shared is not None and self.shared.matters(handle)

    def _plan(self, name: str) -> _Model | _Plan | None:
        traits = traits_of(name)
        if traits.never_on_tensors:
            return _IGNORE
        return _ARITHMETIC if traits.is_arithmetic else self.model(name)

    def _integer(self, handle: ir.Operation, value: ir.Value, read: ReadInteger) -> Index | None:
        rule = integer_rule_of(handle.name)
        return rule(self, handle, value, read) if rule else None

    def model(self, name: str) -> _Model | None:
        """The op's model, unless the filters leave it on tensors."""
        model = self._custom.get(name) or find_model(name)
        is_allowed = model and (model.follows_parent or model.converts or self.options._allows(name))
        return model if is_allowed else stand_in_for(name)

    def _open_block(self, handle: ir.Operation) -> Block | None:
        """The block of an op whose parent's regions did not matter until now."""
        if handle.block in self.blocks:
            return None
        parent = handle.parent
        traits = traits_of(parent.name)
        if traits.never_on_tensors and traits.role is Role.MODULE:
            self.function("<module>", parent)
        else:
            outer = self.blocks.get(parent.block) or self._open_block(parent)
            if outer is None:
                return None
            if traits.never_on_tensors:  # a terminator, whose ops end the block that holds it
                self.blocks[handle.block] = outer
            else:
                if not outer.ops or outer.ops[-1].handle != parent:
                    outer.ops.append(Op(parent.name, outer, parent, self._unknown))
                self.regions(outer.ops[-1])
                self.afterwards.append(partial(keep_tensors, outer.ops[-1], self.waits))
        return self.blocks[handle.block]

    # Structure

    def function(self, name: str, handle: ir.Operation) -> Function:
        function = Function(name, handle)
        self.program.functions.append(function)
        self.functions[function.body] = function
        self._fill(function.body, handle.regions[0])
        return function

    def regions(self, op: Op) -> tuple[Region, ...]:
        function, regions = self.functions[op.block.region], []
        for handle in list(op.handle.regions):
            regions.append(region := Region(op))
            self.functions[region] = function
            self._fill(region, handle)
        op.regions = tuple(regions)
        return op.regions

    def _fill(self, region: Region, handle: ir.Region) -> None:
        region.blocks = [Block(region, block) for block in list(handle)]
        if len(region.blocks) > 1:
            self._connect(region)
        for block in region.blocks:
            self.blocks[block.handle] = block
            for index, argument in enumerate(list(block.handle.arguments)):
                if type_ := self._type_of(argument, is_definition=True):
                    block.arguments.append(self._value(argument, type_, block, None, index, _DERIVED, None))

    def _connect(self, region: Region) -> None:
        """Give the blocks their successors, and keep those that can be reached."""
        blocks = {block.handle: block for block in region.blocks}
        for block in region.blocks:
            block.successors = tuple([blocks[successor] for successor in list(block.handle.successors)])
        region.blocks = list(in_order(region))
        if len(region.blocks) < len(blocks):
            reached = set(region.blocks)
            self.unreachable += (lost := [handle for handle, block in blocks.items() if block not in reached])
            self.blocks.update(dict.fromkeys(lost))

    # Values

    def tensor(self, handle: ir.Value) -> Value | None:
        """The model of a value, if it is a tensor."""
        value = self.values.get(handle)
        if value is None and (type_ := self._type_of(handle)):  # its block is further down in the text
            block = self.blocks.get(handle.owner.operation.block)
            assert block is not None
            value = self._value(handle, type_, block, None, handle.result_number, _DERIVED, None)
            self._used_early.add(handle)
        return value

    def result(
        self,
        op: Op,
        index: int = 0,
        storage: Storage = Storage.DERIVED,
        shape: Shape | None = None,
        type_: TensorType | None = None,
    ) -> Value:
        """Define a tensor result. `shape` says what is known about its dynamic sizes, and `type_` spares asking."""
        handle = op.handle.results[index]
        if self._used_early and handle in self._used_early:
            value = self.values[handle]
            if any(operand.op.block is op.block for operand in value.uses):
                raise InplaceError.at(handle.location, "this tensor is used before it is defined; order the ops")
            value.op, value.storage = op, storage
        else:
            value = self._value(handle, type_ or self.type(handle.type, handle), op.block, op, index, storage, shape)
        op.results = extended(op.results, value) if op.results else (value,)
        return value

    def results(self, op: Op, storage: Storage = Storage.DERIVED) -> list[Value]:
        """Define all the op's tensor results."""
        for index, handle in enumerate(list(op.handle.results)):
            if type_ := self._type_of(handle, is_definition=True):
                self.result(op, index, storage, None, type_)
        return list(op.results)

    def _value(
        self,
        handle: ir.Value,
        type_: TensorType,
        block: Block,
        op: Op | None,
        index: int,
        storage: Storage,
        shape: Shape | None,
    ) -> Value:
        sizes: Any = type_.shape
        if sizes is not None and not type_.is_static:
            known = shape if shape is not None and len(shape) == len(sizes) else (None,) * len(sizes)
            sizes = tuple(
                size if size is not None else given if given is not None else _extent(block, handle)
                for size, given in zip(sizes, known, strict=True)
            )
        value = self.values[handle] = Value(sizes, type_.size, block, op, index, storage, handle, type_)
        return value

    def _type_of(self, handle: ir.Value, is_definition: bool = False) -> TensorType | None:
        """None if it is no tensor. A sparse one is refused where it is used, unless the filters leave its op alone."""
        mlir = handle.type
        try:
            return self._types[mlir]
        except KeyError:
            if is_tensor(mlir) or (is_sparse(mlir) and self._sparse is None and not is_definition):
                return self.type(mlir, handle)
            return None if is_sparse(mlir) else self._types.setdefault(mlir, None)

    def type(self, mlir: ir.Type, owner: ir.Value | ir.Operation) -> TensorType:
        if (found := self._types.get(mlir)) is None:
            if is_sparse(mlir):
                raise InplaceError.at(owner.location, "a sparse tensor has no dense buffer; run --sparsification first")
            found = self._types[mlir] = TensorType(mlir, owner.location)
        return found

    # Effects

    def inputs(self, op: Op) -> list[ir.Value]:
        """The op's operands. The bindings are asked once, since each answer costs half a microsecond."""
        if self._inputs[0] is not op:
            self._inputs = op, list(op.handle.operands)
        return self._inputs[1]

    def indices_of(self, op: Op, start: int, stop: int | None = None) -> tuple[Index, ...]:
        """The integers that these of its operands are."""
        return tuple(map(self.index, self.inputs(op)[start:stop]))

    def element(self, op: Op, start: int) -> Window:
        """The element whose indices are the op's operands from `start` on."""
        indices = self.indices_of(op, start)
        return self._elements.get(indices) or self._elements.setdefault(indices, element(indices))

    def operand(
        self, op: Op, index: int, access: Access, window: Window | None = None, targets: tuple[Value, ...] = ()
    ) -> Operand | None:
        """Record a use of an operand, if it is a tensor."""
        handle = self.inputs(op)[index]
        value = self.values.get(handle) or self.tensor(handle)
        return None if value is None else use(op, index, value, access, window, targets)

    def operands(self, op: Op, access: Access) -> None:
        """Record the same use of every tensor operand."""
        for index, handle in enumerate(self.inputs(op)):
            if value := self.tensor(handle):
                use(op, index, value, access)

    def tie(self, op: Op, index: int, access: Access, window: Window | None = None, result: int = 0) -> None:
        """Record an operand that a result of the same shape lives in."""
        handle = self.inputs(op)[index]
        value = self.values.get(handle) or self.tensor(handle)
        if value is not None:
            if window is not None and self.is_whole(op, window, value):
                window = None
                access = access._replace(keeps=False) if access.overwrites else access
            type_ = value.type if access.writes else None  # a destination has the type of its result
            use(op, index, value, access, window, (self.result(op, result, _DERIVED, value.shape, type_),))

    def is_whole(self, op: Op, window: Window, value: Value) -> bool:
        """If so, the model may do without the window. It is noted, since the checker takes nobody's word for it."""
        if value.shape is None or not covers(window, value.shape):
            return False
        self.program.whole_windows.append((op, value.shape, window))
        return True

    def state(self, op: Op, key: Hashable, tags: set[Tag], like: Value) -> Value:
        """The hidden value for memory that this op shares with a tensor."""
        assert self.shared is not None
        return self.shared.state(self.functions[op.block.region], op, key, tags, like)

    def state_of(self, op: Op, memref: ir.Value, like: Value) -> Value:
        state = self.state(op, self.memory.identity(memref), self.memory.tags([memref]), like)
        maker = None if isinstance(memref, ir.BlockArgument) else memref.owner.operation
        if maker is not None and traits_of(maker.name).role in (Role.ALLOCATE, Role.RESERVE):
            state.allocated_in = self.blocks.get(maker.block)
        return state

    def mixed(self, numbers: Iterable[int], dynamic: Iterable[ir.Value]) -> tuple[Index, ...]:
        """The static numbers, with the next of `dynamic` for each that is missing."""
        remaining = iter(dynamic)
        return tuple([self.index(next(remaining)) if number == DYNAMIC else number for number in numbers])

    def numbers(self, attribute: ir.Attribute) -> tuple[int, ...]:
        return self._numbers.get(attribute) or self._numbers.setdefault(attribute, _numbers(attribute))

    def memo(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Call the function only once for these arguments. Given a class, this is its one instance for the module."""
        key = (function, arguments)
        try:
            found: T = self._memo[key]
        except KeyError:
            found = self._memo[key] = function(*arguments)
        return found


def _numbers(attribute: ir.Attribute) -> tuple[int, ...]:
    return tuple([attribute[k] for k in range(len(attribute))])  # iterating ends in an exception, which is slow


def _extent(block: Block, tensor: ir.Value) -> Index:
    return variable(Symbol(block, is_extent=True, handle=tensor))
