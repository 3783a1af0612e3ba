"""One pass over a module: unite the memrefs that flow into each other, and list what each op does to which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache

from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.identity import address
from inplace._mlir.symbols import index_symbols, leaf_name, symbols_named
from inplace._mlir.types import is_memref, is_scalar, is_tensor
from inplace._passes.read.memory_classes import Argument, MemoryClasses, Origin, Result, Tag
from inplace._registry import Role, Traits, traits_of


class EffectKind(IntEnum):
    """Each may do what those before it do."""

    READ = 0
    WRITE = 1
    FREE = 2


@dataclass(frozen=True)
class Effect:
    kind: EffectKind
    values: Sequence[ir.Value] = ()
    tags: frozenset[Tag] = frozenset()  # memory that is named otherwise than by a value


@dataclass(eq=False)
class Routine:
    """A function, or the ops of a module that are in none."""

    handle: ir.Operation
    effects: list[Effect] = field(default_factory=list)
    calls: list[tuple[ir.Operation, str | None]] = field(default_factory=list)  # with the callee, if it is known
    returns: list[list[ir.Value]] = field(default_factory=list)
    viewed: list[ir.Value] = field(default_factory=list)
    stack: list[ir.Value] = field(default_factory=list)
    frees_tensors: bool = False


class MemoryFlow:
    def __init__(self, ops: Sequence[ir.Operation]) -> None:
        """`ops` are all those of a module, in the order of the text."""
        self.classes = MemoryClasses()
        self.effects: dict[int, list[Effect]] = defaultdict(list)  # by the address of the op
        self.routines: dict[int, Routine] = {}  # by the address of each op that has regions
        self._members: list[ir.Operation] = []  # the ops that stand directly in a function or a module
        self.mentioned: set[str] = set()  # symbols that unknown code may come to use
        self.globals: dict[ir.Value, str] = {}
        self._refers = cache(lambda type_: not (is_scalar(type_) or is_tensor(type_)))
        self._routine = self.routines[address(ops[0])] = Routine(ops[0])
        for op in ops:
            self._visit(op, traits_of(op.name), op is ops[0])
        self.symbols = index_symbols(self._members)
        for value, name in self.globals.items():
            is_constant = all("constant" in symbol.attributes for symbol in self.symbols[name])
            self.classes.add(value, {Origin.CONSTANT} if is_constant else {Origin.GLOBAL, name})

    def referring(self, values: Iterable[ir.Value]) -> list[ir.Value]:
        return [value for value in values if self._refers(value.type)]

    def _visit(self, op: ir.Operation, traits: Traits, is_root: bool) -> None:
        role, operands = traits.role, operands_of(op)
        if not is_root:
            self._routine = self.routines[address(op.parent)]
            if op.parent == self._routine.handle:
                self._members.append(op)
        if len(op.regions):
            self.routines[address(op)] = Routine(op) if role in (Role.FUNCTION, Role.MODULE) else self._routine
        given, made = self.referring(operands), self.referring(op.results)
        if role is Role.FUNCTION:
            self._function(op)
        elif role is Role.CALL:
            callee = op.attributes.get("callee")
            self._routine.calls.append((op, None if callee is None else leaf_name(callee)))
        elif role is Role.OPAQUE:
            self._opaque(op, given, made)
        elif traits.is_bridge:
            self._bridge(op, traits, given, made)
        elif given or made:
            self._flow(op, role, operands, given, made)
            self._access(op, traits, operands, given)
        if role is Role.RETURN:
            self._routine.returns.append(operands)
            # Callers see nothing of this free. The list is shared, since a later block may still add to it.
            self.effects[address(op)].append(Effect(EffectKind.FREE, self._routine.stack))
        elif role is Role.MENTION and made:  # such as the address of a function
            self.mentioned.update(symbols_named(op))

    def _record(self, op: ir.Operation, effect: Effect) -> None:
        self.effects[address(op)].append(effect)
        self._routine.effects.append(effect)

    def _function(self, op: ir.Operation) -> None:
        attributes = op.attributes.get("arg_attrs")
        for argument in self.referring(_entry_arguments(op)):
            position = argument.arg_number
            self.classes.add(argument, {Argument(position)})
            if attributes is None or "llvm.noalias" not in attributes[position]:
                self.classes.add(argument, {Origin.ARGUMENT if is_memref(argument.type) else Origin.HANDLE})

    def _flow(
        self, op: ir.Operation, role: Role, operands: list[ir.Value], given: list[ir.Value], made: list[ir.Value]
    ) -> None:
        if role in (Role.VIEW, Role.CARVE):
            for pair in zip(given, made, strict=False):
                self.classes.unite(pair)
        elif role in (Role.CHOOSE, Role.REALLOCATE):
            self.classes.unite(given + made)
        elif role is Role.GLOBAL:
            self.globals[op.result] = leaf_name(op.attributes["name"])
        elif role is Role.RESERVE:
            self._routine.stack += made
        elif role is Role.ADDRESS:
            self.classes.add(operands[0], {Origin.EXPOSED})
        elif role is Role.ACCESS:
            for result in filter(lambda result: is_memref(result.type), made):
                self.classes.add(result, {Origin.UNKNOWN})
        elif role is Role.RETURN:
            for position, operand in enumerate(operands):
                self.classes.add(operand, {Result(position)})
        elif role is Role.JUMP:
            self._pass(operands, [argument for block in op.successors for argument in block.arguments])
        elif role in (Role.LOOP, Role.YIELD, Role.PARALLEL):
            self._pass_through(op.parent if role is Role.YIELD else op, operands)

    def _pass_through(self, holder: ir.Operation, operands: list[ir.Value]) -> None:
        """Which region comes next is not asked: the operands go to the same positions in all of them."""
        if traits_of(holder.name).role not in (Role.BRANCH, Role.LOOP):
            around = [*operands_of(holder.parent), *holder.parent.results] if not len(holder.results) else []
            self.classes.unite(self.referring([*operands, *holder.results, *_entry_arguments(holder), *around]))
            return
        self._pass(operands, list(holder.results))
        for region in holder.regions:
            self._pass(operands, list(region.blocks[0].arguments) if len(region.blocks) else [])

    def _pass(self, values: list[ir.Value], receivers: list[ir.Value]) -> None:
        for pair in zip(reversed(values), reversed(receivers), strict=False):
            self.classes.unite(self.referring(pair))

    def _access(self, op: ir.Operation, traits: Traits, operands: list[ir.Value], given: list[ir.Value]) -> None:
        role = traits.role
        if role in (Role.FREE, Role.RELEASE, Role.REALLOCATE):
            self._record(op, Effect(EffectKind.FREE, given))
        elif role in (Role.ACCESS, Role.CLONE) or (role is Role.VIEW and len(given) > 1):
            self._record(op, Effect(EffectKind.READ, given))
            if written := self.referring(operands[position] for position in traits.written(op)):
                self._record(op, Effect(EffectKind.WRITE, written))
            for stored in () if traits.stores is None else self.referring([operands[traits.stores]]):
                self.classes.add(stored, {Origin.EXPOSED})

    def _bridge(self, op: ir.Operation, traits: Traits, given: list[ir.Value], made: list[ir.Value]) -> None:
        attributes, gives_tensor = op.attributes, any(map(is_tensor, op.results.types))
        if "global" in attributes:
            kind = EffectKind.READ if len(op.results) else EffectKind.WRITE
            self._record(op, Effect(kind, tags=frozenset([leaf_name(attributes["global"])])))
        elif traits.role is Role.FREE:
            self._routine.frees_tensors = True
        elif made and "read_only" in attributes:
            self.classes.add(made[0], {Origin.CONSTANT})
        elif given:
            self._record(op, Effect(EffectKind.READ if gives_tensor else EffectKind.WRITE, given))
        if given and gives_tensor:
            self.classes.add(given[0], {Origin.VIEWED})
            self._routine.viewed += given
            if "writable" in attributes:  # to callers, a write through the tensor is a write to the memref
                self._routine.effects.append(Effect(EffectKind.WRITE, given))

    def _opaque(self, op: ir.Operation, given: list[ir.Value], made: list[ir.Value]) -> None:
        """It may write all that it is given, and pass it to its results, its regions, its successors or its parent."""
        inner = self.referring(_entry_arguments(op))
        onward = made + self.referring(argument for block in op.successors for argument in block.arguments)
        if given and ir.InsertionPoint.after(op).ref_operation is None:
            onward += self.referring([*op.parent.results, *_entry_arguments(op.parent)] if not made else ())
        if given and onward + inner:
            self.classes.unite(given + onward + inner)
        if not any(is_memref(value.type) for value in given):
            for value in made:
                self.classes.add(value, {Origin.UNKNOWN if is_memref(value.type) else Origin.HANDLE})
            for value in inner:
                self.classes.add(value, {Origin.ARGUMENT if is_memref(value.type) else Origin.HANDLE})
        names = symbols_named(op)
        self.mentioned.update(names)
        if given or names:
            self._record(op, Effect(EffectKind.WRITE, given, frozenset([Origin.OUTSIDE] if names else ())))


def _entry_arguments(op: ir.Operation) -> list[ir.Value]:
    return [argument for region in op.regions if len(region.blocks) for argument in region.blocks[0].arguments]
