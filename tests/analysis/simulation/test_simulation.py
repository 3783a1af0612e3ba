import random

from inplace._analysis.decide.settings import Settings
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


def test_the_machine_notices_when_all_operands_are_forced_in_place():
    noticed = 0
    for seed in range(50):
        main = decided(seed)
        for operand in main.refused():
            del main.out_of_place[operand]
        noticed += failure(seed, main) is not None
    assert noticed > 25
