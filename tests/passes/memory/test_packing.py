import random
from itertools import combinations

import pytest

from inplace._analysis.buffers import packing
from inplace._analysis.buffers.packing import Buffer, pack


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
