"""What each command prints, and its exit code."""

import json
from pathlib import Path

import pytest

from tests.support.samples import ACCUMULATE, LOCATED, SWITCH
from tests.support.tools import mlir_opt, run_tool

BOUNDARIES = "--bufferize-function-boundaries"


def test_analyze_prints_the_decisions_as_attributes(inplace):
    code, out, err = inplace("analyze", BOUNDARIES, text=ACCUMULATE)
    assert (code, err) == (0, "")
    assert 'linalg.matmul {__inplace_operands_attr__ = ["true", "true", "false"]}' in out


def test_bufferize_reads_standard_input(inplace):
    out = inplace("bufferize", BOUNDARIES, stdin=ACCUMULATE).out
    assert out.count("memref.copy") == 1 and "tensor" not in out


def test_emit_tensor_only_inserts_the_copies(inplace):
    out = inplace("bufferize", BOUNDARIES, "--emit", "tensor", text=ACCUMULATE).out
    assert "bufferization.alloc_tensor() copy(%arg0)" in out and "memref" not in out


def test_partial_runs_compose_and_finalize_closes_them(inplace):
    first = inplace("bufferize", "--dialect-filter", "tensor", text=ACCUMULATE).out
    refused = inplace("finalize", text=first)
    assert refused.code == 1 and "was not bufferized" in refused.err
    second = inplace("bufferize", BOUNDARIES, text=first).out
    code, out, _ = inplace("finalize", text=second)
    assert code == 0 and "tensor" not in out


def test_verify_exits_0_if_proved_and_1_if_refuted(inplace):
    annotated = inplace("analyze", BOUNDARIES, text=ACCUMULATE).out
    assert inplace("verify", text=annotated).code == 0
    code, out, _ = inplace("verify", "--dump-smt", "queries", text=annotated.replace('"false"', '"true"'))
    assert code == 1 and out.startswith("in.mlir:4:10: refuted")
    assert list(Path("queries").glob("*.smt2"))


@pytest.mark.parametrize(("verdicts", "code"), [(["unknown", "proved"], 3), (["refuted", "unknown"], 1)])
def test_verify_exits_with_the_worst_verdict(inplace, monkeypatch, verdicts, code):
    from inplace import _verify

    remaining = iter(verdicts)
    monkeypatch.setattr(_verify, "verify_module", lambda *_: _verify.Verification(next(remaining)))
    assert inplace("verify", "--split-input-file", text="// -----\n").code == code


def test_bufferize_with_verify_refuses_wrong_decisions(inplace):
    wrong = inplace("analyze", BOUNDARIES, text=ACCUMULATE).out.replace('"false"', '"true"')
    assert inplace("bufferize", BOUNDARIES, "--from-annotations", text=wrong).code == 0
    code, out, err = inplace("bufferize", BOUNDARIES, "--from-annotations", "--verify", text=wrong)
    assert (code, out) == (1, "") and "refuted" in err


def test_statistics_has_the_phases_that_ran_the_counts_and_the_arenas(inplace):
    text = ACCUMULATE.replace("-> (!matrix, f32)", "-> f32").replace("%sum, %growth : !matrix, f32", "%growth : f32")
    inplace("bufferize", BOUNDARIES, "--arena", "--statistics", "s.json", text=text)
    statistics = json.loads(Path("s.json").read_text())
    assert set(statistics["seconds"]) == {"parse", "read", "decide", "rewrite", "memory", "print"}
    assert [statistics[key] for key in ("in_place", "out_of_place", "copies")] == [4, 1, 1]
    assert [(arena["planned_bytes"], arena["lower_bound"]) for arena in statistics["arenas"]] == [(16384, 16384)]


@pytest.mark.parametrize(("limit", "enough"), [("--max-copies", 1), ("--max-copy-bytes", 16384)])
def test_a_limit_on_copies_is_a_gate_that_still_writes_the_report(inplace, limit, enough):
    assert inplace("analyze", limit, str(enough), text=ACCUMULATE).code == 0
    code, out, err = inplace("analyze", "--format", "json", limit, str(enough - 1), text=ACCUMULATE)
    assert code == 1 and limit in err
    assert json.loads(out)["totals"]["copies"] == 1


def test_source_locations_survive(inplace):
    assert '"model.py":7:3' in inplace("bufferize", "--mlir-print-debuginfo", text=LOCATED).out
    assert '"in.mlir":6:10' in inplace("bufferize", "--mlir-print-debuginfo", text=ACCUMULATE).out


def test_generic_form_is_printed_and_read(inplace):
    generic = inplace("analyze", "--mlir-print-op-generic", text=ACCUMULATE).out
    assert '"linalg.matmul"' in generic
    annotated = inplace("analyze", text=generic).out
    assert annotated.startswith('"builtin.module"') and '["true", "true", "false"]' in annotated


@pytest.mark.llvm
def test_bytecode_goes_both_ways_between_us_and_llvm(inplace):
    Path("text.mlir").write_text(ACCUMULATE)
    run_tool(["mlir-opt-22", "text.mlir", "--emit-bytecode", "-o", "theirs.mlirbc"])
    assert inplace("bufferize", "theirs.mlirbc", "--emit-bytecode", "-o", "ours.mlirbc").code == 0
    assert Path("ours.mlirbc").read_bytes().startswith(b"ML\xefR")
    assert run_tool(["mlir-opt-22", "ours.mlirbc"]) == mlir_opt(inplace("bufferize", "text.mlir").out)


@pytest.mark.llvm
def test_a_switch_whose_custom_form_does_not_parse_is_printed_generic(inplace):
    assert "cf.switch" in mlir_opt(inplace("bufferize", BOUNDARIES, text=SWITCH).out)
    assert (
        '"cf.switch"'
        not in inplace("bufferize", text=SWITCH.replace("%two#1", "%k").replace("(%t:", "(%k: i32, %t:")).out
    )


def test_split_input_goes_on_after_an_error_and_keeps_line_numbers(inplace):
    code, out, err = inplace(
        "analyze", "--split-input-file", text=f"{ACCUMULATE}// -----\nnonsense\n// -----\n{ACCUMULATE}"
    )
    assert code == 1 and err.startswith("in.mlir:13:1: error")
    assert ["linalg.matmul" in part for part in out.split("// -----\n")] == [True, False, True]


def test_split_input_gives_a_report_a_line(inplace):
    out = inplace("analyze", "--split-input-file", "--format=json", text=f"{ACCUMULATE}// -----\n{ACCUMULATE}").out
    assert [json.loads(line)["costs"][0]["line"] for line in out.splitlines()] == [6, 18]


def test_explain_filters_and_writes_its_files(inplace):
    text = ACCUMULATE + LOCATED
    out = inplace("explain", "--function", "@f", "--dot", "f.dot", "--html", "f.html", text=text).out
    assert "tensor.insert" in out and "matmul" not in out and "\x1b" not in out
    assert Path("f.dot").read_text().startswith('digraph "f"') and "<canvas" in Path("f.html").read_text()
    out = inplace("explain", BOUNDARIES, "--line", "7", "--no-remedies", "--color=always", text=text).out
    assert "matmul" in out and "tensor.insert" not in out and "help" not in out and "\x1b[1;31m" in out
    assert "shown: 1 of 2 causes" in inplace("explain", "--top", "1", text=text).out
    assert "did you mean 'accumulate'" in inplace("explain", "--function", "acumulate", text=text).err
