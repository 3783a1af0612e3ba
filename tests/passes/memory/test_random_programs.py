"""Memory management changes nothing that a random memref program prints, and frees everything once."""

import random
import re

import pytest

from inplace._analysis.buffers import liveness
from tests.passes.memory.managing import manage, parse, rewrite
from tests.passes.memory.programs import random_program
from tests.support.batch import execute_batch
from tests.support.execution import Run

pytestmark = pytest.mark.llvm

PART_OF_ARENA_MERGED_WITH_OLDER_BUFFERS = 473


@pytest.mark.parametrize("pinning", [False, True])
def test_output_is_unchanged_and_nothing_leaks(pinning: bool, monkeypatch: pytest.MonkeyPatch) -> None:
    if pinning:
        monkeypatch.setattr(liveness, "MANY", 0)
    for seed in range(20, 32) if pinning else [*range(20), PART_OF_ARENA_MERGED_WITH_OLDER_BUFFERS]:
        text = random_program(seed)
        versions = [str(parse(text)), rewrite(text)[0], rewrite(text, arena=True)[0]]
        reference, *runs = (outcomes[0] for outcomes in execute_batch(versions))
        assert isinstance(reference, Run)
        for run in runs:
            assert isinstance(run, Run), f"seed {seed}: {run}"
            assert (run.printed, run.leaked_bytes) == (reference.printed, 0), f"seed {seed}"


def with_manual_allocations(freed: str, seed: int) -> str:
    """Some allocations become the program's own, so its frees meet both kinds of buffer."""
    coin = random.Random(seed)
    marked = r"\1 {bufferization.manual_deallocation} : "
    return re.sub(r'("memref\.alloc".*\}>) : ', lambda m: m.expand(marked) if coin.random() < 0.5 else m[0], freed)


@pytest.mark.parametrize("seed", range(40, 48))
def test_a_program_that_frees_under_flags_is_managed_again(seed: int) -> None:
    text = random_program(seed)
    freed = manage(text).module.operation.get_asm(print_generic_op_form=True)
    mixed = with_manual_allocations(freed, seed)
    versions = [rewrite(given, arena=arena)[0] for given in (freed, mixed) for arena in (False, True)]
    reference, *runs = (outcomes[0] for outcomes in execute_batch([str(parse(text)), *versions]))
    assert isinstance(reference, Run)
    for run in runs:
        assert isinstance(run, Run), run
        assert (run.printed, run.leaked_bytes) == (reference.printed, 0)


def test_the_same_input_gives_the_same_output() -> None:
    assert len({rewrite(random_program(7), arena=True)[0] for _ in range(3)}) == 1
