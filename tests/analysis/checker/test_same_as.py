"""`verify(candidate, same_as=original)`, on pairs of tensor programs and on the rewriter's output."""

import re

import pytest

import inplace
from tests.fuzz.generator import generate
from tests.ops.cases import read_cases
from tests.support.samples import ACCUMULATE

_FUNCTION = """
!t = tensor<8xi32>
!h = tensor<4xi32>
#id = affine_map<(i) -> (i)>
#each = {{indexing_maps = [#id, #id], iterator_types = ["parallel"]}}
func.func private @outside(!t {{bufferization.access = "read"}}) -> i32
func.func @f(%t: !t, %u: !t, %c: i1, %n: index, %k: i32) -> !t {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c4 = arith.constant 4 : index
%c8 = arith.constant 8 : index
%e = tensor.empty() : !t
{}
return %r : !t
}}
""".format


def _plus(name, source, destination, amount="%k"):
    return f"""{name} = linalg.generic #each ins({source} : !t) outs({destination} : !t) {{
    ^bb0(%in: i32, %out: i32):
      %sum = arith.addi %in, {amount} : i32
      linalg.yield %sum : i32
    }} -> !t
    """


_LOOP = "%r = scf.for %i = %c0 to %n step %c1 iter_args(%cur = %t) -> !t {{\n{}\nscf.yield %next : !t\n}}".format
_HALVES = """%low = tensor.extract_slice %t[0] [4] [1] : !t to !h
%high = tensor.extract_slice %u[4] [4] [1] : !t to !h
"""
_FILL_FRONT = """%f = linalg.fill ins(%k : i32) outs(%e2 : tensor<?xi32>) -> tensor<?xi32>
%r = tensor.insert_slice %f into %t[0] [%n] [1] : tensor<?xi32> into !t"""
_WHILE = """%r, %last = scf.while (%cur = %t, %i = %c0) : (!t, index) -> (!t, index) {{
%more = arith.cmpi slt, %i, %n : index
scf.condition(%more) %cur, %i : !t, index
}} do {{
^bb0(%cur: !t, %i: index):
{}
%j = arith.addi %i, %c1 : index
scf.yield %next, %j : !t, index
}}""".format

# The original; a program that computes the same; and edits of that which do not.
PAIRS = {
    "another destination": (
        _plus("%r", "%t", "%e"),
        _plus("%r", "%t", "%u"),
        [("ins(%t", "ins(%u"), ("%in, %k", "%out, %k"), ("addi", "subi")],
    ),
    "an op on tensors as a generic": (
        "%s = tensor.splat %k : !t\n%r = arith.addi %t, %s : !t",
        _plus("%r", "%t", "%e"),
        [("%in, %k", "%in, %in")],
    ),
    "a concat as inserts": (
        _HALVES + "%r = tensor.concat dim(0) %low, %high : (!h, !h) -> !t",
        _HALVES + "%r = tensor.insert_slice %low into %u[0] [4] [1] : !h into !t",
        [("into %u[0]", "into %u[1]"), ("into %u", "into %e"), ("%u[0] [4] [1]", "%u[0] [4] [2]")],
    ),
    "undefined elements may be anything": (
        "%r = tensor.insert %k into %e[%n] : !t",
        "%r = tensor.insert %k into %u[%n] : !t",
        [("[%n]", "[%c0]")],
    ),
    "a select as a branch": (
        _plus("%a", "%t", "%e") + "%r = arith.select %c, %a, %t : !t",
        "%r = scf.if %c -> !t {\n" + _plus("%a", "%t", "%t") + "scf.yield %a : !t\n} else {\nscf.yield %t : !t\n}",
        [("scf.yield %t", "scf.yield %u")],
    ),
    "a read that moves": (
        "%a = tensor.insert %k into %t[%n] : !t\n%x = tensor.extract %t[%c1] : !t\n%r = tensor.insert %x into %a[%c0] : !t",
        "%x = tensor.extract %t[%c1] : !t\n%a = tensor.insert %k into %t[%n] : !t\n%r = tensor.insert %x into %a[%c0] : !t",
        [("%x = tensor.extract %t[%c1] : !t\n%a = tensor.insert %k into %t[%n] : !t", "%a = tensor.insert %k into %t[%n] : !t\n%x = tensor.extract %a[%c1] : !t")],
    ),
    "effects": (
        "%x = call @outside(%t) : (!t) -> i32\nvector.print %k : i32\n%r = tensor.splat %x : !t",
        "%x = call @outside(%t) : (!t) -> i32\n%r = linalg.fill ins(%x : i32) outs(%e : !t) -> !t\nvector.print %k : i32",
        [("vector.print %k : i32", ""), ("@outside(%t)", "@outside(%u)"), ("%x = call", "vector.print %k : i32\n%x = call")],
    ),
    "a loop with two buffers": (
        _LOOP(_plus("%next", "%cur", "%e")),
        "%r, %s = scf.for %i = %c0 to %n step %c1 iter_args(%cur = %t, %spare = %e) -> (!t, !t) {\n"
        + _plus("%next", "%cur", "%spare")
        + "scf.yield %next, %cur : !t, !t\n}",
        [("%next, %cur", "%cur, %next"), ("to %n", "to %c8"), ("%cur = %t", "%cur = %u"), ("%i = %c0", "%i = %c1")],
    ),
    "a loop that reads its own tile": (
        _LOOP("%x = tensor.extract %t[%i] : !t\n%y = arith.muli %x, %k : i32\n%next = tensor.insert %y into %cur[%i] : !t"),
        _LOOP("%x = tensor.extract %cur[%i] : !t\n%y = arith.muli %x, %k : i32\n%next = tensor.insert %y into %cur[%i] : !t"),
        [("extract %cur[%i]", "extract %cur[%c0]")],
    ),
    "a while loop": (
        _WHILE("%next = tensor.insert %k into %cur[%i] : !t"),
        _WHILE("%one = tensor.splat %k : tensor<1xi32>\n%next = tensor.insert_slice %one into %cur[%i] [1] [1] : tensor<1xi32> into !t"),
        [("slt", "sle"), ("%i, %c1", "%i, %c4")],
    ),
    "sizes that must agree": (
        "%e2 = tensor.empty(%n) : tensor<?xi32>\n" + _FILL_FRONT,
        "%m = arith.addi %n, %c0 : index\n%e2 = tensor.empty(%m) : tensor<?xi32>\n" + _FILL_FRONT,
        [("addi %n, %c0", "subi %n, %c1"), ("addi %n, %c0", "addi %n, %c1")],
    ),
    "an element of a fill": (
        "%s = tensor.splat %k : !t\n%x = tensor.extract %s[%n] : !t\n%r = tensor.splat %x : !t",
        "%s = tensor.splat %k : !t\n%m = arith.divui %n, %c4 : index\n%x = tensor.extract %s[%m] : !t\n%r = tensor.splat %x : !t",
        [("divui %n, %c4", "addi %c8, %c0")],
    ),
    "arguments that the original cannot take": (
        "%x = tensor.extract %t[%n] : !t\n%r = tensor.splat %k : !t",
        "%in = arith.cmpi slt, %n, %c8 : index\n%s = tensor.splat %k : !t\n%r = arith.select %in, %s, %u : !t",
        [("%n, %c8", "%n, %c4")],
    ),
    "a fill as a loop": (
        "%r = tensor.splat %k : !t",
        _LOOP("%next = tensor.insert %k into %cur[%i] : !t").replace("to %n", "to %c8"),
        [("to %c8", "to %c4")],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PAIRS)
def test_equal_programs_are_proved_and_no_edit_is(name):
    original, candidate, edits = PAIRS[name]
    result = inplace.verify(_FUNCTION(candidate), same_as=_FUNCTION(original))
    assert result.verdict == "proved", str(result)
    for old, new in edits:
        assert old in candidate
        verdict = inplace.verify(_FUNCTION(candidate.replace(old, new)), same_as=_FUNCTION(original)).verdict
        has_induction = "%n step" in original or "scf.while" in original
        assert verdict in (("refuted", "unknown") if has_induction else ("refuted",)), new


def test_the_candidate_may_not_be_less_defined():
    original, candidate, _ = PAIRS["undefined elements may be anything"]
    assert inplace.verify(_FUNCTION(original), same_as=_FUNCTION(candidate)).counterexample.kind == "missing copy"


def test_a_counterexample_names_the_element_and_the_arguments():
    original, candidate, ((old, new),) = PAIRS["a read that moves"]
    example = inplace.verify(_FUNCTION(candidate.replace(old, new)), same_as=_FUNCTION(original)).counterexample
    assert (example.kind, example.element, example.write.indices["argument 3"]) == ("difference", (0,), 1)


def test_a_dropped_copy_is_refuted():
    output = str(inplace.bufferize(ACCUMULATE, bufferize_function_boundaries=True))
    assert inplace.verify(output, same_as=ACCUMULATE).verdict == "proved"
    result = inplace.verify(re.sub(r".*memref\.copy.*", "", output), same_as=ACCUMULATE)
    assert (result.verdict, result.counterexample.kind) == ("refuted", "missing copy")


_ON_BUFFERS = """
!m = memref<8xi32>
#id = affine_map<(i) -> (i)>
func.func @f(%m: !m) -> !m {{
{}
return %m : !m
}}
""".format
_ON_TENSORS = (
    "!t = tensor<8xi32>\n#id = affine_map<(i) -> (i)>\nfunc.func @f(%t: !t{}) -> !t {{\n{}\nreturn %r : !t\n}}".format
)
_REVERSE = """linalg.generic {{indexing_maps = [affine_map<(i) -> (7 - i)>, #id], iterator_types = ["parallel"]}} ins({0}) outs({0}) {{
^bb0(%in: i32, %out: i32):
linalg.yield %in : i32
}}""".format


def test_an_op_that_overwrites_its_own_input_is_refuted():
    original = _ON_TENSORS("", f"%r = {_REVERSE('%t : !t')} -> !t")
    assert inplace.verify(_ON_BUFFERS(_REVERSE("%m : !m")), same_as=original).counterexample.kind == "conflict"


def test_a_write_to_a_read_only_argument_is_refuted():
    insert = "%c0 = arith.constant 0 : index\n%k = arith.constant 1 : i32\n"
    candidate = _ON_BUFFERS(insert + "memref.store %k, %m[%c0] : !m")
    for attribute, verdict in (("", "proved"), (" {bufferization.writable = false}", "refuted")):
        original = _ON_TENSORS(attribute, insert + "%r = tensor.insert %k into %t[%c0] : !t")
        assert inplace.verify(candidate, same_as=original).verdict == verdict


def test_a_write_that_changes_nothing_may_not_hit_read_only_memory():
    original = _ON_TENSORS(" {bufferization.writable = false}", "%r = tensor.cast %t : !t to !t")
    candidate = _ON_BUFFERS("linalg.copy ins(%m : !m) outs(%m : !m)")
    assert inplace.verify(candidate, same_as=original).counterexample.kind == "read-only"


def test_a_copy_may_not_overlap_itself_though_nothing_reads_it():
    candidate = _ON_BUFFERS("""%a = memref.alloca() : !m
    %from = memref.subview %a[0] [4] [1] : !m to memref<4xi32, strided<[1]>>
    %to = memref.subview %a[1] [4] [1] : !m to memref<4xi32, strided<[1], offset: 1>>
    memref.copy %from, %to : memref<4xi32, strided<[1]>> to memref<4xi32, strided<[1], offset: 1>>""")
    original = _ON_TENSORS("", "%r = tensor.cast %t : !t to !t")
    assert inplace.verify(candidate, same_as=original).counterexample.kind == "conflict"


def test_a_write_through_a_view_that_repeats_an_element_is_not_proved():
    original = _ON_TENSORS(
        "",
        """%c0 = arith.constant 0 : index
        %k = arith.constant 1 : i32
        %s = tensor.extract_slice %t[0] [8] [%c0] : !t to !t
        %r = tensor.insert %k into %s[%c0] : !t""",
    )
    candidate = """!v = memref<8xi32, strided<[?]>>
    func.func @f(%m: memref<8xi32>) -> !v {
      %c0 = arith.constant 0 : index
      %k = arith.constant 1 : i32
      %s = memref.subview %m[0] [8] [%c0] : memref<8xi32> to !v
      memref.store %k, %s[%c0] : !v
      return %s : !v
    }"""
    assert inplace.verify(candidate, same_as=original).counterexample.kind == "invalid"


@pytest.mark.parametrize(
    "op", ["tensor.empty(%n) : tensor<?xi32>", "tensor.extract %t[%n] : !t", "arith.divui %c8, %n : index"]
)
def test_an_op_that_may_trap_must_stay_behind_its_guard(op):
    guarded, hoisted = (
        _FUNCTION(text + "\n%r = tensor.splat %k : !t") for text in (f"scf.if %c {{\n%x = {op}\n}}", f"%x = {op}")
    )
    assert inplace.verify(guarded, same_as=hoisted).verdict == "proved"
    assert inplace.verify(hoisted, same_as=guarded).verdict == "unknown"


def test_a_scratch_buffer_that_threads_share_is_refuted():
    original = _ON_TENSORS(
        "",
        """%r = scf.forall (%i) in (8) shared_outs(%o = %t) -> !t {
        %x = tensor.extract_slice %o[%i] [1] [1] : !t to tensor<1xi32>
        %y = arith.addi %x, %x : tensor<1xi32>
        scf.forall.in_parallel { tensor.parallel_insert_slice %y into %o[%i] [1] [1] : tensor<1xi32> into !t }
        }""",
    )
    output = str(inplace.bufferize(original, bufferize_function_boundaries=True))
    assert inplace.verify(output, same_as=original).verdict == "proved"
    alloc = re.search(r".*memref\.alloc.*\n", output)[0]
    hoisted = output.replace(alloc, "").replace("    scf.forall", alloc + "    scf.forall")
    assert inplace.verify(hoisted, same_as=original).counterexample.kind == "race"


_RECURSIVE = """
func.func @down(%t: tensor<4xi32>, %n: index, %k: i32) -> (tensor<4xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r:2 = scf.if %done -> (tensor<4xi32>, i32) {
    %u = tensor.insert %k into %t[%c0] : tensor<4xi32>
    scf.yield %u, %k : tensor<4xi32>, i32
  } else {
    %m = arith.subi %n, %c1 : index
    %s:2 = func.call @down(%t, %m, %k) : (tensor<4xi32>, index, i32) -> (tensor<4xi32>, i32)
    %old = tensor.extract %t[%c0] : tensor<4xi32>
    scf.yield %s#0, %old : tensor<4xi32>, i32
  }
  return %r#0, %r#1 : tensor<4xi32>, i32
}
"""


def test_recursion_is_proved_by_induction_and_a_missing_copy_is_not():
    output = str(inplace.bufferize(_RECURSIVE, bufferize_function_boundaries=True, function_boundary_type_conversion="identity-layout-map"))  # fmt: skip
    assert inplace.verify(output, same_as=_RECURSIVE).verdict == "proved"
    shared, count = re.subn(r"call @down\(%alloc\w*", "call @down(%arg0", output)
    assert count == 1
    assert inplace.verify(shared, same_as=_RECURSIVE).verdict == "unknown"


def test_another_signature_or_a_missing_function_is_refuted():
    original = _FUNCTION(PAIRS["a fill as a loop"][0])
    for old, new in (("%c: i1", "%c: i8"), ("@f(", "@g(")):
        assert inplace.verify(original.replace(old, new), same_as=original).verdict == "refuted"


def test_the_buffer_form_of_each_op_computes_what_the_op_does():
    unproved = {}
    for case in read_cases():
        result = inplace.verify(inplace.bufferize(case.text, bufferize_function_boundaries=True), same_as=case.text)
        if result.verdict != "proved":
            unproved[case.name] = str(result)
    assert not unproved


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_are_proved_with_every_option(seed):
    text = generate(seed).text
    options = {"bufferize_function_boundaries": True, "prove": True, "optimize": True}
    optimized = inplace.verify(inplace.analyze(text, **options).annotated(), same_as=text)
    final = inplace.verify(
        inplace.bufferize(text, arena=True, out_params=seed % 2 == 1, **options), same_as=text, memory=True
    )
    assert (optimized.verdict, final.verdict) == ("proved", "proved"), f"{optimized}\n{final}"
