"""Buffers that are used through something other than their name: addresses, carved views, regions, other buffers."""

from pathlib import Path

import pytest

import inplace
from inplace import _cli
from tests.passes.memory.managing import expand, in_order, main, manage, managed, run_clean

pytestmark = pytest.mark.llvm
each_mode = pytest.mark.parametrize("arena", [False, True])

ADDRESS = "%a = new 1\n%p = memref.extract_aligned_pointer_as_index %a : T -> index\n%q = arith.addi %p, %c4 : index\n%i = arith.index_cast %q : index to i64\n"
READ = "%ptr = llvm.inttoptr %i : i64 to !llvm.ptr\n%e = llvm.load %ptr : !llvm.ptr -> i32\n"


@each_mode
def test_a_temporary_lives_until_the_call_that_gets_its_address(arena: bool) -> None:
    function = f"func.func private @read(%i: i64) -> i32 {{\n{READ}return %e : i32\n}}"
    body = f"{ADDRESS}%b = new 2\nshow %b\n%e = call @read(%i) : (i64) -> i32\nvector.print %e : i32"
    run_clean(managed(function + main(body), arena=arena), [2, 1])


def test_a_buffer_whose_address_a_callee_stores_is_not_freed() -> None:
    function = (
        "func.func private @keep(%i: i64, %slot: memref<i64>) {\nmemref.store %i, %slot[] : memref<i64>\nreturn\n}"
    )
    body = f"%slot = memref.alloca() : memref<i64>\n{ADDRESS}call @keep(%i, %slot) : (i64, memref<i64>) -> ()"
    run = manage(expand(function + main(body)))
    assert "memref.dealloc" not in str(run.module)
    assert ["its address is kept" in str(warning) for warning in run.warnings] == [True]


@each_mode
def test_a_loop_over_addresses_uses_the_buffer(arena: bool) -> None:
    body = f"""%a = new 1
    %p = memref.extract_aligned_pointer_as_index %a : T -> index
    %end = arith.addi %p, %c4 : index
    scf.for %at = %p to %end step %c4 {{
      %b = new 2
      %i = arith.index_cast %at : index to i64
      {READ}vector.print %e : i32
    }}"""
    run_clean(managed(main(body), arena=arena), [1])


PART = """func.func private @part(%bytes: memref<128xi8>, %whole: i1) -> T {
  %c64 = arith.constant 64 : index
  %v = memref.view %bytes[%c64][] : memref<128xi8> to T
  %f = new 5
  %r = arith.select %whole, %v, %f : T
  return %r : T
}"""


@each_mode
@pytest.mark.parametrize(("condition", "expected"), [("%true", 0), ("%false", 5)])
def test_a_base_outlives_the_view_that_a_callee_may_return(arena: bool, condition: str, expected: int) -> None:
    body = f"""%bytes = memref.alloc() : memref<128xi8>
    %zero = arith.constant 0 : i8
    linalg.fill ins(%zero : i8) outs(%bytes : memref<128xi8>)
    %v = call @part(%bytes, {condition}) : (memref<128xi8>, i1) -> T
    %other = new 7
    %r = scf.if %true -> T {{ scf.yield %v : T }} else {{
      %f = new 8
      scf.yield %f : T
    }}
    show %r"""
    run_clean(managed(PART + main(body), arena=arena), [expected])


@each_mode
def test_a_returned_view_takes_over_the_bytes_that_were_filled(arena: bool) -> None:
    function = """func.func private @make() -> T {
      %bytes = memref.alloc() : memref<128xi8>
      %zero = arith.constant 0 : i8
      linalg.fill ins(%zero : i8) outs(%bytes : memref<128xi8>)
      %v = memref.view %bytes[%c4][] : memref<128xi8> to T
      return %v : T
    }"""
    run_clean(managed(function + main("%v = call @make() : () -> T\nshow %v"), arena=arena), [0])


@each_mode
def test_each_reduction_frees_what_it_reads_last(arena: bool) -> None:
    def reduction(buffer: str) -> str:
        return f"{{\n^bb0(%x: i32, %y: i32):\n%e = memref.load {buffer}[%c0] : T\n%s = arith.addi %x, %e : i32\nscf.reduce.return %s : i32\n}}"

    body = f"""%zero = arith.constant 0 : i32
    %r:3 = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init(%zero, %zero, %zero) -> (i32, i32, i32) {{
      %a = new 1
      %b = new 2
      scf.reduce(%zero, %zero, %zero : i32, i32, i32) {reduction("%a")}, {reduction("%b")}, {reduction("%a")}
    }}
    vector.print %r#1 : i32
    vector.print %r#2 : i32"""
    run_clean(managed(main(body), arena=arena), [8, 4])


def test_a_buffer_outlives_the_assumption_that_yields_it() -> None:
    body = "%w = shape.const_witness true\n%r = shape.assuming %w -> T {\n%a = new 1\nshape.assuming_yield %a : T\n}\nshow %r"
    assert in_order(managed(main(body)), "memref.load", "memref.dealloc")


@pytest.mark.parametrize("element", ["f80", "f128"])
def test_wide_floats_are_numbers_of_sixteen_bytes(element: str) -> None:
    type_ = f"memref<4x{element}>"
    body = f"%a = memref.alloc() : {type_}\n%e = memref.load %a[%i] : {type_}\nreturn %e : {element}"
    run = manage(f"func.func @f(%i: index) -> {element} {{\n{body}\n}}", arena=True)
    assert [plan.planned_bytes for plan in run.arenas] == [64]
    assert "memref.dealloc" in str(run.module)


STORES = """func.func private @make() -> memref<4xi32> {
  %a = memref.alloc() : memref<4xi32>
  return %a : memref<4xi32>
}
func.func @f(%out: memref<memref<4xi32>>) {
  %table = memref.alloc() : memref<memref<4xi32>>
  %a = call @make() : () -> memref<4xi32>
  memref.store %a, %table[] : memref<memref<4xi32>>
  %back = memref.load %table[] : memref<memref<4xi32>>
  memref.store %back, %out[] : memref<memref<4xi32>>
  return
}"""


def test_the_library_warns_of_a_stored_buffer_and_frees_its_table() -> None:
    with pytest.warns(inplace.InplaceWarning, match=r":2:8: warning: .*stored") as caught:
        out = str(inplace.bufferize(STORES, dealloc=True))
    assert [warning.filename for warning in caught] == [__file__]
    assert out.count("memref.dealloc") == 1


def test_the_command_warns_of_a_stored_buffer(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> None:
    (source := tmp_path / "in.mlir").write_text(STORES)
    assert _cli.main(["bufferize", str(source), "--dealloc"]) == 0
    assert capfd.readouterr().err.startswith(f"{source}:2:8: warning: ")
