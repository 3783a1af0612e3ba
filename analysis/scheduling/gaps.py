"""Choose the values to drop while they are idle and to compute again, so that the peak falls."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

_LEAST_GAIN = 16  # the work is added only if it saves this part of the peak
_STEPS = 2_000_000  # each choice passes over all the tasks, so huge blocks get few


class Gap(NamedTuple):
    """The tasks from `first` up to `end`, during which nothing uses a value."""

    first: int
    end: int
    size: int
    value: Hashable
    inputs: frozenset[Hashable]  # they must be there at `end`, so they cannot be dropped too


def choose_gaps(live: Sequence[int], gaps: Sequence[Gap], is_possible: Callable[[Gap], bool] = bool) -> list[Gap]:
    """`live` has the bytes at each task. Each choice is the largest value that is idle at what is then the peak.

    Only a gap that would be chosen is asked whether it `is_possible`.
    """
    live, chosen, peaks = list(live), list[Gap](), [max(live)]
    open_gaps = sorted(gaps, key=lambda gap: (-gap.size, gap.first - gap.end))
    for _ in range(_STEPS // len(live)):
        top = live.index(peaks[-1])
        gap = next((gap for gap in open_gaps if gap.first <= top < gap.end and is_possible(gap)), None)
        if gap is None:
            break
        live[gap.first : gap.end] = [held - gap.size for held in live[gap.first : gap.end]]
        open_gaps = [o for o in open_gaps if o is not gap and o.value not in gap.inputs and gap.value not in o.inputs]
        chosen.append(gap)
        peaks.append(max(live))
    return chosen[: peaks.index(peaks[-1])] if peaks[-1] < peaks[0] - peaks[0] // _LEAST_GAIN else []
