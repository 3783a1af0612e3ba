"""What one attempt at a function can teach the next: operands that are better put out of place from the start."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from inplace._analysis.decide.costs import added, own_cost
from inplace._analysis.model.decisions import OutOfPlace
from inplace._analysis.model.program import Control, Link, Operand, Pin, Reason, Value
from inplace._analysis.model.reasons import Imposed

_CONTIGUOUS = Imposed("layout", "a later op cannot work on a buffer of this layout, and to copy it here costs less")
_MAX_STEPS = 32  # back from an op that needs another layout


def broken_chains(refused: Mapping[Operand, Reason], loop_carried: set[Operand]) -> dict[Operand, Reason]:
    """The first refused operand on each way from a loop's argument to its back edge, if a later one is refused too.

    The later one was taken to lie in the argument's buffer, and does not.
    """
    on_way, pending = set(loop_carried), [(jump, jump.targets[0].time) for jump in loop_carried]
    while pending:
        operand, start = pending.pop()
        for source in operand.value.sources:
            if source not in on_way and source.op.time > start:
                on_way.add(source)
                pending.append((source, start))
    first: dict[Value, Operand] = {}  # for each value, a refused operand that it comes from
    found: dict[Operand, Reason] = {}
    for operand in sorted(on_way, key=lambda operand: (operand.op.time, operand.index)):
        earlier = first.get(operand.value)
        if earlier and operand in refused:
            found[earlier] = refused[earlier]
        if cause := earlier or (operand if operand in refused and operand not in loop_carried else None):
            first.update(dict.fromkeys(operand.targets, cause))
    return found


def earlier_copies(violations: Mapping[Operand, Imposed], refused: OutOfPlace) -> dict[Operand, Reason]:
    """Where one contiguous copy can stand in for those that ops ask for.

    s = extract_slice t[...]        // one copy here, and none in the loop
    for (a = s) { collapse_shape a }
    """
    served: dict[Operand, list[Operand]] = defaultdict(list)
    for violation in violations:
        if source := _cheapest_source(violation, refused):
            served[source].append(violation)
    return {source: _CONTIGUOUS for source, ops in served.items() if own_cost(source) < added(map(own_cost, ops))}


def _cheapest_source(operand: Operand, refused: OutOfPlace) -> Operand | None:
    sources: list[Operand] = []
    for _ in range(_MAX_STEPS):
        value = operand.value.tied_argument or operand.value
        forward = [source for source in value.sources if source.op.time < value.time]
        if len(forward) != 1 or forward[0] in refused or forward[0].op.control is Control.CALL:
            break
        (operand,) = forward
        if operand.access.pin is Pin.FREE and operand.needs:
            sources.append(operand)
        if operand.access.link not in (Link.SAME, Link.RESHAPE):
            break
    return min(reversed(sources), key=own_cost, default=None)
