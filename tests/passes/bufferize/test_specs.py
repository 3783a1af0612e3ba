"""What a spec can say beyond single destinations: runs of them, allocated results, elementwise inputs, and types."""

import re

import pytest

import inplace
from inplace import Destination, InplaceError, OpSpec, TypeSpec, View
from inplace._ops import specs
from tests.passes.bufferize.helpers import bufferize, cost, line_of
from tests.passes.bufferize.test_custom_ops import with_op
from tests.support.execution import execute

UNREGISTERED = {"allow_unregistered_dialect": True}


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(specs, "_registered", {})
    monkeypatch.setattr(specs, "_registered_types", {})


@pytest.mark.parametrize(
    ("operands", "destination"),
    [
        ("%i, %a, %b", {"operand": 1}),
        ("%i, %i, %a, %b", {"operand": -1}),
        ("%a, %b, %i", {"operand": -2}),
        ("%i, %a, %b, %i", {"operand": 0, "segment": 1}),
    ],
)
def test_a_run_of_destinations_has_one_for_each_result(operands, destination):
    types = re.sub("%[ab]", "!t", operands.replace("%i", "index"))
    body = f'%r, %s = "my.op"({operands}) <{{operandSegmentSizes = array<i32: 1, 2, 1>}}> : ({types}) -> (!t, !t)'
    run = [Destination(result=0, variadic=True, **destination)]
    assert "return %arg0, %arg1" in with_op(body, "%r, %s", destinations=run)
    assert cost(with_op(body, "%r, %s, %b", destinations=run)) == (1, 1)


def test_a_run_ends_at_the_next_result_that_is_named_and_may_have_any_length():
    spec = {"destinations": [Destination(operand=-1, result=0, variadic=True)]}
    assert "return %arg1" in with_op('%r = "my.op"(%a, %b) : (!t, !t) -> !t', **spec)
    both = '%r, %w = "my.op"(%a, %b) : (!t, !t) -> (!t, !t)'
    assert "return %arg1, %0" in with_op(both, "%r, %w", views=[View(operand=0, result=1)], **spec)
    with pytest.raises(InplaceError, match="names operand -1, which is missing"):
        with_op('%r, %s = "my.op"(%a) : (!t) -> (!t, !t)', **spec)
    with pytest.raises(InplaceError, match="names segment 1, but the op has 0"):
        with_op(both, destinations=[Destination(operand=0, result=0, segment=1)])


@pytest.mark.parametrize(("elementwise", "allocations"), [(False, 1), (True, 0), ([0], 0), ([-3], 0), ([1], 1)])
@pytest.mark.parametrize("verify", [False, True])
def test_an_elementwise_input_may_be_the_destination(elementwise, allocations, verify):
    destination = Destination(operand=2, result=0, reads=False, overwrites=True)
    body = '%r = "my.op"(%a, %b, %a) : (!t, !t, !t) -> !t'
    assert cost(with_op(body, options={"verify": verify}, destinations=[destination], elementwise=elementwise)) == (
        0,
        allocations,
    )


@pytest.mark.parametrize(
    "view",
    [
        "%in = tensor.extract_slice %a[3] [4] [-1] : !t to !t",
        "%in = tensor.extract_slice %a[0] [1] [1] : !t to tensor<1xf32>",
    ],
    ids=["reversed", "broadcast"],
)
def test_another_view_of_the_destination_is_not_read_in_lockstep(view):
    body = f'{view}\n%r = "my.op"(%in, %a) : ({view.rpartition(" ")[2]}, !t) -> !t'
    destination = Destination(operand=1, result=0, reads=False, overwrites=True)
    assert cost(with_op(body, options={"prove": True}, destinations=[destination], elementwise=True))[1] == 1


def test_optimize_computes_an_elementwise_op_in_its_dead_input():
    body = """%e = tensor.empty() : !t
    %x = linalg.fill ins(%v : f32) outs(%e : !t) -> !t
    %f = tensor.empty() : !t
    %r = "my.op"(%x, %f) : (!t, !t) -> !t"""
    spec = {"destinations": [Destination(operand=1, result=0, reads=False, overwrites=True)], "elementwise": True}
    assert cost(with_op(body, options={"optimize": True}, **spec)) == (0, 1)


ALLOCATING = """
func.func @make(%first: i32) -> memref<2xi32> {
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%first : i32) outs(%m : memref<2xi32>)
  return %m : memref<2xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    %k = arith.index_cast %i : index to i32
    %t = "my.make"(%k) : (i32) -> tensor<2xi32>
    %k7 = arith.constant 7 : i32
    %u = tensor.insert %k7 into %t[%c0] : tensor<2xi32>
    %x = tensor.extract %u[%c0] : tensor<2xi32>
    %y = tensor.extract %u[%c1] : tensor<2xi32>
    vector.print %x : i32
    vector.print %y : i32
  }
  return
}"""


@pytest.mark.llvm
def test_a_result_that_the_op_allocates_is_written_counted_and_freed():
    inplace.register_op(OpSpec(name="my.make", allocates=[0]))
    analysis = inplace.analyze(ALLOCATING, bufferize_function_boundaries=True, arena=True, verify=True, **UNREGISTERED)
    costs = [(charge.op, charge.copies, charge.runs) for charge in analysis.report().costs]
    assert costs == [("my.make", False, 3), ("memref.alloc", False, 1)]  # the second is @make's own
    run = execute(str(analysis.bufferize()).replace('"my.make"', "func.call @make"))
    assert (run.printed, run.mallocs, run.leaked_bytes) == (["7", "0", "7", "1", "7", "2"], 3, 0)


def test_only_the_allocated_results_are_freed():
    body = '%d, %w, %n = "my.op"(%a, %b) : (!t, !t) -> (!t, !t, !t)\n%x = tensor.extract %n[%i] : !t'
    spec = {"destinations": [Destination(operand=0, result=0)], "views": [View(operand=1, result=1)], "allocates": [2]}
    buffers = with_op(body, "%d", {"dealloc": True}, **spec)
    assert (
        "%0#1 : memref<4xf32>" in line_of(buffers, "extract_strided_metadata") and buffers.count("memref.dealloc") == 1
    )
    with pytest.raises(InplaceError, match="allocates result 3, which is missing"):
        with_op(body, "%d", **spec | {"allocates": [3]})


OWN = """
func.func private @bump(%t: !t) -> !t {
  %r = "my.bump"(%t) : (!t) -> !t
  return %r : !t
}
func.func @f(%t: !t, %c: i1, %n: index) -> !t {
  %r = scf.for %i = %n to %n step %n iter_args(%a = %t) -> !t {
    %b = func.call @bump(%a) : (!t) -> !t
    scf.yield %b : !t
  }
  %s = arith.select %c, %r, OTHER : !t
  "my.show"(%s) : (!t) -> ()
  return OTHER : !t
}""".replace("!t", "!my.tensor<[4], f32>")
SPEC = """
version = 1
op = [{ name = "my.bump", destinations = [{ operand = 0, result = 0 }] }, { name = "my.show" }]
[[type]]
name = "my.tensor"
buffer_name = "my.buffer"
"""
OPS = 'alloc_op = "my.new_like"\nfree_op = "my.delete"\ncopy_op = "my.copy"'


def with_type(tmp_path, other, more="", **options):
    (path := tmp_path / "my.toml").write_text(SPEC + more)
    return bufferize(OWN.replace("OTHER", other), ops=path, verify=True, **UNREGISTERED, **options)


def test_a_tensor_like_type_becomes_its_buffer_type(tmp_path):
    buffers = with_type(tmp_path, "%r")
    assert "my.tensor" not in buffers and '"my.bump"(%arg0) : (!my.buffer<[4], f32>) -> ()' in buffers


@pytest.mark.parametrize("optimize", [False, True])
def test_it_is_copied_and_freed_by_its_own_ops(tmp_path, optimize):
    buffers = with_type(tmp_path, "%t", OPS, arena=True, optimize=optimize)
    new, copies, frees = (buffers.count(f'"my.{name}"') for name in ("new_like", "copy", "delete"))
    assert new == copies == frees + 1 > 1 and "memref" not in buffers  # the caller owns the result
    assert buffers.index("my.show") < buffers.index("my.delete")
    with pytest.raises(InplaceError, match=r":7:8: error: this needs an op to alloc a !my\.buffer"):
        with_type(tmp_path, "%t")


def test_a_type_that_looks_tensor_like_and_has_no_spec_gets_a_warning():
    text = "func.func private @f(!my.tensor<1>, !my.handle) -> !my.tensor<2>"
    with pytest.warns(inplace.InplaceWarning, match=r":1:1: warning: !my\.tensor is left as it is") as raised:
        assert "!my.tensor<1>" in bufferize(text, **UNREGISTERED)
    inplace.register_type(TypeSpec(name="my.tensor", buffer_name="my.buffer"))
    assert len(raised) == 1 and "(!my.buffer<1>, !my.handle) -> !my.buffer<2>" in bufferize(text, **UNREGISTERED)
