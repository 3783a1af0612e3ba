import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.emitted.measuring import Ratio, Side
from benchmarks.emitted.programs import NETWORKS, STEPS, Program
from tests.support.tools import mlir_opt

pytestmark = pytest.mark.llvm

_MODEL = """func.func @f(%x: tensor<?xf32>, %n: f32) -> (tensor<?xf32>, f32, tensor<4xf32>) {
  %c0 = arith.constant 0 : index
  %weight = arith.constant dense_resource<__elided__> : tensor<4xf32>
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %e = tensor.empty(%size) : tensor<?xf32>
  %y = linalg.negf ins(%x : tensor<?xf32>) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  %first = tensor.extract %y[%c0] : tensor<?xf32>
  %z = tensor.insert %n into %weight[%c0] : tensor<4xf32>
  return %y, %first, %z : tensor<?xf32>, f32, tensor<4xf32>
}"""


@pytest.mark.skipif(not shutil.which("llc-22"), reason="not installed: llc-22")
def test_a_model_is_measured_and_an_unreadable_file_costs_one_row(tmp_path: Path) -> None:
    (bad := tmp_path / "bad.mlir").write_text("func.func @")
    (model := tmp_path / "model.mlir").write_text(_MODEL)
    flags = ["--options=all", "--seconds=0", "--dynamic-size=100", f"--cache={tmp_path}", f"--json={tmp_path}/rows"]
    command = [sys.executable, "-m", "benchmarks.emitted", bad, model, *flags]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    failed, measured = json.loads((tmp_path / "rows").read_text())
    assert done.returncode == 1
    assert "expected" in failed["error"]
    assert "Geometric mean" in done.stdout
    assert measured["ours"]["written_bytes"] == measured["upstream"]["written_bytes"] == 400 + 16 + 4
    assert measured["ours"]["peak_bytes"] == 400 + 16


def test_a_disturbed_run_or_placement_moves_neither_the_ratio_nor_its_interval() -> None:
    times = [[1, 9, 1]] * 8 + [[3, 3, 3]], [[2, 2, 2]] * 9
    ours, upstream = (Side(seconds=seconds, peak_bytes=0, written_bytes=0) for seconds in times)
    assert Ratio.of(ours, upstream) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize("name", STEPS + NETWORKS)
def test_the_large_form_of_a_program_is_valid(name: str) -> None:
    large = Program(name).enlarged()
    text = large.text()
    assert "func.func" in mlir_opt(text)
    assert re.findall(r"aliases_result = \d+", text) == re.findall(r"aliases_result = \d+", Program(name).text())
    assert text != Program(name).text() or "?" in text
