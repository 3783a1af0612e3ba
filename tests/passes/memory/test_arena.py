"""Which buffers share an arena, and for how long."""

import pytest

import inplace
from inplace._passes.arena.packer import ArenaPlan
from inplace._passes.buffers.lifetimes import lifetimes
from tests.passes.memory.managing import expand, main, managed, parse, rewrite, run_clean

pytestmark = pytest.mark.llvm

CHAIN = main("""
    %c = memref.alloc() : T
    %view = memref.cast %c : T to memref<?xi32>
    %a = new 1
    %b = memref.alloc() : T
    memref.copy %a, %b : T to T
    memref.copy %b, %view : T to memref<?xi32>
    show %c""")


def test_a_lifetime_starts_at_the_first_access() -> None:
    out, plans = rewrite(expand(CHAIN), arena=True)
    assert plans == [ArenaPlan("main", planned_bytes=128, lower_bound=128, buffers=3)]
    assert "inplace.lower_bound = 128 : i64, inplace.planned_bytes = 128" in out
    assert run_clean(out, [1]).mallocs == 1


def test_an_arena_is_freed_without_asking() -> None:
    assert run_clean(str(inplace.bufferize(expand(CHAIN), arena=True)), [1]).mallocs == 1


def test_a_buffer_from_before_a_loop_is_live_throughout_it() -> None:
    out = managed(main("%a = new 1\nscf.for %i = %c0 to %c2 step %c1 {\nshow %a\n%b = new 2\nshow %b\n}"), arena=True)
    assert run_clean(out, [1, 2, 1, 2]).mallocs == 1


def test_a_buffer_that_outlives_its_trip_takes_turns_with_the_first() -> None:
    loop = """
    %a = new 1
    %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%x = %a) -> T {
      %f = new 2
      show %x
      scf.yield %f : T
    }"""
    out, plans = rewrite(expand(main(loop)), arena=True)
    assert run_clean(out, [1, 2]).mallocs == 1
    assert [plan.planned_bytes for plan in plans] == [128]


def test_a_result_and_a_lone_dynamic_buffer_stay_apart() -> None:
    text = """func.func @f(%n: index) -> T {
      %dynamic = memref.alloc(%n) : memref<?xi32>
      %returned = new 1
      return %returned : T
    }"""
    assert rewrite(expand(text), arena=True)[1] == []


def test_each_memory_space_has_an_arena_with_room_for_its_elements() -> None:
    buffers = ["memref<3xi1, 1>", "memref<3xvector<3xf32>, 2>", "memref<3xi24, 3>", "memref<3xcomplex<f64>, 4>"]
    body = "".join(f"%a{n} = memref.alloc() {{alignment = 128}} : {type_}\n" for n, type_ in enumerate(buffers))
    out, plans = rewrite(main(body), arena=True)
    assert [plan.planned_bytes for plan in plans] == [3, 48, 12, 48]
    assert out.count("alignment = 128") == 4


def test_an_arena_is_allocated_only_on_the_path_that_needs_it() -> None:
    out = managed(main("scf.if %false {\n%a = new 1\n%b = new 2\n}"), arena=True)
    assert run_clean(out, []).mallocs == 0


def test_an_arena_outlives_the_branch_that_yields_a_part_of_it() -> None:
    branch = """
    %outer = memref.alloca() : T
    %r = scf.if %true -> T {
      %a = new 1
      %b = new 2
      scf.yield %a : T
    } else { scf.yield %outer : T }
    show %r"""
    run_clean(managed(main(branch), arena=True), [1])


def test_the_levels_of_a_recursion_do_not_each_hold_a_dead_temporary() -> None:
    function = """func.func private @f(%n: index) {
      %large = memref.alloc() : memref<1024xindex>
      memref.store %c1, %large[%c0] : memref<1024xindex>
      %one = memref.load %large[%c0] : memref<1024xindex>
      %m = arith.subi %n, %one : index
      %more = arith.cmpi ne, %m, %c0 : index
      scf.if %more { func.call @f(%m) : (index) -> () }
      %small = new 1
      show %small
      return
    }"""
    out = managed(function + main("call @f(%c4) : (index) -> ()"), arena=True)
    assert run_clean(out, [1] * 4).peak_bytes < 2 * 8192


def test_lifetimes_are_reported_without_a_change() -> None:
    module = parse(expand(CHAIN.replace("return", "%d = memref.alloc(%c1) : memref<?xi8>\nreturn")))
    before = str(module)
    (function,) = lifetimes(module)
    c, a, b, d = function.allocations
    assert (function.function, a.bytes, d.bytes) == ("main", 64, None)
    assert a.first < a.last == b.first < b.last == c.first < c.last <= function.positions
    assert str(module) == before


def late_result(size: int) -> str:
    """A large temporary, then a small one, and from that the result."""
    function = f"""func.func @f() -> memref<{size}xi32> {{
      %large = memref.alloc() : memref<1024xi32>
      %seven = arith.constant 7 : i32
      linalg.fill ins(%seven : i32) outs(%large : memref<1024xi32>)
      %small = memref.alloc() : T
      %front = memref.subview %large[0] [16] [1] : memref<1024xi32> to memref<16xi32, strided<[1]>>
      memref.copy %front, %small : memref<16xi32, strided<[1]>> to T
      %result = memref.alloc() : memref<{size}xi32>
      memref.store %seven, %result[%c0] : memref<{size}xi32>
      show %small
      return %result : memref<{size}xi32>
    }}
    """
    return expand(function + main(f"%r = call @f() : () -> memref<{size}xi32>"))


def test_most_of_an_arena_is_freed_before_a_large_result_is_made() -> None:
    out, plans = rewrite(late_result(1024), arena=True)
    assert [plan.planned_bytes for plan in plans] == [4096, 64]
    assert run_clean(out, [7]).peak_bytes < 4096 + 512


def test_a_small_result_is_not_worth_a_second_arena() -> None:
    assert len(rewrite(late_result(16), arena=True)[1]) == 1


LARGE = """%large = memref.alloc() : memref<1024xindex>
    memref.store %c1, %large[%c0] : memref<1024xindex>
    %one = memref.load %large[%c0] : memref<1024xindex>"""
AGAIN = "func.call @f(%m) : (index) -> ()"


@pytest.mark.parametrize("arena", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        f"%trips = arith.minui %n, %c2 : index\nscf.for %i = %c0 to %trips step %c1 {{\n{LARGE}\n{AGAIN}\n}}",
        f"%more = arith.cmpi ne, %n, %c0 : index\nscf.if %more {{\n{AGAIN}\n{LARGE}\n}} else {{\n{LARGE}\n}}",
    ],
    ids=["loop", "arms"],
)
def test_a_temporary_does_not_leave_a_region_that_recurses(body: str, arena: bool) -> None:
    function = f"func.func private @f(%n: index) {{\n%m = arith.subi %n, %c1 : index\n{body}\nreturn\n}}"
    assert run_clean(managed(function + main("call @f(%c4) : (index) -> ()"), arena=arena), []).peak_bytes < 2 * 8192
