"""Buffers stay in the memory space that the IR gives, and are copied where two spaces meet."""

import pytest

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
