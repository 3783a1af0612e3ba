"""IR that the user holds in memory. We work with the bindings that made it, and never copy its weights."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from inplace._errors import InplaceError
from inplace._mlir import bindings_of, ir
from inplace._mlir.printing import parsable
from inplace._mlir.symbols import symbol_references
from inplace._mlir.twins import Twins
from inplace._mlir.walk import children, nested_ops

LIVE = "<module>"  # what messages call it
_MODULE = "builtin.module"
_LISTED_ELEMENTS = 16  # of a constant, in text that is printed only to be shown


class Live:
    """A module, or any op in one. An op is taken with the function around it and the symbols that this needs."""

    def __init__(self, given: ir.Module | ir.Operation | ir.OpView) -> None:
        self.given, self.op = given, given.operation
        with bindings_of(self.op):
            self.top, self.table = _outermost(self.op)
            self.parts = [self.top] if self.table is None else _with_its_symbols(self.top, self.table)

    @property
    def is_module(self) -> bool:
        return bool(self.top.name == _MODULE)

    def load(self, may_change: bool) -> ir.Module:
        """The user's own module if that will do, and else a copy."""
        with bindings_of(self.op):
            if not (self.is_module or self.table) and _uses_outer_values(self.top):
                raise InplaceError.at(
                    self.top, "this op is in no module, but uses values from outside; insert it first"
                )
            for part in self.parts:
                verify(part)
            if self.op.name == _MODULE and not _is_nested(self.op) and not may_change:
                return self.given
            return self.copy()

    def copy(self) -> ir.Module:
        if self.is_module:
            return copy_of(self.top)
        with bindings_of(self.op):
            copy = _empty_like(self.table or self.top, has_attributes=self.table is not None)
            for part in self.parts:
                copy.body.append(part.clone(ip=False))
        return copy


def _outermost(op: ir.Operation) -> tuple[ir.Operation, ir.Operation | None]:
    """The op around this one that uses no value from outside, and the module whose symbols it may name."""
    while op.name != _MODULE and _is_nested(op):
        if op.parent.name == _MODULE and "sym_name" in op.attributes and not len(op.operands):
            return op, op.parent
        op = op.parent
    return op, None


def _is_nested(op: ir.Operation) -> bool:
    return bool(op.attached) and op.parent is not None


def _uses_outer_values(root: ir.Operation) -> bool:
    ops = nested_ops(root)
    defined = {result for op in ops for result in op.results}
    defined |= {argument for op in ops for region in op.regions for block in region for argument in block.arguments}
    return any(operand not in defined for op in ops for operand in op.operands)


def _with_its_symbols(top: ir.Operation, module: ir.Operation) -> list[ir.Operation]:
    """The op, and then all that it names, directly or not."""
    table, parts, seen = ir.SymbolTable(module), [top], {top.attributes["sym_name"].value}
    for part in parts:
        for name in (reference.value[0] for op in nested_ops(part) for reference in symbol_references(op)):
            if name not in seen and name in table:
                seen.add(name)
                parts.append(table[name].operation)
    return parts


def verify(op: ir.Operation, preamble: str = "") -> None:
    try:
        op.verify()
    except ir.MLIRError as error:
        first = error.error_diagnostics[0]
        raise InplaceError.at(first.location, preamble + first.message) from None


def copy_of(module: ir.Module | ir.Operation) -> ir.Module:
    """Attributes belong to the context, so the copy shares the weights."""
    with bindings_of(module):
        copy, clone = _empty_like(module.operation), module.operation.clone(ip=False).operation
        _append(copy.operation, children(clone))
    return copy


def _empty_like(module: ir.Operation, has_attributes: bool = True) -> ir.Module:
    with module.context:
        empty = ir.Module.create(module.location)
    for name, attribute in module.attributes.items() if has_attributes else ():
        empty.operation.attributes[name] = attribute
    return empty


def _append(module: ir.Operation, ops: Iterable[ir.Operation]) -> None:
    body = module.regions[0].blocks[0]
    for op in ops:
        body.append(op)


@contextmanager
def restored_on_failure(module: ir.Operation) -> Iterator[ir.Module]:
    """Gives a copy of the module as it is now."""
    backup = copy_of(module)
    try:
        yield backup
    except BaseException:
        restore(module, backup)
        raise


def restore(module: ir.Operation, backup: ir.Module) -> None:
    """Move the backup's ops into the module, in place of its own."""
    with bindings_of(module):
        spoiled = _empty_like(module)  # erases its ops all at once, whatever uses they have
        _append(spoiled.operation, children(module))
        _append(module, children(backup.operation))


class Printed:
    """Live IR as the user sees it printed, but for its weights. Only the text has the names of the values."""

    def __init__(self, live: Live, name: str) -> None:
        self.name, self._live = name, live
        limits = {"large_elements_limit": _LISTED_ELEMENTS, "large_resource_limit": 0}
        self._texts = [part.get_asm(binary=True, assume_verified=True, **limits) for part in live.parts]
        self.text: bytes = b"\n".join(self._texts)

    def named(self, message: str) -> str:
        return message.replace("-:", f"{self.name}:", message.startswith("-:"))

    def position(self, line: int, column: int) -> tuple[int, int]:
        """Where a location of a parsed module is in the text."""
        return line - (self._live.table is not None), column

    def outline(self, options: object) -> ir.Module:
        """A module with the same ops, whose locations are their positions in the text."""
        return self._outline

    def parse(self, options: object) -> ir.Module:
        """The same with the weights, and a new one each time."""
        return copy_of(self._located)

    @cached_property
    def _outline(self) -> ir.Module:
        parts, op = self._live.parts, self._live.op
        text = b"\n".join(map(parsable, parts, self._texts))
        if self._live.table is not None:  # some ops ask for its attributes. The text starts on line 2: see `position`
            text = b"%s\n%s}" % (_header(self._live.table), text)
        with bindings_of(op):
            try:
                return ir.Module.parse(text, op.context)
            except ir.MLIRError as error:
                cause = f"its bindings cannot parse what they print ({error.error_diagnostics[0].message})"
                raise InplaceError(f"{self.name}: error: the tensors have no names, since {cause}") from None

    @cached_property
    def _located(self) -> ir.Module:
        located = self._live.copy()
        Twins([located.operation], self._outline).take_locations()
        return located


def _header(module: ir.Operation) -> bytes:
    with bindings_of(module):
        given = {name: attribute for name, attribute in module.attributes.items() if "." in name}
        return f"module attributes {ir.DictAttr.get(given, module.context)} {{".encode()
