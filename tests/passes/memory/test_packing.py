import random
from itertools import combinations

import pytest

from inplace._analysis.buffers import packing
from inplace._analysis.buffers.packing import Buffer, pack
from inplace._analysis.buffers.staggering import PERIOD, stagger


def random_buffers(seed: int) -> list[Buffer]:
    rng = random.Random(seed)
    firsts = [rng.randrange(60) for _ in range(60)]
    return [
        Buffer(first, first + int(rng.expovariate(0.2)), rng.choice([0, 4, 64, 200, 1024, 4096])) for first in firsts
    ]


@pytest.mark.parametrize("crowded", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_buffers_alive_together_are_aligned_and_apart(
    seed: int, crowded: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    if crowded:
        monkeypatch.setattr(packing, "PAIRS_AT_LEAST", -1_000_000)
    buffers = random_buffers(seed)
    result = pack(buffers, 16)
    placed = list(zip(buffers, result.offsets, strict=True))
    assert all(offset % 16 == 0 and offset + buffer.size <= result.size for buffer, offset in placed)
    for (a, at), (b, bt) in combinations(placed, 2):
        assert a.last < b.first or b.last < a.first or min(at + a.size, bt + b.size) <= max(at, bt)


def test_packings_are_close_to_the_lower_bound() -> None:
    packings = [pack(random_buffers(seed), 4) for seed in range(30)]
    assert all(result.lower_bound <= result.size <= 1.05 * result.lower_bound for result in packings)


def test_the_last_buffer_is_not_padded() -> None:
    assert pack([Buffer(0, 1, 64), Buffer(1, 2, 4)], 64).size == 68


@pytest.mark.parametrize("seed", range(20))
def test_staggered_buffers_stay_aligned_and_apart(seed: int) -> None:
    rng = random.Random(seed)
    spans = [sorted(rng.sample(range(30), 2)) for _ in range(20)]
    buffers = [Buffer(first, last, rng.choice([100, 1 << 18, 1 << 20])) for first, last in spans]
    packed = pack(buffers, 64)
    offsets, size, _ = stagger(buffers, packed, [[k % 10] for k in range(20)], 64)
    assert len({(k % 10, offset % PERIOD) for k, offset in enumerate(offsets)}) == 20
    assert all(offset % 64 == 0 and offset + each.size <= size for offset, each in zip(offsets, buffers, strict=True))
    for (at, one), (to, other) in combinations(zip(offsets, buffers, strict=True), 2):
        assert one.last < other.first or other.last < one.first or at + one.size <= to or to + other.size <= at
