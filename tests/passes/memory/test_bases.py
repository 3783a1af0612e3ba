"""Which views of an arena get a base pointer of their own, or are staggered."""

import re
import shutil

import pytest

import inplace
from tests.passes.memory.managing import expand, main, run_clean
from tests.support.lowering import lowering_passes
from tests.support.tools import mlir_opt, run_tool

pytestmark = pytest.mark.llvm

_GENERIC = """linalg.generic {{indexing_maps = [affine_map<(i) -> ({})>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
    ins(%a : T) outs(%b : T) {{
  ^bb0(%x: i32, %y: i32):
    %sum = arith.addi %x, %y : i32
    linalg.yield %sum : i32
  }}"""
_LOOP = (
    "scf.for %i = %c0 to %c4 step %c1 {\n%x = memref.load %a[%c1] : T\n%y = arith.addi %x, %x : i32\n"
    "%z = arith.addi %x, %y : i32\nmemref.store %z, %b[%i] : T\n}"
)


def _planned(body: str, more: str = "") -> str:
    return str(inplace.bufferize(expand(main(f"%a = new 1\n%b = new 2\n{body}\nshow %b")) + more, arena=True))


@pytest.mark.parametrize("body", [_GENERIC.format("0"), _GENERIC.format("15 - i"), _LOOP])
def test_buffers_whose_distance_changes_in_a_loop_have_different_bases(body: str) -> None:
    out = _planned(body)
    assert len(set(re.findall(r"memref\.view (%\w+)", out))) == 2
    assert run_clean(out, [3]).mallocs == 1


def test_buffers_in_lockstep_share_a_base() -> None:
    assert "@main_bases" not in _planned(_GENERIC.format("i"))


def test_the_function_that_gives_the_bases_takes_a_free_name() -> None:
    out = _planned(_GENERIC.format("0"), "\nfunc.func private @main_bases()")
    assert "call @main_bases_(" in out


def test_the_checker_sees_an_overlap_through_the_bases() -> None:
    out = _planned(_GENERIC.format("0"))
    assert inplace.verify(out, memory=True).verdict == "proved"
    assert inplace.verify(out.replace("constant 64 : index", "constant 32 : index"), memory=True).verdict == "refuted"


@pytest.mark.skipif(not shutil.which("opt-22"), reason="not installed: opt-22")
def test_llvm_vectorizes_a_product_of_two_temporaries() -> None:
    text = """func.func @f(%x: tensor<64x4xf32>, %w: tensor<4x512xf32>) -> tensor<64x512xf32> {
      %zero = arith.constant 0.0 : f32
      %e = tensor.empty() : tensor<64x4xf32>
      %a = linalg.negf ins(%x : tensor<64x4xf32>) outs(%e : tensor<64x4xf32>) -> tensor<64x4xf32>
      %e1 = tensor.empty() : tensor<64x512xf32>
      %z = linalg.fill ins(%zero : f32) outs(%e1 : tensor<64x512xf32>) -> tensor<64x512xf32>
      %p = linalg.matmul ins(%a, %w : tensor<64x4xf32>, tensor<4x512xf32>) outs(%z : tensor<64x512xf32>) -> tensor<64x512xf32>
      %e2 = tensor.empty() : tensor<64x512xf32>
      %r = linalg.negf ins(%p : tensor<64x512xf32>) outs(%e2 : tensor<64x512xf32>) -> tensor<64x512xf32>
      return %r : tensor<64x512xf32>
    }"""
    options = {"bufferize_function_boundaries": True, "function_boundary_type_conversion": "identity-layout-map"}
    lowered = mlir_opt(str(inplace.bufferize(text, workspace=True, **options)), *lowering_passes())
    code = run_tool(["mlir-translate-22", "--mlir-to-llvmir"], lowered)
    assert re.search(r"fmul <\d+ x float>", run_tool(["opt-22", "-O3", "-S", "-mtriple=x86_64-linux-gnu"], code))


@pytest.mark.parametrize(("columns", "rows", "gap"), [(128, 64, 64), (120, 64, 0), (128, 4, 0)])
def test_long_rows_of_a_product_are_staggered_if_that_costs_little(columns: int, rows: int, gap: int) -> None:
    b, c = f"memref<{rows}x{columns}xf32>", f"memref<{rows}x{columns}xf32>"
    a = f"memref<{rows}x{rows}xf32>"
    text = f"""func.func @f(%a: {a}) {{
      %b = memref.alloc() : {b}
      %c = memref.alloc() : {c}
      linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})
      return
    }}"""
    out = str(inplace.bufferize(text, arena=True))
    bound, planned = map(int, re.search(r"lower_bound = (\d+).*planned_bytes = (\d+)", out).groups())
    assert planned - bound == gap
