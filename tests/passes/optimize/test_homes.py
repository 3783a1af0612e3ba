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
