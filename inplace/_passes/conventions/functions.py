"""A module's functions with the ops that name them, and edits of their signatures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from inplace._mlir import ir
from inplace._mlir.rebuilding import spelled_entries
from inplace._mlir.symbols import is_private, symbol_name, symbols_named
from inplace._mlir.walk import nested_ops, terminator
from inplace._registry import Role, find_model, traits_of

Attributes: TypeAlias = dict[str, Any]
_Key: TypeAlias = tuple["ir.Operation", str]  # a module, and a name in it


def functions_in(root: ir.Operation) -> list[ir.Operation]:
    """Those whose signatures can be bufferized. Their bodies are not looked at."""
    ops = nested_ops(root, skips=lambda op: traits_of(op.name).role is Role.FUNCTION)
    return [op for op in ops if traits_of(op.name).role is Role.FUNCTION and find_model(op.name)]


def returns_of(function: ir.Operation) -> list[ir.Operation]:
    ends = map(terminator, function.regions[0].blocks)
    return [end for end in ends if traits_of(end.name).role is Role.RETURN]


def has_body(function: ir.Operation) -> bool:
    return len(function.regions[0].blocks) > 0


class References:
    def __init__(self, root: ir.Operation) -> None:
        self._calls: dict[_Key, list[ir.Operation]] = defaultdict(list)
        self._values: dict[_Key, list[ir.Operation]] = defaultdict(list)
        self._others: set[str] = set()
        self.names: set[str] = set()
        for op in nested_ops(root):
            role = traits_of(op.name).role
            if role is Role.CALL and "callee" in op.attributes:
                self._calls[_table(op), op.attributes["callee"].value].append(op)
            elif role is Role.MENTION and _is_function_value(op):
                self._values[_table(op), op.attributes["value"].value].append(op)
            elif role is Role.OPAQUE:
                self._others.update(symbols_named(op))
            if role is not Role.MENTION and "sym_name" in op.attributes:
                self.names.add(symbol_name(op))

    def calls(self, function: ir.Operation) -> list[ir.Operation]:
        """As they were when the module was looked at. Whoever redirects a call takes it out of this list."""
        return self._calls[_table(function), symbol_name(function)]

    def values(self, function: ir.Operation) -> list[ir.Operation]:
        """The ops that take its address."""
        return self._values[_table(function), symbol_name(function)]

    def is_named_by_unknown_op(self, function: ir.Operation) -> bool:
        return symbol_name(function) in self._others

    def is_visible(self, function: ir.Operation) -> bool:
        """May code that we cannot change call it by name?"""
        return not (is_private(function) and has_body(function)) or self.is_named_by_unknown_op(function)


def _is_function_value(op: ir.Operation) -> bool:
    return len(op.results) == 1 and isinstance(op.result.type, ir.FunctionType) and "value" in op.attributes


def _table(op: ir.Operation) -> ir.Operation:
    while op.parent is not None and traits_of(op.name).role is not Role.MODULE:
        op = op.parent
    return op


def set_entries(op: ir.Operation, name: str, given: Sequence[Attributes]) -> None:
    if any(given) or name in op.attributes:  # an unregistered op cannot lose a property
        op.attributes[name] = spelled_entries(given)


def set_signature(function: ir.Operation, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> None:
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, results))
