"""Whose contents matter: need flows backward from reads, definedness forward from writes."""

from __future__ import annotations

from inplace._analysis.liveness.overwritten import replaced_destinations
from inplace._analysis.model.program import Function, Operand, Storage, Value

_UNDEFINED = (Storage.DERIVED, Storage.EMPTY)


def mark_needs(function: Function) -> None:
    """Set `Value.needed`, `Value.defined` and `Operand.needs`."""
    for value in function.values:
        value.needed = False
    read = []
    for operand in function.operands:
        operand.needs = reads = operand.access.reads
        if reads:
            read.append(operand.value)
    _spread_need(read, replaced_destinations(function))
    for value in _undefined(function):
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
            needing = [*value.sources]
            for source in needing:
                if source.access.keeps and source not in replaced:
                    source.needs = True
                    pending.append(source.value)
                    if watchers:
                        needing += [other for other in watchers.pop(source, ()) if replaced.pop(other, None)]


def _undefined(function: Function) -> list[Value]:
    """Set `Value.defined`, and give the values that are not."""
    undefined = []
    for value in function.values:
        value.defined = value.storage not in _UNDEFINED
        for source in () if value.defined else value.sources:
            if source.access.writes or (source.value.time < value.time and source.value.defined):
                value.defined = True
                break
        if not value.defined:
            undefined.append(value)
    # What is left can come only from a later value, over a back edge.
    pending = [value for value in undefined if any(source.value.defined for source in value.sources)]
    while pending:
        if not (value := pending.pop()).defined:
            value.defined = True
            pending += (target for operand in value.uses for target in operand.targets)
    return [value for value in undefined if not value.defined]
