"""Steps that run in the homes of their results."""

import re

import pytest

import inplace
from tests.fuzz.bufferizers import upstream
from tests.passes.optimize.shorthand import expand
from tests.support.execution import execute, mlir_opt
from tests.support.linking import link

pytestmark = pytest.mark.llvm

IDENTITY = {"function_boundary_type_conversion": "identity-layout-map"}
CALLER = """func.func private @f(M4, M4) -> (M4, M4)
func.func @main() {
  %a = memref.alloca() : M4
  %b = memref.alloca() : M4
  linalg.fill ins(%k1 : i32) outs(%a : M4)
  linalg.fill ins(%k2 : i32) outs(%b : M4)
  memref.store %k5, %a[%c1] : M4
  memref.store %k7, %b[%c3] : M4
  %r:2 = call @f(%a, %b) : (M4, M4) -> (M4, M4)
  peek %r#0 M4
  peek %r#1 M4
  return
}"""


def step(body):
    homes = (
        f"%{name}: <4> {{bufferization.writable = true, inplace.aliases_result = {k}}}" for k, name in enumerate("ab")
    )
    return expand(f"func.func @f({', '.join(homes)}) -> (<4>, <4>) {{\n{body}\n}}")


def loop(trips, body):
    return step(f"""%end = arith.constant {2 + 3 * trips} : index
    %r:2 = scf.for %i = %c2 to %end step %c3 iter_args(%old = %a, %now = %b) -> (<4>, <4>) {{
      %k = arith.index_cast %i : index to i32
      vector.print %k : i32
      {body} : <4>, <4>
    }}
    return %r#0, %r#1 : <4>, <4>""")


def costs(text):
    """The copies and the bytes of the arena, after a check of the results against One-Shot Bufferize's."""
    options = {"bufferize_function_boundaries": True, "optimize": True, "arena": True, "buffer_alignment": 0}
    buffers, caller = str(inplace.bufferize(text, verify=True, **options, **IDENTITY)), mlir_opt(expand(CALLER))
    assert execute(link([buffers, caller])).printed == execute(link([upstream(text, IDENTITY), caller])).printed
    return buffers.count("memref.copy"), sum(map(int, re.findall(r"planned_bytes = (\d+)", buffers)))


LEAPFROG = "%turned = flip %now <4>\n%new = add %old, %turned <4>\nscf.yield %now, %new"
JACOBI = "%new = flip %old <4>\nscf.yield %new, %now"


@pytest.mark.parametrize("trips", [4, 7])
@pytest.mark.parametrize("body", [LEAPFROG, JACOBI], ids=["leapfrog", "jacobi"])
def test_a_loop_that_rotates_its_tensors_copies_none(body, trips):
    copies, arena = costs(loop(trips, body))
    assert copies == 0
    assert arena <= 16 * (1 + trips % 2)


def test_a_trip_computes_the_new_state_in_the_old():
    body = "%turned = flip %old <4>\n%new = add %turned, %old <4>\n%sum = add %now, %new <4>\nscf.yield %new, %sum"
    assert costs(loop(3, body)) == (0, 16)


def test_a_sum_from_a_constant_starts_in_its_home():
    assert costs(
        step("""%zero = arith.constant dense<0> : <4>
    %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %zero) -> (<4>) {
      %next = add %s, %b <4>
      scf.yield %next : <4>
    }
    return %sum, %b : <4>, <4>""")
    ) == (0, 0)


def test_an_update_begins_in_its_home_and_follows_its_gradient():
    assert costs(
        step("""%g = flip %b <4>
    %h = flip %g <4>
    %decayed = add %a, %a <4>
    %new_a = add %h, %decayed <4>
    %new_b = add %b, %g <4>
    return %new_a, %new_b : <4>, <4>""")
    ) == (0, 32)


@pytest.mark.parametrize(
    ("size", "is_early"), [("tensor.dim %x, %c0 : <?>", True), ("arith.addi %n, %c1 : index", False)]
)
def test_a_home_is_written_before_an_assert_only_if_the_arguments_tell_its_size(size, is_early):
    text = expand(f"""func.func @f(%x: <?>, %n: index, %ok: i1) -> <?> {{
      %size = {size}
      %e = tensor.empty(%size) : <?>
      %ones = linalg.fill ins(%k1 : i32) outs(%e : <?>) -> <?>
      cf.assert %ok, "no"
      %r = bump %ones <?>
      return %r : <?>
    }}""")
    buffers = str(inplace.bufferize(text, bufferize_function_boundaries=True, optimize=True, out_params=True))
    assert ("memref.alloc" not in buffers) == is_early


def test_a_while_loop_keeps_its_state_at_home():
    text = step("""%r:2 = scf.while (%i = %c0, %s = %a) : (index, <4>) -> (index, <4>) {
      %again = arith.cmpi ult, %i, %c3 : index
      scf.condition(%again) %i, %s : index, <4>
    } do {
    ^bb0(%j: index, %old: <4>):
      %turned = flip %old <4>
      %new = add %turned, %old <4>
      %next = arith.addi %j, %c1 : index
      scf.yield %next, %new : index, <4>
    }
    return %r#1, %b : <4>, <4>""")
    assert costs(text) == (0, 16)


def in_workspace(body):
    """The bytes of the workspace and the notes of the rewrites, after a check of the result against upstream's."""
    text = expand(f"func.func @f(%x: <16> {{bufferization.writable = false}}) -> <16> {{\n{body}\nreturn %r : <16>\n}}")
    start = "func.func @main() {\n%x = memref.alloca() : M16\nlinalg.fill ins(%k1 : i32) outs(%x : M16)\n"
    start += "memref.store %k5, %x[%c1] : M16\n%c16 = arith.constant 16 : index\n"
    plain = f"func.func private @f(M16) -> M16\n{start}%r = call @f(%x) : (M16) -> M16\npeek %r M16\nreturn\n}}"
    ours = f"""func.func private @f(M16, M16, memref<?xi8>)\nfunc.func private @f_workspace_bytes() -> index\n{start}
      %n = call @f_workspace_bytes() : () -> index
      vector.print %n : index
      %bytes = memref.alloca(%n) {{alignment = 64}} : memref<?xi8>
      %r = memref.alloca() : M16
      call @f(%x, %r, %bytes) : (M16, M16, memref<?xi8>) -> ()
      peek %r M16
      return
    }}"""
    options = {"bufferize_function_boundaries": True, "optimize": True, "out_params": True, "workspace": True}
    buffers = str(inplace.bufferize(text, verify=True, buffer_alignment=0, **options, **IDENTITY))
    size, *printed = execute(link([buffers, mlir_opt(expand(ours))])).printed
    assert printed == execute(link([upstream(text, IDENTITY), mlir_opt(expand(plain))])).printed
    return int(size), " ".join(decision.reason for decision in inplace.analyze(text, **options, **IDENTITY).decisions)


def test_a_temporary_lies_in_an_out_parameter_until_the_result_is_begun():
    assert in_workspace("%a = flip %x <16>\n%b = flip %a <16>\n%r = flip %b <16>")[0] == 64


def test_a_loop_starts_from_a_copy_in_its_out_parameter():
    size, _ = in_workspace("""%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %x) -> (<16>) {
      %new = add %old, %old <16>
      scf.yield %new : <16>
    }""")
    assert size == 0


@pytest.mark.parametrize(("first", "is_cheap"), [("add %x, %x", True), ("flip %x", False)])
def test_only_a_cheap_value_is_computed_again(first, is_cheap):
    size, notes = in_workspace(f"""%held = {first} <16>
    %wide = pad %held by 24 <16> <64>
    %a = flip %wide <64>
    %b = flip %a <64>
    %part = tensor.extract_slice %b[20] [16] [1] : <64> to <16>
    %sum = add %part, %held <16>
    %r = flip %sum <16>""")
    assert ("recompute:" in notes) == is_cheap
    assert size <= 2 * 256 + 64 * (not is_cheap)


def test_no_read_of_a_donated_argument_moves_below_the_write_of_its_result():
    text = """!t = tensor<8xi32>
    #id = affine_map<(i) -> (i)>
    func.func @f(%a: !t {bufferization.writable = true, inplace.aliases_result = 0}, %i: index, %k: i32) -> (!t, !t) {
      %new = tensor.insert %k into %a[%i] : !t
      %sum = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%a : !t) outs(%new : !t) {
      ^bb0(%in: i32, %out: i32):
        %s = arith.addi %in, %out : i32
        linalg.yield %s : i32
      } -> !t
      %listed = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8]> : !t
      return %listed, %new : !t, !t
    }"""
    analysis = inplace.analyze(text, bufferize_function_boundaries=True, optimize=True, out_params=True)
    assert inplace.verify(analysis.annotated()).verdict == "proved"
