"""Summarize a decided function, and apply a summary to a call."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from inplace._analysis.aliasing.equivalence import alias_sets, equivalence_sets
from inplace._analysis.aliasing.footprints import Footprints
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Access, Function, Link, Op, Operand, Pin, Storage, Value, extended
from inplace._analysis.model.summary import Summary, group_aliases

# What may be true of a value's buffer. Argument k has bit k + _FLAGS.
_READ_ONLY, _STATIC, _BORROWED, _SHUFFLED = 1, 2, 4, 8
_FLAGS = 4
_RELAY = Access(link=Link.ANY, pin=Pin.ALWAYS)
_MANY_ALIASES = 64  # pairs of a result and an argument, from which on they get a relay
_NONE: frozenset[Any] = frozenset()
_NOT_OWN = (Storage.BORROWED, Storage.READ_ONLY, Storage.STATE)
_UNUSED: tuple[Access, list[int]] = (Access(), [])


def summarize(function: Function, out_of_place: OutOfPlace) -> Summary:
    returned = [o for op in function.returns for o in op.operands if o.index >= 0]
    origins = _origins(function, out_of_place)
    written = escaped = freed = materialized = 0
    escaping = []
    for operand in function.operands:
        access = operand.access
        if (access.writes or access.escapes) and operand not in out_of_place:
            bits = origins.get(operand.value, 0)
            if access.writes:
                written |= bits
                freed |= bits * access.frees
                materialized |= bits * access.materializes
            if access.escapes and operand.until is None:
                escaped |= bits
                escaping.append(operand.value)
    held = tuple([(o.index, origins.get(o.value, 0)) for o in returned if o not in out_of_place])
    return _summary(
        tuple([argument.index for argument in function.arguments if argument.needed]),
        (written, escaped, freed, materialized),
        held,
        _siblings(function, out_of_place) if len(returned) > 1 else _NONE,
        _escaped(function, returned, escaping, out_of_place) if escaping else _NONE,
        _equivalents(function, returned, out_of_place) if [bits for _, bits in held if bits >> _FLAGS] else _NONE,
    )


@lru_cache(maxsize=256)
def _summary(
    reads: tuple[int, ...],
    effects: tuple[int, int, int, int],
    held: tuple[tuple[int, int], ...],
    siblings: frozenset[tuple[int, int]],
    escaped_results: frozenset[int],
    equivalents: frozenset[tuple[int, int]],
) -> Summary:
    """Many functions have the same one. `held` has each result that is in place, with the bits of its origins."""
    written, escaped, freed, materialized = effects
    arguments = cache(lambda bits: frozenset(_arguments(bits)))

    def results(flag: int) -> frozenset[int]:
        return frozenset(result for result, bits in held if bits & flag)

    return Summary(
        reads=frozenset(reads),
        writes=frozenset(_arguments(written)),
        escapes=frozenset(_arguments(escaped)),
        aliases=group_aliases((result, arguments(bits)) for result, bits in held),
        siblings=siblings,
        read_only=results(_READ_ONLY) | escaped_results,
        frees=frozenset(_arguments(freed)),
        materializes=frozenset(_arguments(materialized)),
        static=results(_STATIC),
        borrowed=results(_BORROWED),
        shuffled=results(_SHUFFLED),
        equivalents=equivalents,
    )


def apply(summary: Summary, call: Op) -> list[Operand]:
    """Give the call's operands their accesses and targets. Returns its relays.

    Where many results may each lie in any of many arguments, only the first is a target of those. A hidden operand,
    the *relay*, then says that the others may lie wherever the first does.
    """
    results = {result.index: result for result in call.results}
    arguments, leaders, relayed = _digest(summary)
    for index, result in results.items():
        result.sources = ()
        if len(results) > 1:  # it may have a relay from an earlier summary
            result.uses = [use for use in result.uses if use.op is not call]
        result.sibling = results[leaders[index]] if index in leaders else None
        result.storage = Storage.READ_ONLY if index in summary.read_only else Storage.FRESH
        result.may_be_freed = index not in summary.static
    relays = [
        Operand(call, -1, results[hub], _RELAY, None, tuple(map(results.__getitem__, rest))) for hub, *rest in relayed
    ]
    for relay in relays:
        relay.value.uses = extended(relay.value.uses, relay)
        for target in relay.targets:
            target.sources = extended(target.sources, relay)
    for operand in call.operands:
        if operand.index >= 0:
            operand.access, targets = arguments.get(operand.index, _UNUSED)
        else:
            targets = [operand.edge] if operand.access.keeps and operand.edge in summary.borrowed else []
        operand.targets = tuple([results[index] for index in targets])
        for target in operand.targets:
            target.sources = extended(target.sources, operand)
            if operand.access.link is Link.RESHAPE and target.storage is Storage.FRESH:
                target.storage = Storage.DERIVED
    return relays


@lru_cache(maxsize=256)
def _digest(summary: Summary) -> tuple[dict[int, tuple[Access, list[int]]], dict[int, int], list[list[int]]]:
    """Each argument's access and results; the first other that may share each result's buffer; the relays' results."""
    targets: dict[int, list[int]] = {index: [] for index in summary.reads | summary.writes | summary.escapes}
    relayed = []
    for group, sources in sorted((sorted(group), sources) for group, sources in summary.aliases):
        if len(group) > 1 and len(sources) > 1 and len(group) * len(sources) > _MANY_ALIASES:
            alike: dict[tuple[bool, ...], list[int]] = {}
            for result in group:
                kinds = summary.read_only, summary.static, summary.shuffled
                alike.setdefault(tuple(result in kind for kind in kinds), []).append(result)
            relayed += [members for members in alike.values() if len(members) > 1]
            group = [members[0] for members in alike.values()]
        for argument in sources:
            targets.setdefault(argument, []).extend(group)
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
        arguments[index] = access, sorted(results)
    groups: UnionFind[int] = UnionFind()
    for pair in sorted(summary.siblings):
        groups.unite(*sorted(map(groups.find, pair)))
    leaders = {index: groups.find(index) for pair in summary.siblings for index in pair if groups.find(index) != index}
    return arguments, leaders, relayed


def _arguments(bits: int) -> list[int]:
    found, bits = [], bits >> _FLAGS
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found


def _origins(function: Function, out_of_place: OutOfPlace) -> dict[Value, int]:
    """For each value, the arguments that reach it through in-place operands, and the flags that it has gathered."""
    origins = {argument: 1 << _FLAGS + argument.index for argument in function.arguments}
    for value in [value for value in function.values if value.storage in _NOT_OWN]:
        if value.storage is Storage.BORROWED:
            origins[value] = _READ_ONLY | _BORROWED
        elif value not in origins:
            origins[value] = _READ_ONLY if value.may_be_freed else _READ_ONLY | _STATIC
    behind: list[Operand] = []  # those that the sweep has passed when their values learn more
    same, origin_of = Link.SAME, origins.get
    for is_late, operands in enumerate((function.operands, _popped(behind))):
        for operand in operands:
            access = operand.access
            bits = origin_of(operand.value, 0) | access.protects * _READ_ONLY if operand.targets else 0
            if bits and operand not in out_of_place:
                if access.link is not same and operand.shuffles:
                    bits |= _SHUFFLED
                for target in operand.targets:
                    if bits & ~(known := origin_of(target, 0)):
                        origins[target] = known | bits
                        if is_late or target.time < operand.op.time:
                            behind += target.uses
    return origins


def _popped(stack: list[Operand]) -> Iterator[Operand]:
    while stack:
        yield stack.pop()


def _siblings(function: Function, out_of_place: OutOfPlace) -> frozenset[tuple[int, int]]:
    if all(len({operand.value.alias_class for operand in op.operands}) == len(op.operands) for op in function.returns):
        return frozenset()
    sets, footprints = alias_sets(function, out_of_place), Footprints(function.operands)
    pairs: set[tuple[int, int]] = set()
    for op in function.returns:
        groups: dict[Value, list[Operand]] = {}
        for operand in op.operands:
            if operand not in out_of_place and operand.index >= 0:
                groups.setdefault(sets.find(operand.value), []).append(operand)
        for group in groups.values():
            links = footprints.links([operand.value.location for operand in group])
            pairs.update((group[earlier].index, group[later].index) for earlier, later in links)
    return frozenset(pairs)


def _escaped(
    function: Function, returned: list[Operand], escaping: list[Value], out_of_place: OutOfPlace
) -> frozenset[int]:
    """Results that code outside the model may go on reading."""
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
    return frozenset([(result, argument) for result, argument in found.items() if argument is not None])
