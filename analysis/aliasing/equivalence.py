"""Which values are the same buffer, and which may share one, once the decisions are made."""

from __future__ import annotations

from inplace._analysis.aliasing.locations import meetings
from inplace._analysis.graph.unionfind import UnionFind
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Function, Link, Operand, Storage, Value

_WHOLE = (Link.SAME, Link.RESHAPE)


def alias_sets(function: Function, out_of_place: OutOfPlace) -> UnionFind[Value]:
    """Values in different sets never share memory."""
    sets: UnionFind[Value] = UnionFind()
    for operand in function.operands:
        if operand not in out_of_place:
            for target in operand.targets:
                sets.unite(operand.value, target)
    for value in function.values:
        if value.sibling:
            sets.unite(value.sibling, value)
    return sets


def equivalence_sets(function: Function, out_of_place: OutOfPlace) -> UnionFind[Value]:
    """The values of a set are always the whole of one buffer. The earliest is the leader."""
    sets: UnionFind[Value] = UnionFind()
    waiting: list[tuple[int, Value]] = []  # the arguments of unfinished loops
    derived = Storage.DERIVED
    for value in function.values:
        while waiting and waiting[-1][0] < value.time:
            _join_sources(waiting.pop()[1], sets, out_of_place)
        sources = value.sources
        if not sources or value.storage is not derived:
            continue
        if len(sources) == 1 and value.tied_argument is None:
            if sources[0].access.link in _WHOLE and sources[0] not in out_of_place:
                sets.attach(sets.find(sources[0].value), value)
        elif value.op is None and [source for source in sources if source.op.time > value.time]:
            waiting.append((value.block.loops[-1].end, value))
        else:
            _join_sources(value, sets, out_of_place)
    while waiting:
        _join_sources(waiting.pop()[1], sets, out_of_place)
    return sets


def _join_sources(value: Value, sets: UnionFind[Value], out_of_place: OutOfPlace) -> None:
    leader = own = sets.find(value)
    for source in value.sources:
        if source in out_of_place or source.access.link not in _WHOLE:
            return
        if (found := sets.find(source.value)) is not own and found is not leader:
            if leader is not own:
                return
            leader = found
    # What a loop's body defines is another buffer on each trip, so it cannot lead the loop's argument.
    if leader is not own and leader.time < value.time:
        sets.attach(leader, own)


def is_self_copy(destination: Operand, sets: UnionFind[Value], out_of_place: OutOfPlace) -> bool:
    """Is the source of this copy already the very elements that it would be copied to?"""
    source = destination.copy_source
    if source is None or source in out_of_place or destination in out_of_place:
        return False
    leader, whole = sets.find(source.value), sets.find(destination.value)
    if destination.window is None:
        return leader is whole
    if len(leader.sources) != 1:
        return False
    view = leader.sources[0]
    return (
        view not in out_of_place
        and view.access.link is Link.WINDOW
        and view.window is not None
        and view.window.box == destination.window.box
        and sets.find(view.value) is whole
        and _have_one_shape(view.value, destination.value)
    )


def _have_one_shape(a: Value, b: Value) -> bool:
    """For two values in one buffer: a window means the same elements in both."""
    return a.shape == b.shape or (a.shape is not None and len(a.shape) == 1) or _is_unreshaped(a, b)


def _is_unreshaped(a: Value, b: Value) -> bool:
    """Does one come from the other with no reshape between them? Their dynamic sizes may go by other names."""
    return any(meeting and meeting[2] and meeting[0] is meeting[1] for meeting in meetings(a.location, b.location))
