"""Whose contents matter: need flows backward from reads, definedness forward from writes."""

from __future__ import annotations

from operator import attrgetter

from inplace._analysis.liveness.overwritten import replaced_destinations
from inplace._analysis.model.program import Function, Operand, Storage, Value

_UNDEFINED = (Storage.DERIVED, Storage.EMPTY)
_is_defined = attrgetter("defined")


def mark_needs(function: Function) -> None:
    """Set `Value.needed`, `Value.defined` and `Operand.needs`."""
    for value in function.values:
        value.needed, value.defined = False, value.storage not in _UNDEFINED
    read = []
    for operand in function.operands:
        access = operand.access
        operand.needs = access.reads
        if access.reads:
            read.append(operand.value)
        if access.writes:
            for target in operand.targets:
                target.defined = True
    _spread_need(read, replaced_destinations(function))
    if all(map(_is_defined, function.values)):
        return
    _spread_definedness([value for value in function.values if value.defined])
    for value in function.values:
        if not value.defined:
            for operand in value.uses:
                operand.needs = False


def _spread_need(pending: list[Value], replaced: dict[Operand, list[Operand]]) -> None:
    """A replaced destination is needed after all once one of its bystanders is."""
    watchers: dict[Operand, list[Operand]] = {}
    for destination, bystanders in list(replaced.items()):
        if any(bystander.needs for bystander in bystanders):
            del replaced[destination]
        for bystander in bystanders:
            watchers.setdefault(bystander, []).append(destination)
    while pending:
        value = pending.pop()
        if not value.needed:
            value.needed = True
            needing = list(value.sources)
            for source in needing:
                if source.access.keeps and source not in replaced:
                    source.needs = True
                    pending.append(source.value)
                    if watchers:
                        needing += [other for other in watchers.pop(source, ()) if replaced.pop(other, None)]


def _spread_definedness(pending: list[Value]) -> None:
    while pending:
        for operand in pending.pop().uses:
            for target in operand.targets:
                if not target.defined:
                    target.defined = True
                    pending.append(target)
