"""Functions of other dialects get frees and arenas too."""

import pytest

import inplace
from tests.support.execution import execute

BODY = """
  %c1 = arith.constant 1 : index
  %k = arith.constant 5 : i32
  %e = tensor.empty() : tensor<16xi32>
  %t = linalg.fill ins(%k : i32) outs(%e : tensor<16xi32>) -> tensor<16xi32>
"""
READ = "%y = tensor.extract %t[%c1] : tensor<16xi32>\n vector.print %y : i32\n"


def bufferize(text, **options):
    return str(inplace.bufferize(text, allow_unregistered_dialect=True, bufferize_function_boundaries=True, **options))


@pytest.mark.parametrize(
    "function",
    [
        "gpu.module @kernels { gpu.func @k() kernel { BODY gpu.return } }",
        "llvm.func @f() { BODY llvm.return }",
        '"my.func"() <{function_type = () -> (), sym_name = "f"}> ({ BODY "my.return"() : () -> () }) : () -> ()',
    ],
    ids=["gpu", "llvm", "own"],
)
def test_the_buffer_is_packed_and_freed_after_its_last_use(function):
    buffers = bufferize(function.replace("BODY", BODY + READ), arena=True)
    assert "memref.view" in buffers and buffers.count("memref.dealloc") == 1
    assert buffers.index("memref.load") < buffers.index("memref.dealloc") < buffers.index(".return")


@pytest.mark.llvm
@pytest.mark.parametrize(("flag", "printed"), [("true", ["5", "5"]), ("false", [])])
def test_each_path_through_branches_that_we_do_not_know_frees_it_once(flag, printed):
    text = f"""
    func.func private @twice(%t: tensor<16xi32>) -> tensor<16xi32> {{
      %r = arith.maxsi %t, %t : tensor<16xi32>
      return %r : tensor<16xi32>
    }}
    llvm.func @f(%c: i1) {{
      {BODY}
      llvm.cond_br %c, ^read, ^end
    ^read:
      {READ}
      %u = func.call @twice(%t) : (tensor<16xi32>) -> tensor<16xi32>
      %z = tensor.extract %u[%c1] : tensor<16xi32>
      vector.print %z : i32
      llvm.br ^end
    ^end:
      llvm.return
    }}
    func.func @main() {{
      %c = arith.constant {flag}
      llvm.call @f(%c) : (i1) -> ()
      return
    }}"""
    run = execute(bufferize(text, dealloc=True))
    assert (run.printed, run.leaked_bytes) == (printed, 0) and run.mallocs


def test_a_buffer_that_it_returns_is_left_to_the_program():
    text = """"my.func"() <{function_type = () -> memref<4xi8>, sym_name = "f"}> ({
      %m = memref.alloc() : memref<4xi8>
      "my.return"(%m) : (memref<4xi8>) -> ()
    }) : () -> ()"""
    with pytest.warns(inplace.InplaceWarning, match="the program must free this buffer"):
        assert "dealloc" not in bufferize(text, arena=True)
