"""`inplace verify --same-as` and `--memory`."""

import subprocess
import sys

import pytest

import inplace
from tests.support.samples import ACCUMULATE


@pytest.fixture
def verify(tmp_path):
    output = str(inplace.bufferize(ACCUMULATE, bufferize_function_boundaries=True))
    (tmp_path / "in.mlir").write_text(ACCUMULATE)
    (tmp_path / "wrong.mlir").write_text("\n".join(line for line in output.split("\n") if "memref.copy" not in line))
    command = [sys.executable, "-m", "inplace", "verify", str(tmp_path / "wrong.mlir"), "--same-as"]
    return lambda name: subprocess.run([*command, str(tmp_path / name)], capture_output=True, text=True)


def test_a_difference_is_shown_at_the_lines_of_both_files(verify):
    done = verify("in.mlir")
    assert done.returncode == 1
    assert "wrong.mlir:2:3: refuted" in done.stdout
    assert "in.mlir:6:10: where the original has another" in done.stdout


def test_an_original_that_cannot_be_read_is_an_error(verify):
    done = verify("missing.mlir")
    assert done.returncode == 1
    assert "missing.mlir: error: cannot read it" in done.stderr
    assert "Traceback" not in done.stderr
