"""Users' own ops, described in TOML or from Python."""

from pathlib import Path

import pytest

import inplace
from inplace import Destination, InplaceError, OpSpec, View
from inplace._ops import specs
from tests.passes.bufferize.helpers import bufferize, cost, line_of
from tests.support.tools import mlir_opt

ONE_OP = 'version = 1\n[[op]]\nname = "my.op"\n'
TM_TENSOR = Path(__file__).parents[3] / "examples" / "tm_tensor.toml"
SCAN = """
func.func @f(%x: tensor<1x16xi64>, %acc: tensor<1xi64>) -> (tensor<1x16xi64>, tensor<1xi64>) {
  %r:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%x : tensor<1x16xi64>) outs(%x, %acc : tensor<1x16xi64>, tensor<1xi64>) {
  ^bb0(%a: i64, %b: i64):
    %sum = arith.addi %a, %b : i64
    tm_tensor.yield %sum : i64
  } -> tensor<1x16xi64>, tensor<1xi64>
  return %r#0, %acc : tensor<1x16xi64>, tensor<1xi64>
}"""


@pytest.fixture(autouse=True)
def no_registered_ops(monkeypatch):
    monkeypatch.setattr(specs, "_registered", {})


def with_op(body, returned="%r", options=None, **spec):
    """Bufferizes a function of `%a`, `%b`, `%i` and `%v` in which `my.op` does what the spec says."""
    inplace.register_op(OpSpec(name="my.op", **spec))
    types = ", ".join(["!t"] * len(returned.split(",")))
    program = (
        f"func.func @f(%a: !t, %b: !t, %i: index, %v: f32) -> ({types}) {{\n{body}\nreturn {returned} : {types} }}"
    )
    return bufferize(program.replace("!t", "tensor<4xf32>"), allow_unregistered_dialect=True, **options or {})


BINARY = '%r = "my.op"(%a, %b) {kept} : (!t, !t) -> !t'


@pytest.mark.llvm
def test_the_example_spec_bufferizes_a_scan():
    module = inplace.bufferize(SCAN, bufferize_function_boundaries=True, ops=TM_TENSOR)
    reread = mlir_opt(module.operation.get_asm(print_generic_op_form=True), "--allow-unregistered-dialect")
    assert "tensor<" not in reread and cost(reread) == (1, 2)  # the output is not copied, the accumulator is


def test_a_destination_is_written_in_place_and_its_result_goes():
    buffers = with_op(BINARY, destinations=[Destination(operand=-1, result=0)], buffer_name="my.op_on_buffers")
    assert line_of(buffers, "my.op").strip().startswith('"my.op_on_buffers"(%arg0, %arg1) {kept}')
    assert "return %arg1" in buffers


@pytest.mark.parametrize(
    ("reads", "overwrites", "copies"),
    [(True, True, 1), (False, False, 1), (False, True, 0)],
    ids=["read", "kept", "neither"],
)
def test_a_destination_is_copied_only_if_its_contents_matter(reads, overwrites, copies):
    destination = Destination(operand=1, result=0, reads=reads, overwrites=overwrites)
    assert cost(with_op(BINARY, "%r, %b", destinations=[destination])) == (copies, 1)


@pytest.mark.parametrize(("shape_only", "allocations"), [([], 1), ([0], 0), ([-2], 0)])
def test_an_operand_is_read_unless_only_its_shape_counts(shape_only, allocations):
    destination = Destination(operand=1, result=0, reads=False, overwrites=True)
    buffers = with_op('%r = "my.op"(%a, %a) : (!t, !t) -> !t', destinations=[destination], shape_only=shape_only)
    assert cost(buffers) == (0, allocations)


def test_a_write_through_a_view_spares_its_operand():
    body = f"{BINARY}\n%u = linalg.fill ins(%v : f32) outs(%r : !t) -> !t"
    assert cost(with_op(body, "%u, %b", views=[View(operand=0, result=0)])) == (0, 0)
    assert cost(with_op(body, "%u, %a", views=[View(operand=0, result=0)])) == (0, 1)


def test_scalar_results_and_views_outlive_the_destinations_before_them():
    body = """%d, %n, %w = "my.op"(%a, %b) : (!t, !t) -> (!t, index, !t)
    %r = tensor.insert %v into %w[%n] : !t"""
    buffers = with_op(
        body, "%d, %r", destinations=[Destination(operand=0, result=0)], views=[View(operand=1, result=2)]
    )
    assert "%0#1[%0#0]" in line_of(buffers, "memref.store")


def test_two_views_may_show_one_operand():
    body = '%r, %s = "my.op"(%a) : (!t) -> (!t, !t)\n%u = linalg.fill ins(%v : f32) outs(%r : !t) -> !t'
    assert cost(with_op(body, "%u, %s", views=[View(operand=0, result=0), View(operand=0, result=1)])) == (0, 1)


def test_two_views_of_one_copy_still_alias():
    body = """%r, %s = "my.op"(%a) : (!t) -> (!t, !t)
    %u = tensor.insert %v into %r[%i] : !t
    %w = tensor.insert %v into %a[%i] : !t"""
    for seed in range(8):
        views = [View(operand=0, result=0), View(operand=0, result=1)]
        assert cost(with_op(body, "%u, %s, %w", {"analysis_fuzzer_seed": seed}, views=views))[0] >= 2


def test_an_op_that_only_reads_needs_only_its_name():
    assert "tensor" not in with_op('"my.op"(%a, %i) : (!t, index) -> ()', "%b")


def test_an_op_that_is_on_buffers_already_is_left_alone():
    once = with_op(BINARY, destinations=[Destination(operand=1, result=0)])
    assert bufferize(once, allow_unregistered_dialect=True) == once


def test_a_file_replaces_a_registered_spec():
    inplace.register_op(OpSpec(name="tm_tensor.scan"))
    assert "tensor<" not in bufferize(SCAN, ops=TM_TENSOR)


def test_a_spec_replaces_a_built_in_model():
    inplace.register_op(OpSpec(name="linalg.fill", destinations=[Destination(operand=1, result=0)]))
    assert cost(with_op("%r = linalg.fill ins(%v : f32) outs(%a : !t) -> !t", "%r, %a")) == (1, 1)


def test_filters_apply_to_custom_ops():
    buffers = with_op(BINARY, options={"deny_dialects": "my"}, destinations=[Destination(operand=1, result=0)])
    assert "memref" not in line_of(buffers, "my.op")


@pytest.mark.parametrize(
    ("body", "destinations", "cause"),
    [
        (BINARY, [], "gives result 0 no destination or view"),
        (BINARY, [(2, 0)], "operand 2"),
        (BINARY, [(0, 1)], "result 1"),
        (BINARY, [(0, 0), (1, 0)], "result 0"),
        ('%r, %s = "my.op"(%a) : (!t) -> (!t, !t)', [(0, 0), (0, 1)], "operand 0"),
        ('%r = "my.op"(%i) : (index) -> !t', [(0, 0)], "operand 0"),
        ('%e = tensor.empty() : tensor<2xi8>  %r = "my.op"(%e) : (tensor<2xi8>) -> !t', [(0, 0)], "type"),
    ],
    ids=["untied", "no-operand", "no-result", "result-twice", "operand-twice", "scalar", "types"],
)
def test_a_spec_that_does_not_fit_the_op_is_an_error_at_the_op(body, destinations, cause):
    with pytest.raises(InplaceError, match=rf":2:\d+: error: the spec of 'my.op' .*{cause}"):
        with_op(body, destinations=[Destination(operand=operand, result=result) for operand, result in destinations])


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ('[[op]]\nname = "my.op"', "version: this key is missing"),
        ("version = 2", "version: Input should be 1"),
        ('version = 1\n[[op]]\nname = "my.op"\nwrites = [0]', "op 'my.op': writes: unknown key; use name, "),
        (
            ONE_OP + "destinations = [{operant = 0, result = 0}]",
            r"op 'my.op': destinations\[0\].operant: .*'operand'\?",
        ),
        (ONE_OP + "views = [{operand = 0}]", r"op 'my.op': views\[0\].result: this key is missing"),
        (ONE_OP + 'elementwise = "all"', "op 'my.op': elementwise: give true, false or a list"),
        (ONE_OP + '[[op]]\nname = "my.op"', "op 'my.op': name: it is described twice"),
        ('version = 1\n[op]\nname = "my.op"', "op: .* double brackets"),
        ("version = 1\n[[op]]\nviews = []", r"op\[0\].name: this key is missing"),
        ('version = 1\n[[op]]\nname = "nodialect"', "op 'nodialect': name: give a name of the form"),
        ("version = ", "Invalid value"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_an_error_that_names_the_file_and_the_key(tmp_path, contents, cause):
    file = tmp_path / "ops.toml"
    if contents is not None:
        file.write_text(contents)
    with pytest.raises(InplaceError, match=rf"ops.toml: error: {cause}"):
        bufferize(SCAN, ops=file)


def test_a_spec_that_does_not_fit_its_op_is_named_with_its_file_and_key(tmp_path):
    (file := tmp_path / "ops.toml").write_text(ONE_OP + "views = [{operand = 3, result = 0}]")
    text = 'func.func @f(%t: tensor<f32>) {\n %0 = "my.op"(%t) : (tensor<f32>) -> tensor<f32>\n return }'
    with pytest.raises(InplaceError, match=r":2:7: error: the spec of 'my.op' .*views\[0\].operand in .*ops.toml"):
        bufferize(text, ops=file, allow_unregistered_dialect=True)
