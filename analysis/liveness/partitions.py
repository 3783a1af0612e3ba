"""Sort the many windows of one base into lanes, so that events in different lanes need no comparison."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import gcd, prod
from typing import NamedTuple

from inplace._analysis.aliasing.locations import Place
from inplace._analysis.liveness.intervals import Need, Write
from inplace._analysis.model.index import changes_at

_FEW = 24  # windows; fewer are compared pair by pair
_WIDE = 16  # a window this many times the median would join many lanes into one, so it gets none


class _Span(NamedTuple):
    first: int
    last: int
    step: int


def assign_lanes(events: Sequence[Write | Need], find_horizon: Callable[[], int]) -> bool:
    """`events` are those of one family. Symbols that change from the horizon on may not be relied on."""
    enclosing = {event.place: _constant_part(event.place) for event in events}
    places = dict.fromkeys(place for place in enclosing.values() if place.box)
    if len(places) < _FEW:
        return False
    horizon = find_horizon()
    alike: dict[object, dict[Place, list[_Span]]] = defaultdict(dict)
    for place in places:
        shifts, spans = zip(*_spans(place, horizon), strict=True) if place.box and place.box.sizes else ((), ())
        alike[place.base, shifts][place] = list(spans)
    boxes = max(alike.values(), key=len)
    volumes = {place: prod((s.last - s.first) // (s.step or 1) + 1 for s in spans) for place, spans in boxes.items()}
    limit = _WIDE * sorted(volumes.values())[len(volumes) // 2]
    groups = [[place for place in boxes if volumes[place] <= limit]]
    for dim in range(len(next(iter(boxes.values())))):
        groups = [part for group in groups for part in _split({place: boxes[place][dim] for place in group})]
    lanes = {place: lane for lane, group in enumerate(groups) for place in group}
    for event in events:
        event.lane = lanes.get(enclosing[event.place])
    return len(groups) > 1


def _constant_part(place: Place) -> Place:
    """A window that moves within another window is in the lane of that one."""
    while place.parent and place.parent.parent and place.window:
        if all(isinstance(index, int) for indices in place.window.box for index in indices):
            break
        place = place.parent
    return place


def _spans(place: Place, horizon: int) -> Iterator[tuple[object, _Span]]:
    """For each dimension, the symbolic part of the offset and the constant span beyond it."""
    assert place.box is not None
    for offset, size, stride in zip(*place.box.box, strict=True):
        if isinstance(size, int) and isinstance(stride, int) and size > 0 < stride and changes_at(offset) < horizon:
            shift, first = ((), offset) if isinstance(offset, int) else offset
            yield shift, _Span(first, first + (size - 1) * stride, 0 if size == 1 else stride)
        else:
            yield None, _Span(0, 0, 0)


def _split(spans: dict[Place, _Span]) -> Iterator[list[Place]]:
    """Groups that share no index: first by residue, for interleaved windows, then by range."""
    step = gcd(*(span.step for span in spans.values())) or 1
    order = sorted(spans, key=lambda place: (spans[place].first % step, spans[place].first))
    group: list[Place] = []
    residue = reach = 0
    for place in order:
        first, last, _ = spans[place]
        if group and (first % step != residue or first > reach):
            yield group
            group = []
        residue, reach = first % step, max(reach, last) if group else last
        group.append(place)
    if group:
        yield group
