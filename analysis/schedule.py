"""Collect a function's events, leaving out those that can meet no other.

A need that covers no write of its family can never be in conflict. In a family with no need left,
and nothing read-only or shared between threads, every operand is in place without any search.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container
from itertools import pairwise

from analysis import events
from analysis.events import Kind, Need, Write
from analysis.flow import outermost_loop
from analysis.lanes import assign_lanes
from analysis.placement import Placement
from analysis.program import Control, Function, Operand, Storage, Value


class Schedule:
    def __init__(self, function: Function, placement: Placement, settled: Container[Operand]) -> None:
        """`settled` holds the operands that are already out of place."""
        self.needs: dict[Value, list[Need]] = defaultdict(list)  # in a value's set from the start
        self.brings: dict[Operand, list[Write | Need]] = defaultdict(list)  # in the set once it is in place
        self._families: dict[int, list[Write | Need]] = defaultdict(list)
        hand_overs = placement.hand_overs
        writers = [o for o in function.operands if (o.access.writes or o in hand_overs) and o not in settled]
        times: dict[int, list[int]] = defaultdict(list)
        for operand in writers:
            time = events.edge_time(operand) if operand in hand_overs else operand.op.time + 1
            times[operand.value.family].append(time)
        if hand_overs:
            for family_times in times.values():
                family_times.sort()
            self._add_holds(function, placement)
        self._add_needs(function, times)
        self._add_shared_ops(writers, hand_overs)
        for operand in writers:
            if operand.value.family in self._families:
                self._bring(events.hand_over_of(operand) if operand in hand_overs else events.write_of(operand))
        for family in self._families.values():
            assign_lanes(family, _first_repeat(family))

    @property
    def contested(self) -> set[int]:
        """The families in which a conflict is possible."""
        return set(self._families)

    def _add_needs(self, function: Function, times: dict[int, list[int]]) -> None:
        for operand in function.operands:
            value = operand.value
            family_times = times.get(value.family)
            if family_times is None:
                continue
            if operand.op.control is Control.PARALLEL:
                self._bring(events.need_shared(operand))
            if operand.access.escapes:
                self._bring(events.need_after(operand))
            if operand.needs and value.storage is not Storage.STATE:
                start = value.time
                if value.op is not None and len(value.op.results) == 1 and value.op.callee is None:
                    start += 1  # the only write at that time is its own
                position = bisect_left(family_times, start)
                if position < len(family_times) and family_times[position] <= events.end_of_need(operand):
                    need = events.need_of(operand)
                    self.needs[value].append(need)
                    self._families[value.family].append(need)

    def _add_holds(self, function: Function, placement: Placement) -> None:
        """A buffer cannot be handed over while an older value will still use it in place."""
        times: dict[int, list[int]] = defaultdict(list)
        for operand in placement.hand_overs:
            times[operand.value.family].append(events.edge_time(operand))
        for family_times in times.values():
            family_times.sort()
        for operand in function.operands:
            family_times = times.get(operand.value.family, [])
            if family_times and (operand.targets or operand.access.writes or operand.access.escapes):
                need = events.need_of(operand, Kind.BUFFER)
                if operand.value.storage in (Storage.BORROWED, Storage.STATE):
                    need = Need(operand, Kind.LENT, 0, events.FOREVER, need.place)
                position = bisect_left(family_times, need.start)
                if position < len(family_times) and family_times[position] <= need.end:
                    self._bring(need)

    def _add_shared_ops(self, writers: list[Operand], hand_overs: set[Operand]) -> None:
        """Two operands of one op may not both be written through one buffer, nor one edge hand it over twice."""
        for op in dict.fromkeys(operand.op for operand in writers if operand in hand_overs):
            handed = {(o.edge, o.value.family) for o in op.operands if o in hand_overs}
            for operand in op.operands:
                if (operand.edge, operand.value.family) in handed:
                    self._bring(events.need_during(operand, events.edge_time(operand)))
        for op in dict.fromkeys(a.op for a, b in pairwise(writers) if a.op is b.op):
            for operand in op.operands:
                if operand.access.writes:
                    self._bring(events.need_during(operand, op.time + 1))

    def _bring(self, event: Write | Need) -> None:
        self.brings[event.operand].append(event)
        self._families[event.operand.value.family].append(event)


def _first_repeat(family: list[Write | Need]) -> int:
    """The start of the first loop whose trips may give an event's symbols different values."""
    defined = min(event.start for event in family if isinstance(event, Need))
    loops = (outermost_loop(event.operand.op.block, defined) for event in family)
    return min((loop.start for loop in loops if loop), default=events.FOREVER)
