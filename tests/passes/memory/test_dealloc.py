"""Frees within one function."""

import pytest

from inplace._analysis.buffers.liveness import MANY
from inplace._analysis.buffers.ownership import MANY_ARMS
from tests.passes.memory.managing import has_flags, in_order, main, managed, run_clean

pytestmark = pytest.mark.llvm
BYTES = 64


def test_a_buffer_is_allocated_at_its_first_use_and_freed_after_its_last() -> None:
    out = managed(
        main("""
        %late = memref.alloc() : T
        %a = new 1
        %b = new 2
        %view = memref.cast %a : T to memref<?xi32>
        memref.copy %view, %b : memref<?xi32> to T
        memref.copy %b, %late : T to T
        show %late""")
    )
    assert run_clean(out, [1]).peak_bytes == 2 * BYTES


def test_a_choice_and_a_swapping_loop_need_no_flag() -> None:
    out = managed("""
    func.func @swap(%given: T, %choice: index) {
      %a = new 1
      %b = new 2
      %c = arith.cmpi eq, %choice, %c0 : index
      %s = arith.select %c, %a, %b : T
      %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %s, %y = %given) -> (T, T) {
        scf.yield %y, %x : T, T
      }
      show %r#1
      return
    }
    func.func @main() {
      %g = new 3
      call @swap(%g, %c1) : (T, index) -> ()
      return
    }""")
    run_clean(out, [2])
    assert not has_flags(out)


FRESH_EACH_TRIP = """
    %a = new 1
    %r = scf.for %i = %c0 to TRIPS step %c1 iter_args(%x = %a) -> T {
      show %x
      %f = new 2
      scf.yield %f : T
    }
    show %r
"""


def test_a_loop_takes_over_an_init_that_dies() -> None:
    out = managed(main(FRESH_EACH_TRIP.replace("TRIPS", "%c3")))
    assert run_clean(out, [1, 2, 2, 2]).peak_bytes == BYTES
    assert not has_flags(out)


@pytest.mark.parametrize(("trips", "expected"), [("%c0", [1, 1]), ("%c2", [1, 2, 2, 1])])
def test_a_loop_borrows_an_init_that_lives_on(trips: str, expected: list[int]) -> None:
    out = managed(main(FRESH_EACH_TRIP.replace("TRIPS", trips) + "show %a"))
    run_clean(out, expected)
    assert has_flags(out)


def test_an_arm_frees_the_buffer_it_replaces() -> None:
    out = managed(
        main("""
        %a = new 1
        %r = scf.if %false -> T { scf.yield %a : T } else {
          %f = new 2
          scf.yield %f : T
        }
        show %r""")
    )
    assert run_clean(out, [2]).peak_bytes == BYTES
    assert not has_flags(out)


@pytest.mark.parametrize(("condition", "expected"), [("%true", [1, 2]), ("%false", [])])
def test_a_missing_else_is_made_to_free(condition: str, expected: list[int]) -> None:
    out = managed(main(f"%a = new 1\nscf.if {condition} {{\nshow %a\n%b = new 2\nshow %b\n}}"))
    assert run_clean(out, expected).peak_bytes == BYTES


def test_addresses_tell_which_buffer_a_yielded_choice_is() -> None:
    out = managed(
        main("""
        %a = new 1
        %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %a) -> T {
          %f = new 2
          %take = arith.cmpi eq, %i, %c2 : index
          %s = arith.select %take, %f, %x : T
          show %s
          scf.yield %s : T
        }
        show %r""")
    )
    assert run_clean(out, [1, 1, 2, 2, 2]).peak_bytes == 2 * BYTES


def test_a_buffer_yielded_twice_shifts_through_a_long_register() -> None:
    types = ", ".join(["T"] * 8)
    out = managed(
        main(f"""
        %a = new 1
        %c9 = arith.constant 9 : index
        %r:8 = scf.for %i = %c0 to %c9 step %c1 iter_args({", ".join(f"%x{n} = %a" for n in range(8))}) -> ({types}) {{
          %f = new 2
          show %x7
          scf.yield %f, %f, {", ".join(f"%x{n}" for n in range(1, 7))} : {types}
        }}
        show %r#7""")
    )
    run_clean(out, [1] * 7 + [2] * 3)


def test_affine_loops_and_branches_carry_flags() -> None:
    out = managed(
        main("""
        %a = new 1
        %r = affine.for %i = 0 to 3 iter_args(%x = %a) -> T {
          %y = affine.if affine_set<(d) : (d - 1 == 0)>(%i) -> T {
            %f = new 2
            affine.yield %f : T
          } else { affine.yield %x : T }
          affine.yield %y : T
        }
        show %r
        show %a""")
    )
    run_clean(out, [2, 1])


def test_a_buffer_outlives_the_alloca_scope_that_returns_it() -> None:
    out = managed(main("%r = memref.alloca_scope -> T {\n%a = new 1\nmemref.alloca_scope.return %a : T\n}\nshow %r"))
    assert in_order(out, "memref.load", "memref.dealloc")


@pytest.mark.parametrize(("enter", "expected"), [("%true", [1, 2]), ("%false", [1])])
def test_an_irreducible_loop_with_an_unreachable_block(enter: str, expected: list[int]) -> None:
    out = managed(
        main(f"""
        %a = new 1
        cf.cond_br {enter}, ^left(%a : T), ^right(%a : T)
        ^left(%x: T):
        show %x
        %f = new 2
        cf.br ^right(%f : T)
        ^dead:
        cf.br ^right(%a : T)
        ^right(%y: T):
        show %y
        cf.cond_br %false, ^left(%y : T), ^end
        ^end:""")
    )
    run_clean(out, expected)


def test_many_buffers_that_live_through_many_blocks_are_freed_on_every_exit() -> None:
    count = MANY + 2
    body = "".join(f"%a{n} = new {n}\n" for n in range(count))
    body += "".join(f"cf.br ^b{n}\n^b{n}:\n" for n in range(count))
    body += "cf.cond_br %early, ^leave, ^stay\n^leave:\nreturn %a1 : T\n^stay:\n"
    body += "".join(f"show %a{n}\n" for n in range(count))
    calls = "".join(f"%r{c} = call @f(%{c}) : (i1) -> T\nshow %r{c}\n" for c in ("true", "false"))
    out = managed(f"func.func @f(%early: i1) -> T {{\n{body}cf.br ^end\n^end:\nreturn %a2 : T\n}}\n{main(calls)}")
    run_clean(out, [1, *range(count), 2])


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("leaves_first", [False, True])
def test_many_early_exits_share_their_frees(is_shared: bool, leaves_first: bool) -> None:
    count = 2 * MANY
    leave = "cf.br ^end({} : T)" if is_shared else "return {} : T"
    body = ""
    for n in range(count):
        body += f"%a{n} = new {n}\n%k{n} = arith.constant {n} : index\n"
        body += f"%go{n} = arith.cmpi {'eq' if leaves_first else 'ne'}, %stop, %k{n} : index\n"
        body += f"cf.cond_br %go{n}, ^x{n}, ^b{n}\n" if leaves_first else f"cf.cond_br %go{n}, ^b{n}, ^x{n}\n"
        body += f"^x{n}:\n{leave.format(f'%a{max(n - 1, 0)}')}\n^b{n}:\n"
    body += "".join(f"show %a{n}\n" for n in reversed(range(count)))
    body += f"%last = new 7\n{leave.format('%last')}\n" + "^end(%r: T):\nreturn %r : T\n" * is_shared
    stops = (0, 5, count - 1, count)
    calls = "".join(
        f"%s{n} = arith.constant {n} : index\n%r{n} = call @f(%s{n}) : (index) -> T\nshow %r{n}\n" for n in stops
    )
    out = managed(f"func.func @f(%stop: index) -> T {{\n{body}}}\n{main(calls)}")
    assert out.count("memref.dealloc") < count * count // 10
    run_clean(out, [0, 4, count - 2, *reversed(range(count)), 7])


def test_many_buffers_that_die_in_a_switch_of_many_cases_are_freed_after_it() -> None:
    count = MANY_ARMS + 2
    body = "".join(f"%a{n} = new {n}\n" for n in range(count)) + "%r = scf.index_switch %c2 -> T\n"
    body += "".join(f"case {n} {{\nshow %a{n}\n%b = new 50\nscf.yield %b : T\n}}\n" for n in range(count))
    out = managed(main(body + "default {\nscf.yield %a0 : T\n}\nshow %r"))
    assert out.count("memref.dealloc") < 2 * count
    run_clean(out, [2, 50])


def test_scratch_buffers_leave_loops_if_their_size_allows() -> None:
    out = managed(
        main("""
        %outer = memref.alloc(%c2) : memref<?xi32>
        scf.for %i = %c1 to %c4 step %c1 {
          %fixed = new 1
          %axis = arith.constant 0 : index
          %n = memref.dim %outer, %axis : memref<?xi32>
          %invariant = memref.alloc(%n) : memref<?xi32>
          %growing = memref.alloc(%i) : memref<?xi32>
          show %fixed
        }""")
    )
    assert run_clean(out, [1, 1, 1]).mallocs == 1 + 1 + 1 + 3


@pytest.mark.parametrize(
    ("loop", "guard"),
    [
        ("scf.for %i = %c0 to %n step %c1", ""),
        ("scf.for %i = %c1 to %c1 step %c1", ""),
        ("affine.for %i = 0 to %n", ""),
        ("scf.for %i = %c0 to %c2 step %c1", "func.call @check(%size) : (index) -> ()"),
    ],
)
def test_a_dynamic_size_stays_where_it_is_known_to_be_valid(loop: str, guard: str) -> None:
    body = f"%size = arith.subi %n, %c1 : index\n{loop} {{\n{guard}\n%a = memref.alloc(%size) : memref<?xi32>\n}}"
    out = managed(f"func.func private @check(index)\nfunc.func @f(%n: index) {{\n{body}\nreturn\n}}")
    assert in_order(out, ".for", "memref.alloc")


def test_a_scratch_buffer_leaves_a_loop_of_blocks() -> None:
    out = managed(
        main("""
        cf.br ^loop(%c0 : index)
        ^loop(%i: index):
        %a = new 1
        show %a
        %next = arith.addi %i, %c1 : index
        %more = arith.cmpi ult, %next, %c3 : index
        cf.cond_br %more, ^loop(%next : index), ^end
        ^end:""")
    )
    assert run_clean(out, [1, 1, 1]).mallocs == 1


def test_a_parallel_iteration_keeps_its_own_buffer() -> None:
    out = managed(main("scf.forall (%i) in (2) {\nscf.for %j = %c0 to %c2 step %c1 {\n%a = new 1\nshow %a\n}\n}"))
    assert run_clean(out, [1] * 4).mallocs == 2


def test_a_free_on_one_path_only_is_completed() -> None:
    run_clean(managed(main("%a = new 1\nshow %a\nscf.if %false { memref.dealloc %a : T }")), [1])


def test_a_free_of_an_argument_stays_and_the_caller_adds_none() -> None:
    consume = "func.func @consume(%x: T) {\nshow %x\nmemref.dealloc %x : T\nreturn\n}\n"
    run_clean(managed(consume + main("%a = new 1\ncall @consume(%a) : (T) -> ()"), arena=True), [1])


def test_a_byte_buffer_outlives_the_parts_carved_from_it() -> None:
    out = managed(
        main("""
        %bytes = memref.alloc() : memref<128xi8>
        %c64 = arith.constant 64 : index
        %low = memref.view %bytes[%c0][] : memref<128xi8> to T
        %high = memref.view %bytes[%c64][] : memref<128xi8> to T
        %one = new 1
        memref.copy %one, %high : T to T
        %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%x = %high) -> T {
          %f = new 2
          %s = arith.select %true, %x, %f : T
          scf.yield %s : T
        }
        show %r""")
    )
    run_clean(out, [1])


def test_a_buffer_outlives_the_tensors_and_tokens_made_from_it() -> None:
    out = managed(
        main("""
        %a = new 1
        %t = bufferization.to_tensor %a : T to tensor<16xi32>
        %sum = arith.addi %t, %t : tensor<16xi32>
        %token = "other.start"() ({ "other.read"(%sum) : (tensor<16xi32>) -> () }) : () -> !other.token
        "other.wait"(%token) : (!other.token) -> ()""")
    )
    assert in_order(out, "other.wait", "memref.dealloc")


@pytest.mark.parametrize(
    "escape",
    [
        "%t = bufferization.to_tensor %a : T to tensor<16xi32>\nreturn %t : tensor<16xi32>",
        "memref.store %a, %table[] : memref<T>\nreturn %other : tensor<16xi32>",
        '%p = memref.extract_aligned_pointer_as_index %a : T -> index\n"other.keep"(%p) : (index) -> ()\nreturn %other : tensor<16xi32>',
    ],
)
def test_a_buffer_that_escapes_is_left_alone(escape: str) -> None:
    header = "func.func @f(%table: memref<T>, %other: tensor<16xi32>) -> tensor<16xi32> {\n"
    out = managed(f"{header}%a = new 1\n{escape}\n}}", arena=True)
    assert "memref.dealloc" not in out
    assert "memref.view" not in out
