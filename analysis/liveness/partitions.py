"""Sort the many windows of one base into partitions, so that events in different partitions need no comparison."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import gcd, prod
from typing import NamedTuple

from inplace._analysis.liveness.intervals import LiveInterval, Write
from inplace._analysis.model.index import changes_at
from inplace._analysis.model.location import Location

_FEW = 24  # windows; fewer are compared pair by pair
_WIDE = 16  # a window this many times the median would join many partitions into one, so it gets none


class _Span(NamedTuple):
    first: int
    last: int
    step: int


def assign_partitions(events: Sequence[Write | LiveInterval], find_horizon: Callable[[], int]) -> bool:
    """`events` are those of one may-alias class. Symbols that change from the horizon on may not be relied on."""
    enclosing = {event.location: _constant_part(event.location) for event in events}
    locations = dict.fromkeys(location for location in enclosing.values() if location.box)
    if len(locations) < _FEW:
        return False
    horizon = find_horizon()
    alike: dict[object, dict[Location, list[_Span]]] = defaultdict(dict)
    for location in locations:
        shifts, spans = (
            zip(*_spans(location, horizon), strict=True) if location.box and location.box.sizes else ((), ())
        )
        alike[location.base, shifts][location] = list(spans)
    boxes = max(alike.values(), key=len)
    volumes = {
        location: prod((s.last - s.first) // (s.step or 1) + 1 for s in spans) for location, spans in boxes.items()
    }
    limit = _WIDE * sorted(volumes.values())[len(volumes) // 2]
    groups = [[location for location in boxes if volumes[location] <= limit]]
    for dim in range(len(next(iter(boxes.values())))):
        groups = [part for group in groups for part in _split({location: boxes[location][dim] for location in group})]
    partitions = {location: partition for partition, group in enumerate(groups) for location in group}
    for event in events:
        event.partition = partitions.get(enclosing[event.location])
    return len(groups) > 1


def _constant_part(location: Location) -> Location:
    """A window that moves within another window is in the partition of that one."""
    while location.parent and location.parent.parent and location.window:
        if all(isinstance(index, int) for indices in location.window.box for index in indices):
            break
        location = location.parent
    return location


def _spans(location: Location, horizon: int) -> Iterator[tuple[object, _Span]]:
    """For each dimension, the symbolic part of the offset and the constant span beyond it."""
    assert location.box is not None
    for offset, size, stride in zip(*location.box.box, strict=True):
        if isinstance(size, int) and isinstance(stride, int) and size > 0 < stride and changes_at(offset) < horizon:
            shift, first = ((), offset) if isinstance(offset, int) else offset
            yield shift, _Span(first, first + (size - 1) * stride, 0 if size == 1 else stride)
        else:
            yield None, _Span(0, 0, 0)


def _split(spans: dict[Location, _Span]) -> Iterator[list[Location]]:
    """Groups that share no index: first by residue, for interleaved windows, then by range."""
    step = gcd(*(span.step for span in spans.values())) or 1
    order = sorted(spans, key=lambda location: (spans[location].first % step, spans[location].first))
    group: list[Location] = []
    residue = reach = 0
    for location in order:
        first, last, _ = spans[location]
        if group and (first % step != residue or first > reach):
            yield group
            group = []
        residue, reach = first % step, max(reach, last) if group else last
        group.append(location)
    if group:
        yield group
