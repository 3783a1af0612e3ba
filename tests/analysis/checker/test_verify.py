"""What `verify` takes and gives."""

import pytest
import z3
from iree.compiler import ir

import inplace
from inplace._verify import verify
from tests.analysis.checker.kernels import KERNELS, all_in_place, program
from tests.support.samples import ACCUMULATE

BEHIND = """func.func @shift(%t: tensor<8xf32> {bufferization.access = "read-write"}) -> tensor<8xf32> {
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %r = scf.for %i = %one to %three step %one iter_args(%cur = %t) -> tensor<8xf32> {
    %j = arith.subi %i, %one : index
    %x = tensor.extract %t[%j] : tensor<8xf32> loc("model.py":7:1)
    %u = tensor.insert %x into %cur[%i] {__inplace_operands_attr__ = ["none", "true", "none"]} : tensor<8xf32>
    scf.yield %u : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}
"""


def test_a_counterexample_has_the_users_lines_names_and_numbers(tmp_path):
    path = tmp_path / "shift.mlir"
    path.write_text(BEHIND.replace(' loc("model.py":7:1)', ""))
    example = verify(path).counterexample
    assert (example.kind, example.value, example.element) == ("conflict", "%t", (1,))
    assert (example.write.op, example.write.location, example.write.indices) == (
        "tensor.insert",
        f"{path}:7:10",
        {"%i": 1},
    )
    assert (example.read.op, example.read.location, example.read.indices) == (
        "tensor.extract",
        f"{path}:6:10",
        {"%i": 2},
    )
    assert example.read.source == "%x = tensor.extract %t[%j] : tensor<8xf32>"
    assert example.path == (
        "scf.for at line 4 takes %t in place",
        "control comes back to the body of scf.for at line 4",
    )


def test_the_text_points_into_the_input_whatever_its_locations_say():
    text = str(verify(BEHIND))
    assert text.startswith("<string>:7:10: refuted: tensor.insert overwrites %t[1], which tensor.extract still reads\n")
    for part in (
        "%x = tensor.extract %t[%j]",
        "read here, when %i = 2",
        "overwritten here, when %i = 1",
        "<string>:6:10",
    ):
        assert part in text


def test_a_live_module_and_its_bytecode_are_checked_and_left_alone():
    with ir.Context():
        module = ir.Module.parse(BEHIND)
    before, pieces = str(module), []
    module.operation.write_bytecode(type("Sink", (), {"write": staticmethod(pieces.append)}))
    for source in (module, b"".join(pieces)):
        assert verify(source).counterexample.read.indices == {"%arg1": 2}
    assert str(module) == before


def test_an_edit_that_asks_for_the_copy_is_proved():
    result = verify(BEHIND.replace('"true"', '"false"'))
    assert (result.verdict, result.counterexample) == ("proved", None)
    assert "--bufferize-function-boundaries" in str(result)


def test_arguments_are_read_only_unless_something_says_that_boundaries_are_bufferized():
    plain = BEHIND.replace(' {bufferization.access = "read-write"}', "")
    assert verify(plain).counterexample.kind == "read-only"
    assert verify(plain, bufferize_function_boundaries=True).counterexample.kind == "conflict"


def test_bufferize_follows_only_decisions_that_are_proved():
    options = {"bufferize_function_boundaries": True, "from_annotations": True, "verify": True}
    with pytest.raises(inplace.InplaceError, match="refuted"):
        inplace.bufferize(BEHIND, **options)
    assert "memref.copy" in str(inplace.bufferize(BEHIND.replace('"true"', '"false"'), **options))


def test_the_engine_is_not_believed_about_races():
    text = program(KERNELS["scratch in a parallel loop"][1], is_safe=False)
    assert verify(text, bufferize_function_boundaries=True, check_parallel_regions=False).verdict == "refuted"


def test_dumped_queries_give_the_answers_that_they_state(tmp_path):
    for is_safe in (True, False):
        verify(all_in_place(KERNELS["the next trip"][1], is_safe), dump_smt=tmp_path / "queries")
    answers = set()
    for path in (tmp_path / "queries").iterdir():
        solver = z3.Solver()
        solver.from_file(str(path))
        answers.add(answer := str(solver.check()))
        assert path.read_text().startswith(f"(set-info :status {answer})")
    assert answers == {"sat", "unsat"}


def test_a_folder_that_cannot_be_made_is_a_plain_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(inplace.InplaceError, match="cannot write the queries"):
        verify(BEHIND, dump_smt=tmp_path / "file")


@pytest.mark.parametrize(
    ("options", "unchecked"),
    [
        ({}, []),
        ({"dealloc": True}, ["frees"]),
        ({"arena": True}, ["frees", "arena"]),
        ({"optimize": True, "dealloc": True, "arena": True}, ["rewrites", "frees", "arena"]),
    ],
)
def test_the_text_names_what_was_not_checked(options, unchecked):
    verification = inplace.verify(ACCUMULATE, **options)
    first, *notes = str(verification).splitlines()
    assert verification.verdict == "proved" and "in-place decisions" in first
    assert [note.split()[2] for note in notes] == unchecked and all("not checked" in note for note in notes)
