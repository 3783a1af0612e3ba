"""Fill in the report's records from the program model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import MOST, Function, Op, Operand, Program, Value
from inplace._analysis.model.summary import Summary
from inplace._mlir import ir
from inplace._mlir.stand_ins import spelled
from inplace._passes import costs
from inplace._registry import Role, traits_of
from inplace._report import words
from inplace._report.listing import Listing
from inplace._report.report import (
    Cost,
    Decision,
    FunctionSummary,
    OperandDecision,
    Report,
    Site,
    Tensor,
    Totals,
    Witness,
)
from inplace._version import __version__

S = TypeVar("S", bound=Site)


def report(listing: Listing) -> Report:
    program, keys = listing.run.program, listing.keys
    charges, types = listing.charges, type_names(program)

    def sets(find: Callable[[Function, OutOfPlace], UnionFind[Value]]) -> list[list[str]]:
        return [[keys[value] for value in members] for members in partition(listing, find) if len(members) > 1]

    return Report(
        format_version=1,
        inplace_version=__version__,
        source=_encodable(listing.name),
        options=listing.run.options.model_dump(mode="json", exclude_defaults=True, exclude={"test_analysis_only"}),
        totals=totals(listing, charges),
        functions=[
            _summary(f, listing.decisions.summary(f))
            for f in program.functions
            if traits_of(f.handle.name).role is Role.FUNCTION
        ],
        values=[
            _definition(Tensor, value, listing, type=types[value.type], bytes=min(value.size, MOST)) for value in keys
        ],
        decisions=decisions(listing),
        costs=[_cost(charge, listing) for charge in charges],
        alias_sets=sets(alias_sets),
        equivalence_sets=sets(equivalence_sets),
    )


def _encodable(name: str) -> str:
    return name.encode(errors="replace").decode()


def type_names(program: Program) -> dict[Any, str]:
    types = {value.type for function in program.functions for value in function.values}
    return {type_: spelled(type_.mlir) for type_ in types}


def partition(listing: Listing, find: Callable[[Function, OutOfPlace], UnionFind[Value]]) -> list[list[Value]]:
    members: dict[Value, list[Value]] = {}
    for function in listing.run.program.functions:
        sets = find(function, listing.decisions.out_of_place)
        for value in function.values:
            members.setdefault(sets.find(value), []).append(value)
    return list(members.values())


def totals(listing: Listing, charges: list[costs.Charge]) -> Totals:
    flags = [
        listing.decisions.in_place(operand)
        for function in listing.run.program.functions
        for operand in function.operands
    ]
    copy_bytes, allocated_bytes = costs.total(charges)
    return Totals(
        in_place=sum(flags),
        out_of_place=len(flags) - sum(flags),
        copies=sum(charge.copies for charge in charges),
        copy_bytes=copy_bytes,
        allocations=sum(charge.allocates for charge in charges),
        allocated_bytes=allocated_bytes,
        is_estimate=any(charge.is_estimate for charge in charges),
    )


def decisions(listing: Listing) -> list[OperandDecision]:
    return [decision(operand, listing) for function in listing.run.program.functions for operand in function.operands]


def decision(operand: Operand, listing: Listing) -> OperandDecision:
    return _use(
        OperandDecision,
        operand.op,
        operand.value,
        listing,
        operand=operand.index,
        decision=Decision.InPlace if listing.decisions.in_place(operand) else Decision.OutOfPlace,
        is_copied=listing.decisions.is_copied(operand),
        cause=words.cause(operand, listing.decisions),
        reason=words.reason(operand, listing),
        witness=_witness(operand, listing),
    )


def _witness(operand: Operand, listing: Listing) -> Witness | None:
    if (subject := words.subject(operand, listing.decisions)) is None:
        return None
    write, value, read = subject
    path = [write.value]
    for link, target in words.path(operand, write.value, value, listing.decisions):
        path.append(link.value if target is path[-1] else target)
    path = list(dict.fromkeys((*path, value)))
    return Witness(
        definition=_definition(Site, value, listing),
        write=_use(Site, write.op, write.value, listing),
        read=_use(Site, read.op, read.value, listing) if read else None,
        path=[listing.keys[member] for member in path],
    )._linked(listing.owners, *map(listing.live_value, path))


def _cost(charge: costs.Charge, listing: Listing) -> Cost:
    return _use(
        Cost,
        charge.op,
        charge.operand.value if charge.operand else charge.value,
        listing,
        copies=charge.copies,
        allocates=charge.allocates,
        cause=words.charge_cause(charge, listing.decisions),
        bytes=charge.size,
        runs=charge.runs,
        is_estimate=charge.is_estimate,
    )


def _summary(function: Function, summary: Summary) -> FunctionSummary:
    return FunctionSummary(
        name=function.name,
        reads=sorted(summary.reads),
        writes=sorted(summary.writes),
        aliases=summary.alias_pairs(),
        equivalents=sorted(summary.equivalents),
        aliasing_results=sorted(summary.siblings),
        read_only_results=sorted(summary.read_only),
    )


def _definition(kind: type[S], value: Value, listing: Listing, **fields: Any) -> S:
    if value.op:
        return _use(kind, value.op, value, listing, **fields)
    holder = (value.block.region.op or listing.function_of(value)).handle
    return _site(kind, value, holder, listing.definition(value).start, listing, origin=listing.origin(value), **fields)


def _use(kind: type[S], op: Op, value: Value, listing: Listing, **fields: Any) -> S:
    return _site(kind, value, op.handle, listing.offset(op), listing, origin=listing.origin(op), **fields)


def _site(kind: type[S], tensor: Value, op: ir.Operation, offset: int, listing: Listing, **fields: Any) -> S:
    line, column = listing.position(offset)
    key = listing.keys.get(tensor) or f"@{listing.function_of(tensor).name}/{listing.name_of(tensor)}"  # of a memref
    site = kind(value=key, op=op.name, line=line, column=column, **fields)
    return site._linked(listing.owners, listing.live_op(op), listing.live_value(tensor))
