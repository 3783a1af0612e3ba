"""The symbols that ops define and name. A nested reference counts as its last name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

from inplace._mlir import ir
from inplace._mlir.properties import is_registered, property_names

Name: TypeAlias = "tuple[ir.Operation, str]"  # a module, and a name in it


def name_of(symbol: ir.Operation) -> Name:
    return symbol.parent, symbol_name(symbol)


def symbol_name(op: ir.Operation) -> str:
    return str(op.attributes["sym_name"].value_bytes, errors="replace")


def claim_name(wish: str, taken: set[str]) -> str:
    """A name that was not taken, and now is."""
    while wish in taken:
        wish += "_"
    taken.add(wish)
    return wish


def is_private(op: ir.Operation) -> bool:
    return "sym_visibility" in op.attributes and op.attributes["sym_visibility"].value == "private"


def index_symbols(ops: Iterable[ir.Operation]) -> defaultdict[str, list[ir.Operation]]:
    """Those of the ops that define a symbol, by its name. Nested modules may repeat a name."""
    symbols = defaultdict(list)
    for op in ops:
        if "sym_name" in op.attributes:
            symbols[symbol_name(op)].append(op)
    return symbols


def leaf_name(reference: ir.Attribute) -> str:
    return str(ir.SymbolRefAttr(reference).value[-1])


def symbols_named(op: ir.Operation) -> list[str]:
    return list(map(leaf_name, symbol_references(op)))


def symbol_references(op: ir.Operation) -> list[ir.SymbolRefAttr]:
    """Those among the op's attributes, also inside arrays and dictionaries."""
    found, attributes, pending = [], op.attributes, []
    for name in [*attributes.keys(), *(() if is_registered(op) else property_names(op))]:
        with suppress(TypeError):  # the bindings cannot hand out dense complex numbers, which name no symbol
            pending.append(attributes[name])
    for attribute in pending:
        if isinstance(attribute, ir.SymbolRefAttr | ir.FlatSymbolRefAttr):
            found.append(ir.SymbolRefAttr(attribute))
        elif isinstance(attribute, ir.ArrayAttr):
            pending += attribute
        elif isinstance(attribute, ir.DictAttr):
            pending += (attribute[index].attr for index in range(len(attribute)))
    return found
