"""One plan for the module: each program prints what it did, makes no malloc, and stays within its workspace."""

import re
import warnings

import pytest

import inplace
from tests.passes.memory.managing import expand, main, run_clean
from tests.passes.memory.sized_programs import sized_program
from tests.support.batch import execute_batch
from tests.support.execution import Run, execute
from tests.support.linking import link
from tests.support.workspaces import with_guarded_main

pytestmark = pytest.mark.llvm


def spelled(text: str) -> str:
    """`D` is a dynamic buffer, `%a = make %n 7` one of %n sevens, and `sum %a` prints the sum of its elements."""
    text = re.sub(
        r"(%\w+) = make (%[\w#]+) (\d+)",
        r"\1 = memref.alloc(\2) : D\n\1_value = arith.constant \3 : i32\nlinalg.fill ins(\1_value : i32) outs(\1 : D)",
        text,
    )
    text = re.sub(r"\bsum (%[\w#]+)", r"func.call @sum(\1) : (D) -> ()", text) + SUM * ("sum %" in text)
    return expand(re.sub(r"\bD\b", "memref<?xi32>", text))


SUM = """
func.func private @sum(%x: D) {
  %n = memref.dim %x, %c0 : D
  %zero = arith.constant 0 : i32
  %all = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> i32 {
    %e = memref.load %x[%i] : D
    %t = arith.addi %s, %e : i32
    scf.yield %t : i32
  }
  vector.print %all : i32
  return
}"""


def dynamic(body: str, others: str = "") -> str:
    """The body of a public @f, with a buffer %x of size %n, which is called with 0, 3 and 40."""
    calls = "".join(
        f"%n{n} = arith.constant {n} : index\n%x{n} = make %n{n} 1\ncall @f(%x{n}) : (D) -> ()\n" for n in (0, 3, 40)
    )
    return f"func.func @f(%x: D) {{\n%n = memref.dim %x, %c0 : D\n{body}\nreturn\n}}\n{others}\n{main(calls)}"


def planned(text: str, **options) -> str:
    return str(inplace.bufferize(spelled(text), bufferize_function_boundaries=True, **options))


def static_bytes(buffers: str) -> int:
    return int(re.search(r"@main_workspace_bytes.*\n.*constant (\d+)", buffers)[1])


COUNTED = "%v = arith.index_cast %i : index to i32\n%new = memref.alloc() : T\nlinalg.fill ins(%v : i32) outs(%new : T)"

# With the most buffers of type T that its workspace may have room for.
STATIC = {
    "carried": (2, f"""%a = new 9
        %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %a) -> T {{
          {COUNTED}
          show %x
          scf.yield %new : T }}
        show %r"""),
    "carried for two trips": (3, f"""%a = new 8
        %b = new 9
        %r:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %a, %y = %b) -> (T, T) {{
          {COUNTED}
          show %x
          scf.yield %y, %new : T, T }}
        show %r#0
        show %r#1"""),
    "kept for any number of trips": (3, f"""%a = new 9
        %r:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%best = %a, %x = %a) -> (T, T) {{
          {COUNTED}
          show %x
          show %best
          %first = arith.cmpi eq, %i, %c0 : index
          %kept = arith.select %first, %new, %best : T
          scf.yield %kept, %new : T, T }}
        show %r#0"""),
    "the init is needed again": (3, f"""%a = new 9
        %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %a) -> T {{
          show %a
          {COUNTED}
          show %x
          scf.yield %new : T }}"""),
    "the init serves each trip of an outer loop": (3, f"""%a = new 9
        scf.for %j = %c0 to %c2 step %c1 {{
          %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a) -> T {{
            {COUNTED}
            show %x
            scf.yield %new : T }} }}"""),
    "an outer loop holds an older one": (3, f"""%a = new 9
        %s = scf.for %j = %c0 to %c3 step %c1 iter_args(%old = %a) -> T {{
          %r = scf.for %i = %j to %c4 step %c1 iter_args(%x = %old) -> T {{
            {COUNTED}
            show %x
            scf.yield %new : T }}
          show %old
          scf.yield %r : T }}"""),
    "a view of the old one is taken early": (2, f"""%a = new 9
        %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %a) -> T {{
          %view = memref.subview %x[3] [1] [1] : T to memref<1xi32, strided<[1], offset: 3>>
          {COUNTED}
          %e = memref.load %view[%c0] : memref<1xi32, strided<[1], offset: 3>>
          vector.print %e : i32
          scf.yield %new : T }}"""),
    "two that are renewed in turn": (3, """%a = new 8
        %b = new 9
        %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b) -> (T, T) {
          %p = memref.alloc() : T
          linalg.add ins(%x, %y : T, T) outs(%p : T)
          %q = memref.alloc() : T
          linalg.add ins(%p, %y : T, T) outs(%q : T)
          scf.yield %p, %q : T, T }
        show %r#0
        show %r#1"""),
    "while": (2, f"""%a = new 9
        %r:2 = scf.while (%k = %c0, %x = %a) : (index, T) -> (index, T) {{
          %more = arith.cmpi slt, %k, %c4 : index
          scf.condition(%more) %k, %x : index, T
        }} do {{ ^bb0(%i: index, %y: T):
          {COUNTED}
          show %y
          %next = arith.addi %i, %c1 : index
          scf.yield %next, %new : index, T }}
        show %r#1"""),
    "blocks": (2, f"""%a = new 9
        cf.br ^loop(%c0, %a : index, T)
        ^loop(%i: index, %x: T):
          {COUNTED}
          show %x
          %next = arith.addi %i, %c1 : index
          %more = arith.cmpi slt, %next, %c4 : index
          cf.cond_br %more, ^loop(%next, %new : index, T), ^end
        ^end:
          show %x"""),
    "arms": (2, """%r = scf.if %false -> T {
          %t = new 1
          %a = new 2
          show %t
          scf.yield %a : T
        } else {
          %b = new 3
          %u = new 4
          show %u
          scf.yield %b : T }
        show %r"""),
    "conditional updates": (2, "%r0 = new 0\n" + "".join(f"""
        %r{k} = scf.if %{'true' if k % 3 else 'false'} -> T {{
          %a = new {k}
          show %r{k - 1}
          scf.yield %a : T
        }} else {{ scf.yield %r{k - 1} : T }}""" for k in range(1, 9)) + "\nshow %r8"),
    "nested parallel loops": (2 + 2 * 4, """scf.forall (%i) = (1) to (5) step (2) {
          %a = new 1
          scf.parallel (%j, %k) = (%c0, %c2) to (%c2, %c4) step (%c1, %c1) {
            %b = new 2
            show %a
            show %b } }"""),
    "the program frees it": (1, "%a = new 1\nshow %a\nmemref.dealloc %a : T\n%b = new 2\nshow %b"),
}  # fmt: skip

HELPER = """func.func private @longer(%y: D) -> D {
  %m = memref.dim %y, %c0 : D
  %k = arith.addi %m, %c2 : index
  %t = make %k 5
  %r = make %k 6
  sum %t
  sum %y
  return %r : D
}"""

DYNAMIC = {
    "products": dynamic("""%nn = arith.muli %n, %n : index
        %a = make %n 1
        %b = make %nn 2
        sum %a
        %c = make %c4 3
        %d = make %n 4
        sum %b
        sum %c
        sum %d"""),
    "remainder tiles": dynamic("""scf.for %i = %c0 to %n step %c4 {
          %m = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]
          %a = make %m 1
          %b = make %m 2
          sum %a
          sum %b }"""),
    "a triangle": dynamic("""scf.for %i = %c0 to %n step %c1 {
          %up = arith.addi %i, %c1 : index
          %down = arith.subi %n, %i : index
          %a = make %up 1
          %b = make %down 2
          sum %a
          sum %b }"""),
    "negative where it is not allocated": dynamic("""%a = make %n 1
        %m = arith.subi %n, %c4 : index
        %long = arith.cmpi sgt, %n, %c4 : index
        scf.if %long {
          %b = make %m 2
          %c = make %n 3
          sum %b
          sum %c }
        sum %a"""),
    "carried": dynamic("""%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%y = %x) -> D {
          %m = memref.dim %y, %c0 : D
          %new = memref.alloc(%m) : D
          linalg.add ins(%y, %y : D, D) outs(%new : D)
          sum %y
          scf.yield %new : D }
        sum %r"""),
    "growing": dynamic("""%r = scf.for %i = %c0 to %n step %c2 iter_args(%y = %x) -> D {
          %m = memref.dim %y, %c0 : D
          %k = arith.addi %m, %c3 : index
          %new = make %k 2
          %other = make %k 3
          sum %y
          sum %other
          scf.yield %new : D }
        sum %r"""),
    "below the condition of a while": dynamic("""%r = scf.while (%k = %c0) : (index) -> index {
          %more = arith.cmpi slt, %k, %n : index
          scf.condition(%more) %k : index
        } do { ^bb0(%i: index):
          %next = arith.addi %i, %c1 : index
          %a = make %next 1
          %b = make %next 2
          sum %a
          sum %b
          scf.yield %next : index }"""),
    "narrow integers": dynamic("""%small = arith.index_cast %n : index to i32
        %twice = arith.addi %small, %small : i32
        %m = arith.index_cast %twice : i32 to index
        %a = make %m 1
        %b = make %n 2
        sum %a
        sum %b"""),
    "parallel": dynamic("""scf.forall (%i) in (%n) {
          %a = make %n 1
          %b = make %c3 2
          sum %a
          sum %b }"""),
    "calls that return new buffers": dynamic("""%a = call @longer(%x) : (D) -> D
        %b = call @longer(%a) : (D) -> D
        %m = memref.dim %b, %c0 : D
        %c = make %m 7
        sum %a
        sum %b
        sum %c""", HELPER),
    "a loop carries a call's result": dynamic("""%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%y = %x) -> D {
          %new = func.call @like(%y) : (D) -> D
          sum %y
          scf.yield %new : D }
        sum %r""", """func.func private @like(%y: D) -> D {
          %m = memref.dim %y, %c0 : D
          %r = memref.alloc(%m) : D
          linalg.add ins(%y, %y : D, D) outs(%r : D)
          return %r : D }"""),
    "a callee's integer argument": dynamic("""scf.for %i = %c0 to %n step %c1 {
          func.call @g(%i) : (index) -> () }""", """func.func private @g(%m: index) {
          %a = make %m 1
          %odd = arith.index_cast %m : index to i1
          scf.if %odd {
            %b = make %m 2
            sum %b }
          sum %a
          return }"""),
}  # fmt: skip


def printed(text: str) -> list[str]:
    return execute(planned(text)).printed


@pytest.mark.parametrize("name", STATIC)
def test_static_buffers_fit_in_few_slots(name):
    most, text = STATIC[name][0], main(STATIC[name][1])
    buffers = planned(text, workspace=True)
    assert run_clean(with_guarded_main(buffers), printed(text)).mallocs == 1
    assert static_bytes(buffers) == most * 64


@pytest.mark.parametrize("name", DYNAMIC)
def test_dynamic_buffers_lie_in_the_workspace(name):
    buffers = planned(DYNAMIC[name], workspace=True, verify=True)
    assert "memref.alloc(" not in buffers
    assert re.search(r"@f_workspace_bytes\(%\w+: index\) -> index", buffers)
    run_clean(with_guarded_main(buffers), printed(DYNAMIC[name]))


@pytest.mark.parametrize("seed", range(8))
def test_a_random_program_prints_what_it_did_and_leaks_nothing(seed):
    text = sized_program(seed)
    versions = [planned(text), planned(text, arena=True), with_guarded_main(planned(text, workspace=True))]
    reference, *runs = (outcomes[0] for outcomes in execute_batch(versions))
    for run in runs:
        assert isinstance(run, Run), run
        assert (run.printed, run.leaked_bytes) == (reference.printed, 0)


def test_iterations_of_a_parallel_loop_have_different_bytes():
    loop = """scf.forall (%i, %j) = (1, 0) to (5, 3) step (2, 1) {
      %a = new 1
      %p = memref.extract_aligned_pointer_as_index %a : T -> index
      vector.print %p : index }"""
    run = execute(planned(main(loop), arena=True))
    addresses = sorted(map(int, run.printed))
    assert (run.mallocs, [address - addresses[0] for address in addresses]) == (1, list(range(0, 6 * 64, 64)))


@pytest.mark.parametrize("guard", ["scf.if %false", "scf.for %i = %c0 to %trips step %c1"])
@pytest.mark.parametrize("option", ["arena", "workspace"])
def test_a_huge_size_that_is_never_allocated_is_not_reserved(guard, option):
    callee = f"func.func private @g(%m: index, %trips: index) {{\n%s = new 1\n{guard} {{\n%a = make %m 2\nsum %a\n}}\nshow %s\nreturn\n}}"
    text = callee + main("%huge = arith.constant 10000000000000 : index\ncall @g(%huge, %c0) : (index, index) -> ()")
    buffers = planned(text, **{option: True})
    run_clean(with_guarded_main(buffers) if option == "workspace" else buffers, [1])


def test_sizes_that_depend_on_data_share_a_later_arena():
    text = """%count = memref.alloc() : memref<2xindex>
        linalg.fill ins(%c3 : index) outs(%count : memref<2xindex>)
        %m = memref.load %count[%c1] : memref<2xindex>
        %k = arith.addi %m, %m : index
        %a = make %m 1
        %b = make %k 2
        %c = make %m 3
        sum %a
        sum %b
        sum %c"""
    assert run_clean(with_guarded_main(planned(main(text), workspace=True)), [3, 12, 9]).mallocs == 2


def test_a_use_of_a_size_keeps_no_buffer_alive():
    text = """func.func @f(%n: index, %c: i1) -> index {
        %r = scf.if %c -> D {
          %a = make %n 1
          scf.yield %a : D
        } else {
          %b = make %c2 2
          scf.yield %b : D }
        sum %r
        %later = new 3
        %size = memref.dim %r, %c0 : D
        return %size : index
    }"""
    buffers = planned(text, dealloc=True)
    assert buffers.index("memref.dealloc") < buffers.index("memref<16xi32>")


# Functions

TEMPORARY = "{\n%t = new 5\nshow %t\nshow %y\nreturn\n}\n"
CALLS = "%a = new 1\n%b = new 2\nCALL\nshow %b"
INDIRECT = (
    "%p = func.constant @g : (T) -> ()\n%q = arith.select %true, %p, %p : (T) -> ()\ncall_indirect %q(%a) : (T) -> ()"
)


@pytest.mark.parametrize("visibility", ["", "private"])
def test_a_function_whose_address_is_taken_allocates_only_when_called_by_it(visibility):
    text = f"func.func {visibility} @g(%y: T) {TEMPORARY}" + main(
        CALLS.replace("CALL", f"{INDIRECT}\ncall @g(%b) : (T) -> ()")
    )
    assert run_clean(with_guarded_main(planned(text, workspace=True)), [5, 1, 5, 2, 2]).mallocs == 2


def test_modules_that_are_bufferized_apart_link():
    library = """func.func @double(%x: tensor<?xi32>) -> i32 {
      %n = tensor.dim %x, %c0 : tensor<?xi32>
      %e = tensor.empty(%n) : tensor<?xi32>
      %d = linalg.add ins(%x, %x : tensor<?xi32>, tensor<?xi32>) outs(%e : tensor<?xi32>) -> tensor<?xi32>
      %r = tensor.extract %d[%c0] : tensor<?xi32>
      return %r : i32
    }"""
    user = "func.func private @double(tensor<?xi32> {bufferization.access = \"read\"}) -> i32\nfunc.func private @abs(i32) -> i32\n" + main("""
      %v = arith.constant 21 : i32
      %x = tensor.splat %v[%c4] : tensor<?xi32>
      %r = call @double(%x) : (tensor<?xi32>) -> i32
      %s = call @abs(%r) : (i32) -> i32
      %t = tensor.extract %x[%c0] : tensor<?xi32>
      vector.print %s : i32
      vector.print %t : i32""")  # fmt: skip
    parts = [planned(library, workspace=True), with_guarded_main(planned(user, workspace=True))]
    assert run_clean(link(parts), [42, 21]).mallocs == 1


def test_a_buffer_that_a_callee_frees_is_never_a_part_of_the_workspace():
    text = "func.func private @g(%y: T) {\nshow %y\nmemref.dealloc %y : T\nreturn\n}"
    run_clean(
        with_guarded_main(planned(text + main(CALLS.replace("CALL", "call @g(%a) : (T) -> ()")), workspace=True)),
        [1, 2],
    )


RECURSIVE = """func.func @g(%k: index) {
  %t = new 5
  %more = arith.cmpi ne, %k, %c0 : index
  scf.if %more {
    %less = arith.subi %k, %c1 : index
    func.call @g(%less) : (index) -> () }
  show %t
  return
}"""


def test_a_public_recursive_function_keeps_its_mallocs():
    buffers = planned(RECURSIVE + main("call @g(%c2) : (index) -> ()"), workspace=True, stack_limit=1024)
    assert run_clean(with_guarded_main(buffers), [5, 5, 5]).mallocs == 1 + 3


def test_a_function_can_decline_a_workspace():
    text = "func.func @main() attributes {inplace.workspace = false} {\n%a = new 1\nshow %a\nreturn\n}"
    assert run_clean(planned(text, workspace=True), [1]).mallocs == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("func.func @f() { return }\nfunc.func private @f_workspace_bytes()", "is taken"),
        ('func.func @f() { return }\n"my.export"() {what = @f} : () -> ()', "an unknown op names this function"),
        ("func.func @f() attributes {inplace.workspace = 3} { return }", "must be true or false"),
    ],
)
def test_what_cannot_take_a_workspace_is_an_error_at_the_function(text, cause):
    with pytest.raises(inplace.InplaceError, match=f":1:1: error: .*{cause}"):
        inplace.bufferize(text, bufferize_function_boundaries=True, workspace=True, allow_unregistered_dialect=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RECURSIVE, "@g is recursive"),
        ("func.func @f(%n: index) {\n%a = make %n 1\nsum %a\nreturn\n}", "its size cannot be bounded"),
        ("func.func @f() -> T {\n%a = new 1\nreturn %a : T\n}", "the caller must own it"),
        ("func.func @f(%a: T) -> T {\nreturn %a : T\n}", "the caller must own a copy"),
        (main("%a = memref.alloc() : memref<4xi8, 1>"), "it is not in the default memory space"),
        (main("%a = memref.alloc() {alignment = 256} : T"), "it needs an alignment of 256"),
        (
            "func.func @f(%n: index) {\nscf.forall (%i) in (%n) {\n%a = new 1\n}\nreturn\n}",
            "each iteration of a parallel",
        ),
    ],
)
def test_explain_names_what_keeps_its_malloc(text, cause, tmp_path, capfd):
    from inplace._cli import main as command

    (tmp_path / "in.mlir").write_text(spelled(text))
    command(["explain", "--bufferize-function-boundaries", "--workspace", str(tmp_path / "in.mlir")])
    assert f"note: it keeps its malloc: {cause}" in capfd.readouterr().out


# The stack


@pytest.mark.parametrize(("limit", "mallocs"), [(63, 7), (64, 3), (128, 0)])
def test_the_stack_holds_no_more_than_its_limit(limit, mallocs):
    text = main("scf.for %i = %c0 to %c3 step %c1 {\n%a = new 1\n%b = new 2\nshow %a\nshow %b\n}\n%c = new 3\nshow %c")
    buffers = planned(text, stack_limit=limit)
    assert "memref.alloca" not in buffers.partition("scf.for")[2]
    run = execute(buffers)
    assert (run.printed, run.mallocs) == (list("1212123"), mallocs)


def test_a_result_and_a_parallel_iteration_s_buffer_stay_off_the_stack():
    text = "func.func @f() -> T {\n%a = new 1\nscf.forall (%i) in (2) {\n%b = new 2\n}\nreturn %a : T\n}"
    assert "alloca" not in planned(text, stack_limit=1024)


@pytest.mark.parametrize("options", [{"stack_limit": 1024}, {"alloc_op": "memref.alloca"}])
def test_a_buffer_that_an_external_callee_may_return_stays_off_the_stack(options):
    text = "func.func private @same(T) -> T\nfunc.func @f() -> T {\n%a = new 1\n%r = call @same(%a) : (T) -> T\n"
    with warnings.catch_warnings(action="ignore"):
        assert "alloca" not in planned(text + "return %r : T\n}", **options)


# Kernels


@pytest.mark.parametrize(
    ("between", "sizes"),
    [("gpu.barrier", ["256xi8"]), ("", ["64xf32"] * 2), ("scf.if %c { gpu.barrier }", ["64xf32"] * 2)],
)
def test_workgroup_buffers_share_bytes_only_across_a_barrier(between, sizes):
    type_ = "memref<64xf32, #gpu.address_space<workgroup>>"
    use = f"%NAME = memref.alloc() : {type_}\nmemref.store %v, %NAME[%i] : {type_}"
    body = f"{use.replace('NAME', 'a')}\n{between}\n{use.replace('NAME', 'b')}"
    text = f"gpu.module @m {{ gpu.func @k(%v: f32, %i: index, %c: i1) kernel {{\n{body}\ngpu.return }} }}"
    assert re.findall(r"memref.global .* memref<(\w+)", planned(text, arena=True)) == sizes


def test_a_trip_s_temporaries_of_different_types_share_bytes():
    ops = "".join(
        f"%t{k} = linalg.exp ins(%{name} : !{name}) outs(%e{name} : !{name}) -> !{name}\n"
        f"%v{k} = tensor.extract %t{k}[%i, %i] : !{name}\nvector.print %v{k} : f32\n"
        for k, name in enumerate("abab")
    )
    text = f"""!a = tensor<4x16xf32>
    !b = tensor<16x4xf32>
    func.func @main(%a: !a, %b: !b, %t: tensor<4xf32> {{bufferization.writable = true}}) -> f32 {{
      %ea = tensor.empty() : !a
      %eb = tensor.empty() : !b
      %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%u = %t) -> tensor<4xf32> {{
        {ops}
        %w = tensor.insert %v3 into %u[%i] : tensor<4xf32>
        scf.yield %w : tensor<4xf32> }}
      %o = tensor.extract %r[%c0] : tensor<4xf32>
      return %o : f32
    }}"""
    assert static_bytes(planned(text, workspace=True, optimize=True)) == 256
