import io
import shutil
import subprocess
from itertools import accumulate

import pytest

from benchmarks.families import CONSTANTS, FAMILIES, write
from benchmarks.families.constants import MEGABYTE
from benchmarks.probe import count_ops, parse

SMALL = [*((family, 300) for family in FAMILIES), *((family, 2) for family in CONSTANTS)]


def generate(family: str, size: int, seed: int = 0) -> tuple[str, int]:
    out = io.StringIO()
    ops = write(family, size, seed, out)
    return out.getvalue(), ops


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("size", [1, 2000])
def test_a_family_is_valid_and_counts_its_ops_exactly(family: str, size: int) -> None:
    text, ops = generate(family, size)
    assert count_ops(parse(text.encode())) == ops


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("size", [1000, 10_000])
def test_a_family_has_about_the_asked_size(family: str, size: int) -> None:
    assert generate(family, size)[1] == pytest.approx(size, abs=150)


@pytest.mark.parametrize(("family", "size"), SMALL)
def test_the_seed_alone_decides_the_module(family: str, size: int) -> None:
    assert generate(family, size, seed=1) == generate(family, size, seed=1) != generate(family, size, seed=2)


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-opt-22")
@pytest.mark.parametrize(("family", "size"), SMALL)
def test_upstream_reads_a_family(family: str, size: int) -> None:
    done = subprocess.run(["mlir-opt-22"], input=generate(family, size)[0], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_nests_are_repeated_rather_than_deepened() -> None:
    text, _ = generate("nesting", 10_000)
    depths = accumulate(line.count("{") - line.count("}") for line in text.splitlines())
    assert 200 < max(depths) < 300


@pytest.mark.parametrize("family", CONSTANTS)
def test_constants_hold_the_asked_megabytes(family: str) -> None:
    bytecode = io.BytesIO()
    parse(generate(family, 3)[0].encode()).operation.write_bytecode(bytecode)
    assert len(bytecode.getvalue()) == pytest.approx(3 * MEGABYTE, rel=0.01)
