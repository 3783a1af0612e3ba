"""What each of upstream's options does to the output."""

import pytest

from inplace import InplaceError
from tests.passes.bufferize.helpers import CONFLICT, UPDATE, bufferize, cost, line_of

DYNAMIC = "memref<2xi32, strided<[?], offset: ?>>"
TAIL = """
func.func @f(%t: tensor<2xi32>) -> tensor<2xi32> {
  %c = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %s = tensor.extract_slice %c[2] [2] [1] : tensor<4xi32> to tensor<2xi32>
  return %s : tensor<2xi32>
}"""


def test_signatures_stay_on_tensors_by_default_and_their_arguments_are_not_written():
    buffers = bufferize(UPDATE, bufferize_function_boundaries=False)
    assert "(%arg0: tensor<4xi32>" in buffers and cost(buffers) == (1, 1)


@pytest.mark.parametrize(
    ("choice", "argument", "result", "copies"),
    [
        ("infer-layout-map", DYNAMIC, "memref<2xi32, strided<[1], offset: 2>>", 0),
        ("fully-dynamic-layout-map", DYNAMIC, DYNAMIC, 0),
        ("identity-layout-map", "memref<2xi32>", "memref<2xi32>", 1),
    ],
)
def test_signatures_get_the_chosen_layouts(choice, argument, result, copies):
    buffers = bufferize(TAIL, function_boundary_type_conversion=choice)
    assert f"@f(%arg0: {argument}) -> {result} {{" in buffers and cost(buffers)[0] == copies


@pytest.mark.parametrize(("choice", "layout"), [("fully-dynamic-layout-map", True), ("identity-layout-map", False)])
def test_tensors_that_stay_tensors_get_the_chosen_layout(choice, layout):
    buffers = bufferize(UPDATE, bufferize_function_boundaries=False, unknown_type_conversion=choice)
    assert ("strided" in line_of(buffers, "to_buffer")) == layout


def test_copy_before_write_copies_without_a_conflict():
    assert cost(bufferize(UPDATE)) == (0, 0)
    assert cost(bufferize(UPDATE, copy_before_write=True)) == (1, 1)


def test_the_function_filter_does_so_only_in_the_named_functions():
    buffers = bufferize(UPDATE + UPDATE.replace("@f", "@g"), no_analysis_func_filter="g")
    assert [cost(function) for function in buffers.split("func.func")[1:]] == [(0, 0), (1, 1)]


@pytest.mark.parametrize(("heuristic", "copied"), [("bottom-up", "%a"), ("top-down", "%b")])
def test_the_heuristic_settles_a_tie(heuristic, copied):
    program = """
    func.func @f(%x: f32, %y: f32) -> (tensor<4xf32>, tensor<4xf32>) {
      %e = tensor.empty() : tensor<4xf32>
      %a = linalg.fill {name = "%a"} ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
      %b = linalg.fill {name = "%b"} ins(%y : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
      return %a, %b : tensor<4xf32>, tensor<4xf32>
    }"""
    assert copied in line_of(bufferize(program, analysis_heuristic=heuristic, test_analysis_only=True), '"false"')
    orders = {bufferize(program, analysis_fuzzer_seed=seed, test_analysis_only=True) for seed in range(1, 12)}
    assert len(orders) == 2


@pytest.mark.parametrize(("is_checked", "allocations"), [(True, 1), (False, 0)])
def test_threads_share_a_scratch_buffer_only_if_races_are_not_checked(is_checked, allocations):
    program = """
    func.func @f(%t: tensor<4xf32>, %v: f32) {
      scf.forall (%i) in (4) {
        %u = linalg.fill ins(%v : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
        %x = tensor.extract %u[%i] : tensor<4xf32>
        vector.print %x : f32
      }
      return
    }"""
    assert cost(bufferize(program, check_parallel_regions=is_checked)) == (0, allocations)


def test_allocations_and_constants_get_the_alignment():
    assert bufferize(TAIL + CONFLICT.replace("@f", "@g"), buffer_alignment=128).count("alignment = 128") == 2
    assert "alignment" not in bufferize(TAIL + CONFLICT.replace("@f", "@g"), buffer_alignment=0)


def test_allow_return_allocs_from_loops_changes_nothing():
    assert bufferize(CONFLICT, allow_return_allocs_from_loops=True) == bufferize(CONFLICT)


def test_print_conflicts_marks_the_definition_the_write_and_the_read():
    text = bufferize(CONFLICT, test_analysis_only=True, print_conflicts=True)
    assert "C_0[DEF: bbArg 0]" in line_of(text, "func.func")
    assert "C_0[CONFL-WRITE: 1]" in line_of(text, "tensor.insert")
    assert "C_0[READ: 0]" in line_of(text, "tensor.extract")


def test_dump_alias_sets_lists_the_values_that_share_a_buffer():
    text = bufferize(UPDATE, test_analysis_only=True, dump_alias_sets=True)
    assert '[["%arg0", "%inserted"]]' in line_of(text, "tensor.insert")


def test_emit_tensor_only_inserts_the_copies():
    text = bufferize(CONFLICT, emit="tensor")
    assert "copy(%arg0)" in line_of(text, "alloc_tensor") and "memref" not in text
    assert bufferize(text, emit="tensor") == text


def test_emit_tensor_gives_an_overwritten_tensor_its_sizes_but_not_its_contents():
    program = """
    func.func @f(%t: tensor<?xf32>, %v: f32) -> (tensor<?xf32>, tensor<?xf32>) {
      %u = linalg.fill ins(%v : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
      return %t, %u : tensor<?xf32>, tensor<?xf32>
    }"""
    assert line_of(bufferize(program, emit="tensor"), "alloc_tensor").endswith("alloc_tensor(%dim) : tensor<?xf32>")


def test_annotations_are_followed_even_if_they_are_unsafe():
    edited = bufferize(CONFLICT, test_analysis_only=True).replace('"false"', '"true"')
    buffers = bufferize(edited, from_annotations=True)
    assert cost(buffers) == (0, 0) and "__inplace" not in buffers


def test_a_write_without_an_annotation_is_an_error():
    with pytest.raises(InplaceError, match=r":3:8: error: 'tensor.insert' has no __inplace_operands_attr__"):
        bufferize(CONFLICT, from_annotations=True)


def test_an_unknown_option_suggests_the_nearest():
    with pytest.raises(InplaceError, match="did you mean 'allow_unknown_ops'"):
        bufferize(UPDATE, allow_unknown_op=True)
