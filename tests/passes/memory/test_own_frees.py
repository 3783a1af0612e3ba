"""Programs that free some buffers themselves."""

import pytest

from tests.passes.memory.managing import expand, main, manage, managed, run_clean, with_outside_caller

pytestmark = [pytest.mark.llvm, pytest.mark.parametrize("arena", [False, True])]
both_ways = pytest.mark.parametrize("condition", ["%true", "%false"])

MANUAL = "%m = memref.alloc() {bufferization.manual_deallocation} : T\n%two = new 2\nmemref.copy %two, %m : T to T\n"
FREE_IF = "func.func VISIBILITY @f(%x: T, %c: i1) {\nshow %x\nscf.if %c { memref.dealloc %x : T }\nreturn\n}\n"


def test_a_manual_allocation_and_its_free_stay(arena: bool) -> None:
    out = managed(main(MANUAL + "show %m\nmemref.dealloc %m {bufferization.manual_deallocation} : T"), arena=arena)
    run_clean(out, [2])
    assert out.count("manual_deallocation") == 2


def test_a_manual_allocation_gets_no_free(arena: bool) -> None:
    body = "%m = memref.alloc() {bufferization.manual_deallocation} : T\n%c = bufferization.clone %m {bufferization.manual_deallocation} : T to T"
    assert "memref.dealloc" not in managed(main(body), arena=arena)


@both_ways
def test_a_free_of_ours_or_a_foreign_buffer(arena: bool, condition: str) -> None:
    body = f"""{MANUAL}%a = new 1
    %s = arith.select {condition}, %a, %m : T
    show %s
    memref.dealloc %s : T
    scf.if {condition} {{ memref.dealloc %m : T }}"""
    run_clean(managed(main(body), arena=arena), [1 if condition == "%true" else 2])


@both_ways
@pytest.mark.parametrize("visibility", ["private", ""])
def test_a_callee_frees_its_argument_on_request(arena: bool, condition: str, visibility: str) -> None:
    body = f"{MANUAL}%a = new 1\ncall @f(%a, {condition}) : (T, i1) -> ()\ncall @f(%m, %true) : (T, i1) -> ()"
    run_clean(managed(FREE_IF.replace("VISIBILITY", visibility) + main(body), arena=arena), [1, 2])


def test_a_public_function_still_frees_what_an_outside_caller_gives(arena: bool) -> None:
    body = "%a = new 1\nfunc.call @f(%a, %true) : (T, i1) -> ()"
    out = managed(FREE_IF.replace("VISIBILITY", "") + main(body).replace("@main", "@g"), arena=arena)
    run_clean(with_outside_caller(out, body), [1])


@both_ways
def test_a_recursion_frees_one_of_two_arguments(arena: bool, condition: str) -> None:
    function = """func.func private @f(%x: T, %y: T, %n: index) {
      %done = arith.cmpi eq, %n, %c0 : index
      scf.if %done { memref.dealloc %x : T } else {
        show %x
        %less = arith.subi %n, %c1 : index
        func.call @f(%y, %x, %less) : (T, T, index) -> ()
      }
      return
    }"""
    body = f"""{MANUAL}%a = new 1
    %n = arith.select {condition}, %c1, %c2 : index
    call @f(%m, %a, %n) : (T, T, index) -> ()
    scf.if {condition} {{ memref.dealloc %m : T }}"""
    run_clean(managed(function + main(body), arena=arena), [2] if condition == "%true" else [2, 1])


@both_ways
def test_a_known_indirect_callee_frees_its_argument(arena: bool, condition: str) -> None:
    body = f"%a = new 1\n%f = func.constant @f : (T, i1) -> ()\ncall_indirect %f(%a, {condition}) : (T, i1) -> ()"
    run_clean(managed(FREE_IF.replace("VISIBILITY", "private") + main(body), arena=arena), [1])


def test_an_unknown_indirect_callee_may_free_its_argument(arena: bool) -> None:
    apply = (
        "func.func private @apply(%f: (T, i1) -> (), %x: T) {\ncall_indirect %f(%x, %true) : (T, i1) -> ()\nreturn\n}"
    )
    body = "%a = new 1\n%f = func.constant @f : (T, i1) -> ()\ncall @apply(%f, %a) : ((T, i1) -> (), T) -> ()"
    run = manage(expand(FREE_IF.replace("VISIBILITY", "private") + apply + main(body)), arena=arena)
    run_clean(str(run.module), [1])
    assert ["called indirectly" in str(warning) for warning in run.warnings] == [True]


def test_a_callee_frees_the_buffer_of_a_tensor(arena: bool) -> None:
    function = """func.func private @f(%t: tensor<16xi32>) {
      %m = bufferization.to_buffer %t : tensor<16xi32> to T
      memref.dealloc %m : T
      return
    }"""
    body = "%a = new 1\n%t = bufferization.to_tensor %a : T to tensor<16xi32>\ncall @f(%t) : (tensor<16xi32>) -> ()"
    assert managed(function + main(body), arena=arena).count("memref.dealloc") == 1


@both_ways
def test_a_dealloc_op_spares_what_it_retains_and_says_so(arena: bool, condition: str) -> None:
    body = f"""{MANUAL}%a = new 1
    %b = new 3
    %s = arith.select {condition}, %a, %m : T
    %owned:2 = bufferization.dealloc (%a, %m, %m : T, T, T) if (%true, %true, %true) retain (%s, %b : T, T)
    %first = arith.extui %owned#0 : i1 to i32
    %second = arith.extui %owned#1 : i1 to i32
    vector.print %first : i32
    vector.print %second : i32
    show %s
    bufferization.dealloc (%s : T) if (%owned#0)"""
    run_clean(managed(main(body), arena=arena), [1, 0, 1 if condition == "%true" else 2])


@pytest.mark.parametrize("start", ["%a", "%m"])
def test_a_callee_grows_and_shrinks_a_buffer(arena: bool, start: str) -> None:
    function = """func.func @resize(%x: memref<?xi32>, %n: index) -> memref<?xi32> {
      %y = memref.realloc %x(%n) : memref<?xi32> to memref<?xi32>
      return %y : memref<?xi32>
    }"""
    body = f"""{MANUAL}%a = new 2
    %first = memref.cast {start} : T to memref<?xi32>
    %last = scf.for %i = %c1 to %c4 step %c1 iter_args(%x = %first) -> memref<?xi32> {{
      %y = func.call @resize(%x, %i) : (memref<?xi32>, index) -> memref<?xi32>
      scf.yield %y : memref<?xi32>
    }}
    %r = memref.realloc %last : memref<?xi32> to T
    show %r
    {"memref.dealloc %m : T" * (start == "%a")}"""
    run_clean(managed(function + main(body), arena=arena), [2])


def test_an_unknown_op_may_call_a_function_that_frees(arena: bool) -> None:
    body = '%a = new 1\n"other.call"(%true, %a) {target = @f} : (i1, T) -> ()'
    assert managed(FREE_IF.replace("VISIBILITY", "private") + main(body), arena=arena).count("memref.dealloc") == 1
