"""The JSON report."""

from pathlib import Path

import pydantic
import pytest

import inplace
from inplace import Report
from tests.support.samples import ACCUMULATE, LOCATED, VIEWS

STORED = (Path(__file__).parent / "report-v1.json").read_text()  # never regenerate it: users have such files

OWN_COPIES = """
func.func @f(%t: tensor<8xf32>, %s: tensor<4xf32>, %m: memref<4xf32>, %x: f32) -> (tensor<8xf32>, tensor<12xf32>, tensor<6xf32>) {
  %joined = tensor.concat dim(0) %t, %s : (tensor<8xf32>, tensor<4xf32>) -> tensor<12xf32>
  %padded = tensor.pad %s low[1] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<4xf32> to tensor<6xf32>
  bufferization.materialize_in_destination %s in writable %m : (tensor<4xf32>, memref<4xf32>) -> ()
  %foreign = tensor.insert_slice %s into %t[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  %half = tensor.extract_slice %foreign[4] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%half : tensor<4xf32>) -> tensor<4xf32>
  %back = tensor.insert_slice %filled into %foreign[4] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %back, %joined, %padded : tensor<8xf32>, tensor<12xf32>, tensor<6xf32>
}"""


def report(text: str) -> Report:
    return inplace.analyze(text, bufferize_function_boundaries=True).report()


def test_a_report_loads_again():
    written = report(VIEWS + LOCATED)
    assert Report.model_validate_json(written.model_dump_json()) == written


def test_a_stored_report_of_version_1_loads_and_loses_nothing():
    stored = Report.model_validate_json(STORED, extra="forbid")
    assert stored.totals.copies == 1 and stored.decisions[2].witness.read.op == "tensor.extract"


def test_another_version_is_refused():
    with pytest.raises(pydantic.ValidationError, match="format_version"):
        Report.model_validate_json(STORED.replace('"format_version": 1', '"format_version": 2'))


def test_the_schema_describes_the_fields():
    schema = Report.model_json_schema()
    assert schema["properties"]["format_version"]["const"] == 1
    assert "trip count" in schema["$defs"]["Cost"]["properties"]["is_estimate"]["description"]


def test_summaries_say_what_a_function_does_to_its_arguments():
    (summary,) = report(ACCUMULATE.replace("%total[", "%a[")).functions
    assert (summary.name, summary.reads, summary.writes, summary.equivalents) == (
        "accumulate",
        [0, 1, 2],
        [0],
        [(0, 0)],
    )


@pytest.mark.parametrize("text", [OWN_COPIES, ACCUMULATE, VIEWS], ids=["own", "accumulate", "views"])
def test_the_costs_are_what_the_rewriter_makes(text):
    totals, buffers = report(text).totals, str(inplace.bufferize(text, bufferize_function_boundaries=True))
    assert (totals.copies, totals.allocations) == (buffers.count("memref.copy"), buffers.count("memref.alloc"))
    assert totals.copies


@pytest.mark.parametrize(("bound", "runs", "is_estimate"), [("%c5", 5, False), ("%n", 16, True)])
def test_a_cost_in_a_loop_counts_the_trips(bound, runs, is_estimate):
    costs = report(f"""
        func.func @f(%t: tensor<8xf32>, %x: f32, %n: index) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c5 = arith.constant 5 : index
          scf.for %i = %c0 to {bound} step %c1 {{
            %u = tensor.insert %x into %t[%i] : tensor<8xf32>
            %y = tensor.extract %u[%n] : tensor<8xf32>
          }}
          return
        }}""").costs
    assert [(cost.bytes, cost.runs, cost.is_estimate) for cost in costs] == [(32, runs, is_estimate)]
