import random

from inplace._analysis.aliasing import footprints
from inplace._analysis.decide import summaries
from inplace._analysis.decide.settings import Settings
from inplace._analysis.liveness import construction, interval_index
from inplace._analysis.model import boxes, location
from tests.analysis.simulation.machine import Wrong, run
from tests.analysis.simulation.programs import generate

PATHS = 6  # taken through each program


def decided(seed):
    orders = (Settings(), Settings(heuristic="top-down"), Settings(shuffle_seed=seed), Settings(shuffle_seed=seed))
    main = generate(random.Random(seed), orders[seed % 4])
    main.refused()
    return main


def failure(seed, main=None):
    main, rng = main or decided(seed), random.Random(seed)
    try:
        for _ in range(PATHS):
            run(main.function, main.out_of_place, rng)
    except Wrong as wrong:
        return str(wrong)
    return None


def test_every_read_sees_its_value():
    assert [seed for seed in range(1500) if failure(seed)] == []


def test_the_indexes_for_large_programs_are_right_on_small_ones(monkeypatch):
    for module, name, value in [
        (construction, "_MANY", 0),
        (construction, "_MAX_SCREENED", 0),
        (interval_index, "_SMALL", 2),
        (interval_index, "_CHUNK_BITS", 2),
        (boxes, "_LEAF", 1),
        (location, "_LONG_SUM", 0),
        (footprints, "_FEW", 0),
        (summaries, "_MANY_ALIASES", 0),
    ]:
        monkeypatch.setattr(module, name, value)
    summaries._digest.cache_clear()
    assert [seed for seed in range(1500, 2500) if failure(seed)] == []
    summaries._digest.cache_clear()


def test_the_machine_notices_when_all_operands_are_forced_in_place():
    noticed = 0
    for seed in range(50):
        main = decided(seed)
        for operand in main.refused():
            del main.out_of_place[operand]
        noticed += failure(seed, main) is not None
    assert noticed > 25
