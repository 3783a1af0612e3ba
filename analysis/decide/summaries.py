"""What a function does to its arguments and gives as results, as its callers must know it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.aliasing.locations import overlap
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.program import Access, Function, Link, Op, Operand, Storage, Value

_FOREIGN = 1  # the bit of a buffer that the caller may not write; argument k has bit k + 1
_UNUSED: tuple[Access, list[int]] = (Access(), [])
_MAX_PAIRS = 8  # results of one alias set that are told apart by place


class Summary(NamedTuple):
    """Arguments and results go by their position in the signature. The default does nothing."""

    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    escapes: frozenset[int] = frozenset()
    aliases: frozenset[tuple[int, int]] = frozenset()  # (result, an argument that it may lie in)
    siblings: frozenset[tuple[int, int]] = frozenset()  # two results that may share a buffer
    read_only: frozenset[int] = frozenset()  # results
    equivalents: frozenset[tuple[int, int]] = frozenset()  # (result, the argument that it always is)

    def join(self, other: Summary) -> Summary:
        """A summary that allows what either does."""
        return Summary(
            self.reads | other.reads,
            self.writes | other.writes,
            self.escapes | other.escapes,
            self.aliases | other.aliases,
            self.siblings | other.siblings,
            self.read_only | other.read_only,
        )


def summarize(function: Function) -> Summary:
    returned = [operand for op in function.returns for operand in op.operands if operand.index >= 0]
    origins = _origins(function)
    written = escaped = 0
    for operand in function.operands:
        if operand.in_place:
            if operand.access.writes:
                written |= origins.get(operand.value, 0)
            if operand.access.escapes:
                escaped |= origins.get(operand.value, 0)
    held = [(operand.index, origins.get(operand.value, 0)) for operand in returned if operand.in_place]
    return Summary(
        reads=frozenset(argument.index for argument in function.arguments if argument.needed),
        writes=frozenset(_arguments(written)),
        escapes=frozenset(_arguments(escaped)),
        aliases=frozenset((result, argument) for result, bits in held for argument in _arguments(bits)),
        siblings=_siblings(function),
        read_only=frozenset(result for result, bits in held if bits & _FOREIGN) | _escaped(function, returned),
        equivalents=_equivalents(function, returned) if any(bits > _FOREIGN for _, bits in held) else frozenset(),
    )


def apply(summary: Summary, call: Op) -> None:
    """Give the call's operands their accesses and targets."""
    results = {result.index: result for result in call.results}
    arguments, leaders = _digest(summary)
    for index, result in results.items():
        result.sources = []
        result.sibling = results[leaders[index]] if index in leaders else None
        result.storage = Storage.READ_ONLY if index in summary.read_only else Storage.FRESH
    for operand in call.operands:
        if operand.index >= 0:
            operand.access, targets = arguments.get(operand.index, _UNUSED)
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
        access = Access(index in summary.reads, index in summary.writes, link=link, escapes=index in summary.escapes)
        arguments[index] = access, results
    groups: UnionFind[int] = UnionFind()
    for pair in sorted(summary.siblings):
        groups.unite(*sorted(map(groups.find, pair)))
    return arguments, {
        index: groups.find(index) for pair in summary.siblings for index in pair if groups.find(index) != index
    }


def _arguments(bits: int) -> list[int]:
    found, bits = [], bits >> 1
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found


def _origins(function: Function) -> dict[Value, int]:
    """For each value, the arguments and foreign buffers that reach it through in-place operands."""
    origins = {argument: 2 << argument.index for argument in function.arguments}
    foreign = (Storage.READ_ONLY, Storage.BORROWED, Storage.STATE)
    for value in function.values:
        if value.storage in foreign and value not in origins:
            origins[value] = _FOREIGN
    behind: list[Value] = []
    for operand in function.operands if origins else ():
        if operand.in_place and (bits := origins.get(operand.value)):
            for target in operand.targets:
                origins[target] = origins.get(target, 0) | bits
                if target.time < operand.op.time:
                    behind.append(target)
    while behind:
        value = behind.pop()
        for operand in value.uses:
            for target in operand.targets if operand.in_place else ():
                if origins[value] & ~origins.get(target, 0):
                    origins[target] = origins.get(target, 0) | origins[value]
                    behind.append(target)
    return origins


def _siblings(function: Function) -> frozenset[tuple[int, int]]:
    if all(len(op.operands) < 2 for op in function.returns):
        return frozenset()
    sets, pairs = alias_sets(function), set()
    for op in function.returns:
        groups: dict[Value, list[Operand]] = {}
        for operand in op.operands:
            if operand.in_place and operand.index >= 0:
                group = groups.setdefault(sets.find(operand.value), [])
                for earlier in group[: _MAX_PAIRS + 1]:
                    if len(group) > _MAX_PAIRS or overlap(earlier.value.place, operand.value.place):
                        pairs.add((earlier.index, operand.index))
                if len(group) > _MAX_PAIRS:
                    pairs.add((group[-1].index, operand.index))
                group.append(operand)
    return frozenset(pairs)


def _escaped(function: Function, returned: list[Operand]) -> frozenset[int]:
    """Results that code outside the model may go on reading."""
    escaping = [operand.value for operand in function.operands if operand.access.escapes and operand.in_place]
    if not escaping:
        return frozenset()
    sets = alias_sets(function)
    leaders = set(map(sets.find, escaping))
    return frozenset(operand.index for operand in returned if operand.in_place and sets.find(operand.value) in leaders)


def _equivalents(function: Function, returned: list[Operand]) -> frozenset[tuple[int, int]]:
    sets = equivalence_sets(function)
    arguments = {argument: argument.index for argument in function.arguments}
    found: dict[int, int | None] = {}
    for operand in returned:
        argument = arguments.get(sets.find(operand.value)) if operand.in_place else None
        found[operand.index] = argument if found.get(operand.index, argument) == argument else None
    return frozenset((result, argument) for result, argument in found.items() if argument is not None)
