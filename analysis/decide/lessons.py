"""What one attempt at a function can teach the next: operands that are better put out of place from the start."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from inplace._analysis.decide.costs import added, own_cost
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Control, Link, Operand, Pin, Reason, Value, viewed_root
from inplace._analysis.model.reasons import Conflict, Imposed, ReadOnly

_CONTIGUOUS = Imposed("layout", "a later op cannot work on a buffer of this layout, and to copy it here costs less")
_MAX_STEPS = 32  # back from an operand that is out of place


def broken_chains(refused: Mapping[Operand, Reason], loop_carried: set[Operand]) -> dict[Operand, Reason]:
    """The first refused operand on each way from a loop's init to its back edge, if a later one is refused too.

    The later one was taken to lie in the init's buffer, and does not.
    """
    if not any(operand.op.block.loops for operand in refused):
        return {}
    first: dict[Value, Operand] = {}  # for each value, a refused operand that it comes from
    for argument in (jump.targets[0] for jump in loop_carried):
        first.update((argument, init) for init in argument.sources if init in refused and init.op.time < argument.time)
    found: dict[Operand, Reason] = {}
    for operand in sorted(_on_ways(loop_carried), key=lambda operand: (operand.op.time, operand.index)):
        earlier = first.get(operand.value)
        if earlier and operand in refused:
            found[earlier] = refused[earlier]
        if cause := earlier or (operand if operand in refused and operand not in loop_carried else None):
            first.update(dict.fromkeys(operand.targets, cause))
    return found


def _on_ways(back_edges: Iterable[Operand]) -> set[Operand]:
    """The operands that lead to each from its loop's start. Outer loops go first, since their ways are longer."""
    found: set[Operand] = set()
    for jump in sorted(back_edges, key=lambda jump: jump.targets[0].time):
        pending = [jump]
        while pending:
            if (operand := pending.pop()) not in found:
                found.add(operand)
                pending += (source for source in operand.value.sources if source.op.time > jump.targets[0].time)
    return found


def moved_writes(refused: Mapping[Operand, Reason], settled: Container[Operand]) -> dict[Operand, Reason]:
    """The refused operands that take a write to a new buffer, though it is blamed for refusing a jump.

    r = forall (o = t) { ... }      // t is a constant, so the writes go to a new buffer
    br ^next(r) ... br ^next(t)     // and cannot hurt t, though the merge puts them in one alias set
    """
    found: dict[Operand, Reason] = {}
    for jump, reason in refused.items():
        if jump.op.control is Control.JUMP and isinstance(reason, Conflict):
            *_, last = reason.write, *_sources(reason.write, refused, through_views=True)
            for source in _forward_sources(last.value):
                if source in refused and source is not jump and source not in settled:
                    found[source] = refused[source]
    return found


def earlier_copies(violations: Mapping[Operand, Imposed], refused: Mapping[Operand, Reason]) -> dict[Operand, Reason]:
    """Where one copy can stand in for later ones that cost more.

        s = extract_slice t[...]        // one copy here, and none in the loop
        for (a = s) { collapse_shape a }

    No order finds that for a layout. Nor does it for a write in a loop, if a later merge has put the loop's result in
    one alias set with its init.
    """
    served: dict[Operand, dict[Operand, Reason]] = defaultdict(dict)
    for violation in violations:
        if source := _cheapest(_sources(violation, refused, through_views=False)):
            served[source][violation] = _CONTIGUOUS
    for operand, reason in refused.items():
        if operand.op.block.loops and isinstance(reason, Conflict | ReadOnly):
            spared = reason.read.value if isinstance(reason, Conflict) else reason.value
            sources = _sources(operand, refused, through_views=True)
            if source := _cheapest(source for source in sources if _separates(source, spared)):
                served[source][operand] = reason
    return {
        source: next(iter(later.values()))
        for source, later in served.items()
        if own_cost(source) < added(map(own_cost, later))
    }


def _separates(source: Operand, value: Value) -> bool:
    """Does the value keep the old buffer, if the source gets a new one?"""
    return viewed_root(value).time <= source.op.time


def _cheapest(sources: Iterable[Operand]) -> Operand | None:
    return min(reversed([source for source in sources if source.access.pin is Pin.FREE]), key=own_cost, default=None)


def _sources(operand: Operand, refused: OutOfPlace, through_views: bool) -> Iterator[Operand]:
    """The operands through which alone this one gets its buffer, the nearest first."""
    for _ in range(_MAX_STEPS):
        forward = _forward_sources(operand.value)
        if len(forward) != 1 or forward[0] in refused or forward[0].op.control is Control.CALL:
            return
        (operand,) = forward
        yield operand
        if not through_views and operand.access.link not in (Link.SAME, Link.RESHAPE):
            return


def _forward_sources(value: Value) -> list[Operand]:
    """Without the back edges. A loop's result comes from its init."""
    value = value.tied_argument or value
    return [source for source in value.sources if source.op.time < value.time]
