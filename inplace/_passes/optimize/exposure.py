"""The tensors whose buffers matter as well as their contents, so that value semantics do not justify a rewrite."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cached_property, partial
from typing import TypeAlias

from inplace._analysis.model.program import Control, Function, Op, Operand, Storage, Value
from inplace._mlir import ir
from inplace._mlir.builder import operands_of
from inplace._mlir.types import is_memref
from inplace._mlir.walk import nested_ops
from inplace._passes.read.reader import Reader
from inplace._registry import Role, hints_of, traits_of

_FREEING = (Role.FREE, Role.RELEASE, Role.REALLOCATE)


class Outside(Enum):
    ARGUMENT = auto()  # the buffer of a tensor argument
    ANYWHERE = auto()


Home: TypeAlias = "ir.Value | str | Outside"  # a memref, a global or other memory that others can reach


class Exposure:
    def __init__(self, reader: Reader) -> None:
        self._root, self._functions, self._owners = reader.root, reader.program.functions, reader.functions
        self.callers: dict[Function, list[Op]] = defaultdict(list)
        for call in (call for function in self._functions for call in function.calls):
            if call.callee:
                self.callers[call.callee].append(call)
        self._bridges = [op for function in self._functions for op in function.ops if traits_of(op.name).is_bridge]
        named = [operand.value for op in self._bridges for operand in op.operands if self._names_buffer(operand)]
        # The tensors that may share a buffer which the program materializes into or frees. Each keeps its buffer.
        self.pinned = downstream(self.upstream(named))
        self._infers_spaces = reader.options.must_infer_memory_space

    @cached_property
    def fixed(self) -> set[Value]:
        """The tensors that no rewrite may move to another buffer, or give to another value."""
        return self.pinned | self.elsewhere

    @cached_property
    def elsewhere(self) -> set[Value]:
        """The tensors that may lie in another memory space than a tensor.empty of their type would."""
        values = (value for function in self._functions for value in function.values)
        if self._infers_spaces:
            return set(values)
        return _closure(filter(_names_space, values), partial(self._space_heirs, set()))

    def _space_heirs(self, passed: set[Op], value: Value) -> Iterator[Value]:
        """An op that has a rule for its result's layout takes the space from its first operand."""
        yield from targets_of(passed, value)
        for use in value.uses:
            if use.op.control is Control.RETURN:
                calls = self.callers.get(self._owners[use.op.block.region], ())
                yield from (result for call in calls for result in call.results if result.index == use.index)
            elif use.op.model.layout and use is use.op.operands[0]:
                yield from use.op.results

    @cached_property
    def homes(self) -> dict[Value, Home]:
        """Of the tensors that may live outside the function's own buffers."""
        homes: dict[Value, Home] = {}
        passed: dict[int, set[Op]] = defaultdict(set)  # by each home
        pending = list(self._entries())
        while pending:
            value, home = pending.pop()
            known = homes.get(value)
            if known is None or (known is not Outside.ANYWHERE and hash(known) != hash(home)):
                homes[value] = home = home if known is None else Outside.ANYWHERE
                pending += [(target, home) for target in targets_of(passed[hash(home)], value)]
        return homes

    @cached_property
    def escaping(self) -> set[Value]:
        """The tensors whose buffers the program may get as memrefs."""
        return self.upstream(operand.value for op in self._bridges for operand in op.operands if operand.access.escapes)

    def upstream(self, values: Iterable[Value]) -> set[Value]:
        """The tensors whose buffers these may get, from callers and callees too."""
        return _closure(values, self._sources)

    def is_in_memref(self, value: Value) -> bool:
        """May it lie in memory that the program reads by other means? Then a write to it may be the point."""
        return self.homes.get(value, Outside.ARGUMENT) is not Outside.ARGUMENT

    def foreign(self, donated: set[Value]) -> set[Value]:
        """The tensors that may live in writable memory which the function was not given to overwrite."""
        arguments = (value for function in self._functions for value in function.arguments)
        starts = [value for value in arguments if value.storage is Storage.FRESH and value not in donated]
        starts += [result for op in self._bridges if "writable" in op.handle.attributes for result in op.results]
        return downstream(starts)

    def _entries(self) -> Iterator[tuple[Value, Home]]:
        for function in self._functions:
            homes = set(function.homes.values())  # nobody may look at them until the function returns
            yield from ((argument, Outside.ARGUMENT) for argument in function.arguments if argument.index not in homes)
            for call in function.calls:
                if self._bridges or not (call.callee and call.callee.body.blocks):
                    yield from ((result, Outside.ANYWHERE) for result in call.results)
        for op in self._bridges:
            memrefs = [value for value in operands_of(op.handle) if is_memref(value.type)]
            if memrefs or not len(op.handle.operands):
                yield from ((result, memrefs[0] if memrefs else Outside.ANYWHERE) for result in op.results)
        yield from ((value, Outside.ANYWHERE) for value in self.escaping)

    def _names_buffer(self, operand: Operand) -> bool:
        if operand.index < 0:
            return False
        if operand.access.escapes:  # the program gets a memref, through which it could free the buffer
            return self._frees_memrefs
        return operand.access.materializes or operand.access.frees

    @cached_property
    def _frees_memrefs(self) -> bool:
        kinds = map(traits_of, {op.name for op in nested_ops(self._root)})
        return any(traits.role in _FREEING and not traits.is_bridge for traits in kinds)

    def _sources(self, value: Value) -> Iterator[Value]:
        operands, op = list(value.sources), value.op
        if op is not None and op.control is Control.CALL:
            returns = op.callee.returns if op.callee else []
            operands += (
                [o for end in returns for o in end.operands if o.index == value.index] if returns else op.operands
            )
        elif op is None and value.block is (function := self._owners[value.block.region]).body.blocks[0]:
            operands += [o for call in self.callers.get(function, ()) for o in call.operands if o.index == value.index]
        return (operand.value for operand in operands if operand.index >= 0)


def _names_space(value: Value) -> bool:
    rule = value.op and hints_of(value.op.name).has_memory_space
    return bool(value.op and rule and rule(value.op.handle))


def downstream(starts: Iterable[Value]) -> set[Value]:
    """The values that may live in the buffers of these."""
    return _closure(starts, partial(targets_of, set()))


def targets_of(passed: set[Op], value: Value) -> Iterator[Value]:
    """Until the engine has decided, a call may return any of its operands. A search need pass each call only once."""
    for use in value.uses:
        if use.op.control is not Control.CALL:
            yield from use.targets
        elif use.op not in passed:
            passed.add(use.op)
            yield from use.op.results


def _closure(starts: Iterable[Value], neighbours: Callable[[Value], Iterable[Value]]) -> set[Value]:
    """Straight-line code comes here too, and is spared the import of networkx."""
    found: set[Value] = set()
    pending = list(starts)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += neighbours(value)
    return found
