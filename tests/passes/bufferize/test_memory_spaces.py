"""Buffers stay in the memory space that the IR gives, and are copied where two spaces meet."""

import re

import pytest

import inplace
from inplace import InplaceError
from tests.passes.bufferize.helpers import CONFLICT, bufferize, cost, line_of


def in_space_1(body, results="()"):
    return f"""
    func.func private @external(tensor<4xi32> {{bufferization.access = "read"}})
    func.func private @f(%i: index, %v: i32, %c: i1) -> {results} {{
      %new = bufferization.alloc_tensor() {{memory_space = 1 : i64}} : tensor<4xi32>
      %t = linalg.fill ins(%v : i32) outs(%new : tensor<4xi32>) -> tensor<4xi32>
      {body}
    }}"""


def test_a_copy_is_in_the_space_of_its_source():
    body = "%u = tensor.insert %v into %t[%i] : tensor<4xi32>  return %t, %u : tensor<4xi32>, tensor<4xi32>"
    buffers = bufferize(in_space_1(body, "(tensor<4xi32>, tensor<4xi32>)"), must_infer_memory_space=True)
    assert line_of(buffers, "memref.copy").endswith("memref<4xi32, 1> to memref<4xi32, 1>")


@pytest.mark.parametrize(
    "body",
    [
        "call @external(%t) : (tensor<4xi32>) -> ()",
        "%m = bufferization.to_buffer %t read_only : tensor<4xi32> to memref<4xi32>",
        """%other = tensor.splat %v : tensor<4xi32>
        %s = arith.select %c, %other, %t : tensor<4xi32>
        %x = tensor.extract %s[%i] : tensor<4xi32>""",
    ],
    ids=["call", "to_buffer", "merge"],
)
def test_a_buffer_is_copied_into_the_space_that_its_user_wants(body):
    buffers = bufferize(in_space_1(body + "\nreturn"))
    assert line_of(buffers, "memref.copy").endswith("memref<4xi32, 1> to memref<4xi32>")


def test_a_function_may_return_from_two_spaces():
    body = """cf.cond_br %c, ^one, ^other
    ^one:
      return %t : tensor<4xi32>
    ^other:
      %other = tensor.splat %v : tensor<4xi32>
      return %other : tensor<4xi32>"""
    assert cost(bufferize(in_space_1(body, "tensor<4xi32>")))[0] == 1


def test_must_infer_memory_space_refuses_a_buffer_from_nowhere():
    with pytest.raises(InplaceError, match=":1:6: error: cannot infer the memory space"):
        bufferize("%e = tensor.empty() : tensor<4xi32>", must_infer_memory_space=True)


@pytest.mark.parametrize(("is_used", "type_"), [(True, "memref<4xi32, 2>"), (False, "memref<4xi32>")])
def test_an_encoding_is_a_memory_space_only_on_request(is_used, type_):
    buffers = bufferize(CONFLICT.replace("4xi32", "4xi32, 2"), use_encoding_for_memory_space=is_used)
    assert line_of(buffers, "memref.alloc").endswith(type_)


def test_a_constant_with_an_encoding_becomes_a_global_in_that_space():
    program = """
    func.func @f() -> tensor<2xi32, 2> {
      %c = arith.constant dense<[1, 2]> : tensor<2xi32, 2>
      return %c : tensor<2xi32, 2>
    }"""
    assert "memref<2xi32, 2> = dense<[1, 2]>" in bufferize(program, use_encoding_for_memory_space=True)


@pytest.mark.parametrize("conversion", ["infer-layout-map", "identity-layout-map"])
def test_a_public_result_is_in_the_space_of_its_type(conversion):
    program = in_space_1("return %t : tensor<4xi32>", "tensor<4xi32>").replace("private @f", "@f")
    buffers = bufferize(program, function_boundary_type_conversion=conversion)
    assert line_of(buffers, "@f").endswith("-> memref<4xi32> {")


BESIDE_A_FAST_TILE = """
!t = tensor<4xi32>
func.func @f(%a: !t) -> tensor<8xi32> {
  %one = arith.constant 1 : i32
  %fast = bufferization.alloc_tensor() {memory_space = 1 : i64} : !t
  %ones = linalg.fill ins(%one : i32) outs(%fast : !t) -> !t
  %tile = linalg.add ins(%a, %ones : !t, !t) outs(%ones : !t) -> !t
  %e = tensor.empty() : !t
  %left = linalg.mul ins(%tile, %a : !t, !t) outs(%e : !t) -> !t
  %right = linalg.sub ins(%tile, %a : !t, !t) outs(%e : !t) -> !t
  %r = tensor.concat dim(0) %left, %right : (!t, !t) -> tensor<8xi32>
  return %r : tensor<8xi32>
}"""


def test_rewrites_work_beside_a_memory_space_and_move_nothing_out_of_it_or_into_it():
    text = str(inplace.bufferize(BESIDE_A_FAST_TILE, bufferize_function_boundaries=True, optimize=True))
    assert "memref.copy" not in text
    outputs = dict(re.findall(r"linalg\.(\w+) .* outs\(\S+ : (.*)\)", text))
    assert [name for name, type_ in outputs.items() if type_.endswith(", 1>")] == ["fill", "add"]
