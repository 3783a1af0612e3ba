"""Summarize a decided function, and apply a summary to a call."""

from __future__ import annotations

from functools import lru_cache

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.aliasing.locations import overlap
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Access, Function, Link, Op, Operand, Pin, Storage, Value
from inplace._analysis.model.summary import Summary

# What may be true of a value's buffer. Argument k has bit k + _FLAGS.
_READ_ONLY, _STATIC, _BORROWED, _SHUFFLED = 1, 2, 4, 8
_FLAGS = 4
_UNUSED: tuple[Access, list[int]] = (Access(), [])
_MAX_PAIRS = 8  # results of one alias set that are told apart by location


def summarize(function: Function, out_of_place: OutOfPlace) -> Summary:
    returned = [operand for op in function.returns for operand in op.operands if operand.index >= 0]
    origins = _origins(function, out_of_place)
    written = escaped = freed = materialized = 0
    for operand in function.operands:
        if operand not in out_of_place and (bits := origins.get(operand.value)):
            access = operand.access
            if access.writes:
                written |= bits
                freed |= bits * access.frees
                materialized |= bits * access.materializes
            if access.escapes and operand.until is None:
                escaped |= bits
    held = [(operand.index, origins.get(operand.value, 0)) for operand in returned if operand not in out_of_place]

    def results(flag: int) -> frozenset[int]:
        return frozenset(result for result, bits in held if bits & flag)

    return Summary(
        reads=frozenset(argument.index for argument in function.arguments if argument.needed),
        writes=frozenset(_arguments(written)),
        escapes=frozenset(_arguments(escaped)),
        aliases=frozenset((result, argument) for result, bits in held for argument in _arguments(bits)),
        siblings=_siblings(function, out_of_place),
        read_only=results(_READ_ONLY) | _escaped(function, returned, out_of_place),
        frees=frozenset(_arguments(freed)),
        materializes=frozenset(_arguments(materialized)),
        static=results(_STATIC),
        borrowed=results(_BORROWED),
        shuffled=results(_SHUFFLED),
        equivalents=_equivalents(function, returned, out_of_place)
        if any(bits >> _FLAGS for _, bits in held)
        else frozenset(),
    )


def apply(summary: Summary, call: Op) -> None:
    """Give the call's operands their accesses and targets."""
    results = {result.index: result for result in call.results}
    arguments, leaders = _digest(summary)
    for index, result in results.items():
        result.sources = []
        result.sibling = results[leaders[index]] if index in leaders else None
        result.storage = Storage.READ_ONLY if index in summary.read_only else Storage.FRESH
        result.may_be_freed = index not in summary.static
    for operand in call.operands:
        if operand.index >= 0:
            operand.access, targets = arguments.get(operand.index, _UNUSED)
        else:
            targets = [operand.edge] if operand.access.keeps and operand.edge in summary.borrowed else []
        operand.targets = tuple([results[index] for index in targets])
        for target in operand.targets:
            target.sources.append(operand)
            if operand.access.link is Link.RESHAPE and target.storage is Storage.FRESH:
                target.storage = Storage.DERIVED


@lru_cache(maxsize=256)
def _digest(summary: Summary) -> tuple[dict[int, tuple[Access, list[int]]], dict[int, int]]:
    """Each argument's access and results, and for each result the first other that may share its buffer."""
    targets: dict[int, list[int]] = {index: [] for index in summary.reads | summary.writes | summary.escapes}
    for result, argument in sorted(summary.aliases):
        targets.setdefault(argument, []).append(result)
    arguments = {}
    for index, results in targets.items():
        link = Link.RESHAPE if all((result, index) in summary.equivalents for result in results) else Link.ANY
        access = Access(
            reads=index in summary.reads,
            writes=index in summary.writes,
            link=link,
            pin=Pin.FIRST if index in summary.frees else Pin.FREE,
            escapes=index in summary.escapes,
            keeps_order=summary.shuffled.isdisjoint(results),
            frees=index in summary.frees,
            materializes=index in summary.materializes,
        )
        arguments[index] = access, results
    groups: UnionFind[int] = UnionFind()
    for pair in sorted(summary.siblings):
        groups.unite(*sorted(map(groups.find, pair)))
    return arguments, {
        index: groups.find(index) for pair in summary.siblings for index in pair if groups.find(index) != index
    }


def _arguments(bits: int) -> list[int]:
    found, bits = [], bits >> _FLAGS
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found


def _origins(function: Function, out_of_place: OutOfPlace) -> dict[Value, int]:
    """For each value, the arguments that reach it through in-place operands, and the flags that it has gathered."""
    origins = {argument: 1 << _FLAGS + argument.index for argument in function.arguments}
    for value in function.values:
        if value.storage is Storage.BORROWED:
            origins[value] = _READ_ONLY | _BORROWED
        elif value.storage in (Storage.READ_ONLY, Storage.STATE) and value not in origins:
            origins[value] = _READ_ONLY if value.may_be_freed else _READ_ONLY | _STATIC
    behind: list[Operand] = []

    def pass_on(operand: Operand, is_first_sweep: bool) -> None:
        bits = origins.get(operand.value, 0) | operand.access.protects * _READ_ONLY
        if bits and operand not in out_of_place:
            bits |= operand.shuffles * _SHUFFLED
            for target in operand.targets:
                if bits & ~origins.get(target, 0):
                    origins[target] = origins.get(target, 0) | bits
                    if target.time < operand.op.time or not is_first_sweep:
                        behind.extend(target.uses)

    for operand in function.operands:
        if operand.targets:
            pass_on(operand, is_first_sweep=True)
    while behind:
        pass_on(behind.pop(), is_first_sweep=False)
    return origins


def _siblings(function: Function, out_of_place: OutOfPlace) -> frozenset[tuple[int, int]]:
    if all(len(op.operands) < 2 for op in function.returns):
        return frozenset()
    sets, pairs = alias_sets(function, out_of_place), set()
    for op in function.returns:
        groups: dict[Value, list[Operand]] = {}
        for operand in op.operands:
            if operand not in out_of_place and operand.index >= 0:
                group = groups.setdefault(sets.find(operand.value), [])
                for earlier in group[: _MAX_PAIRS + 1]:
                    if len(group) > _MAX_PAIRS or overlap(earlier.value.location, operand.value.location):
                        pairs.add((earlier.index, operand.index))
                if len(group) > _MAX_PAIRS:
                    pairs.add((group[-1].index, operand.index))
                group.append(operand)
    return frozenset(pairs)


def _escapes_for_good(operand: Operand, out_of_place: OutOfPlace) -> bool:
    return operand.access.escapes and operand not in out_of_place and operand.until is None


def _escaped(function: Function, returned: list[Operand], out_of_place: OutOfPlace) -> frozenset[int]:
    """Results that code outside the model may go on reading."""
    escaping = [operand.value for operand in function.operands if _escapes_for_good(operand, out_of_place)]
    if not escaping:
        return frozenset()
    sets = alias_sets(function, out_of_place)
    leaders = set(map(sets.find, escaping))
    return frozenset(
        operand.index for operand in returned if operand not in out_of_place and sets.find(operand.value) in leaders
    )


def _equivalents(function: Function, returned: list[Operand], out_of_place: OutOfPlace) -> frozenset[tuple[int, int]]:
    sets = equivalence_sets(function, out_of_place)
    arguments = {argument: argument.index for argument in function.arguments}
    found: dict[int, int | None] = {}
    for operand in returned:
        argument = arguments.get(sets.find(operand.value)) if operand not in out_of_place else None
        found[operand.index] = argument if found.get(operand.index, argument) == argument else None
    return frozenset((result, argument) for result, argument in found.items() if argument is not None)
