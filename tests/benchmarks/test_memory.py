import io
import re

import pytest

from benchmarks.memory import OURS, live_bytes, measure, with_main
from benchmarks.resnet import write_resnet
from benchmarks.step_bytes import STEPS, Step
from inplace import bufferize


@pytest.mark.llvm
@pytest.mark.parametrize("step", [Step(path) for path in STEPS], ids=lambda step: step.name)
def test_a_step_needs_no_more_than_xla_does(step: Step) -> None:
    attention, activation = 8 * 64 * 64 * 4, 2 * 64 * 64 * 4  # of the dynamic transformer, which XLA did not compile
    assert 0 < step.our_bytes() <= (step.xla_bytes or attention + 4 * activation + 1024)


def test_resnet_at_its_real_size_meets_its_lower_bound() -> None:
    write_resnet(text := io.StringIO())
    buffers = str(bufferize(text.getvalue(), **OURS))
    assert sum(map(int, re.findall(r"planned_bytes = (\d+)", buffers))) == live_bytes(text.getvalue())


@pytest.mark.llvm
def test_a_model_may_have_any_name_and_several_inputs_and_results() -> None:
    model = """func.func @main(%t: tensor<?xf32>, %u: tensor<4xi64>, %v: f32, %k: i64, %i: index) -> (tensor<?xf32>, tensor<4xi64>) {
      %a = tensor.insert %v into %t[%i] : tensor<?xf32>
      %b = tensor.insert %k into %u[%i] : tensor<4xi64>
      return %a, %b : tensor<?xf32>, tensor<4xi64>
    }"""
    _, mallocs, peak = measure(str(bufferize(with_main(model, 1000), **OURS)))
    assert mallocs > 0 and peak >= 1000 * 4 + 4 * 8
