"""Donated arguments and out-parameters, as code outside the module sees them."""

import re

import pytest
from iree.compiler import ir

import inplace
from tests.passes.bufferize.helpers import bufferize, cost, line_of
from tests.support.execution import execute
from tests.support.lowering import add_to_module

IDENTITY = {"function_boundary_type_conversion": "identity-layout-map"}


def spell(text):
    """`T` is a tensor of four, and `@n` after it donates the argument to result n."""
    text = re.sub(r"\bT @(\d)", r"T {bufferization.writable = true, inplace.aliases_result = \1}", text)
    return re.sub(r"\bT\b", "tensor<4xi32>", text)


def called(text, results="", **options):
    """What two buffers, of 1 2 3 4 and of 5 6 7 8, hold after a caller on memrefs has passed them to @f."""
    buffers = bufferize(spell(text), **IDENTITY, **options)
    main = f"""memref.global "private" @a : memref<4xi32> = dense<[1, 2, 3, 4]>
    memref.global "private" @b : memref<4xi32> = dense<[5, 6, 7, 8]>
    func.func @main() {{
      %c0 = arith.constant 0 : index
      %a = memref.get_global @a : memref<4xi32>
      %b = memref.get_global @b : memref<4xi32>
      func.call @f(%a, %b) : (memref<4xi32>, memref<4xi32>) -> ({results})
      %x = vector.load %a[%c0] : memref<4xi32>, vector<4xi32>
      %y = vector.load %b[%c0] : memref<4xi32>, vector<4xi32>
      vector.print %x : vector<4xi32>
      vector.print %y : vector<4xi32>
      return
    }}"""
    run = execute(add_to_module(buffers, main))
    return "".join(re.findall(r"\d", "".join(run.printed))), cost(buffers), run.leaked_bytes


SUM = "%e = tensor.empty() : T\n%s = linalg.add ins(%a, %a : T, T) outs(%e : T) -> T"


@pytest.mark.llvm
@pytest.mark.parametrize("options", [{}, {"optimize": True, "arena": True, "verify": True}], ids=["plain", "all"])
@pytest.mark.parametrize(
    ("text", "contents", "counts"),
    [
        (f"func.func @f(%a: T @0, %b: T) -> T {{ {SUM}\nreturn %s : T }}", "24685678", (0, 0)),
        (f"func.func @f(%a: T, %b: T @0) -> T {{ {SUM}\nreturn %s : T }}", "12342468", (0, 0)),
        (f"func.func @f(%a: T) -> T {{ {SUM}\nreturn %s : T }}", "12342468", (0, 0)),
        ("func.func @f(%a: T) -> T { return %a : T }", "12341234", (1, 0)),
        ("func.func @f(%a: T @1, %b: T @0) -> (T, T) { return %a, %b : T, T }", "56781234", (3, 1)),
        (f"func.func @f(%a: T @0, %b: T @1) -> (T, T) {{ {SUM}\nreturn %s, %s : T, T }}", "24682468", (1, 0)),
        (f"func.func @f(%a: T @0) -> (T, T) {{ {SUM}\nreturn %s, %a : T, T }}", "24681234", None),
        (
            "func.func @f(%a: T @0, %b: T) -> T { %r = tensor.extract_slice %a[3] [4] [-1] : T to T\nreturn %r : T }",
            "43215678",
            (2, 1),
        ),
    ],
    ids=["update", "another's home", "out", "argument", "swap", "twice", "old and new", "reversed"],
)
def test_each_result_is_left_in_its_home(text, contents, counts, options):
    found, found_counts, leaked = called(text, out_params=True, **options)
    assert (found, found_counts) == (contents, counts or found_counts)
    assert not (options and leaked)


@pytest.mark.llvm
def test_a_donation_alone_keeps_the_signature_and_is_neither_copied_nor_freed():
    text = f"func.func @f(%a: T @0, %b: T) -> T {{ {SUM}\nreturn %s : T }}"
    assert called(text, "memref<4xi32>", dealloc=True) == ("24685678", (0, 0), 0)
    assert "return %arg0" in bufferize(spell(text), dealloc=True)


def test_out_parameters_follow_the_arguments_in_the_order_of_their_results():
    text = "func.func private @f(T {inplace.aliases_result = 1}, i8) -> (tensor<2xf32> {my.name}, T, i1, tensor<?xi8>)"
    signature = re.sub(r" \{inplace[^}]*\}", "", line_of(bufferize(spell(text), out_params=True, **IDENTITY), "@f"))
    assert signature.strip() == "func.func private @f(memref<4xi32>, i8, memref<2xf32>, memref<?xi8>) -> i1"


SLICE = """{callee}
func.func @f(%a: T, %t: tensor<8xi32> {{bufferization.writable = true, inplace.aliases_result = 0}}) -> tensor<8xi32> {{
  %r = func.call @g(%a) : (T) -> T
  %u = tensor.insert_slice %r into %t[4] [4] [1] : T into tensor<8xi32>
  return %u : tensor<8xi32>
}}"""


@pytest.mark.parametrize(
    "callee", [f"func.func private @g(%a: T) -> T {{ {SUM}\nreturn %s : T }}", "func.func private @g(T) -> T"]
)
def test_a_callee_writes_into_its_callers_slice(callee):
    assert cost(bufferize(spell(SLICE.format(callee=callee)), out_params=True, verify=True)) == (0, 0)


def test_a_private_function_goes_on_updating_its_argument():
    text = """func.func private @g(%a: T, %i: index, %k: i32) -> T {
      %u = tensor.insert %k into %a[%i] : T
      return %u : T
    }"""
    assert cost(bufferize(spell(text), out_params=True)) == (0, 0)


@pytest.mark.parametrize(
    ("signature", "cause"),
    [
        ("(%a: T @0) -> tensor<5xi32>", "2:14: error: argument 0 of @f: it is a tensor<4xi32>, so it cannot hold"),
        ("(%a: T @0,\n%b: T @0) -> T", "3:1: error: argument 1 of @f: argument 0 is the home of result 0 already"),
        ("(%a: T @1) -> T", "must be the position of one of the 1 results"),
        ('(%a: T {inplace.aliases_result = "x"}) -> T', "must be the position"),
        ("(%a: T {inplace.aliases_result = 0}) -> T", "must have `bufferization.writable = true`"),
    ],
)
def test_a_donation_that_cannot_be_is_an_error_at_its_argument(signature, cause):
    result = signature.rpartition("-> ")[2]
    with pytest.raises(inplace.InplaceError, match=re.escape(cause)):
        bufferize(spell(f"\nfunc.func @f{signature} {{ %e = tensor.empty() : {result}\nreturn %e : {result} }}"))


def test_a_call_cannot_allocate_an_external_result_of_unknown_size():
    text = "func.func private @g() -> tensor<?xi8>\nfunc.func @f() { %r = call @g() : () -> tensor<?xi8>\nreturn }"
    with pytest.raises(inplace.InplaceError, match=r":2:23: error: the external function @g has a result of dynamic"):
        bufferize(text, out_params=True)


DONATING = spell(f"func.func @f(%a: T @0) -> (T, T) {{ {SUM}\nreturn %s, %e : T, T }}")


@pytest.mark.parametrize("out_params", [False, True])
def test_annotated_ir_and_tensor_ir_keep_the_convention(out_params):
    direct = bufferize(DONATING, out_params=out_params)
    annotated = bufferize(DONATING, out_params=out_params, test_analysis_only=True)
    on_tensors = bufferize(DONATING, out_params=out_params, emit="tensor")
    for again in (
        bufferize(annotated, out_params=out_params, from_annotations=True),
        bufferize(on_tensors, out_params=out_params),
    ):
        assert cost(again) == cost(direct) and line_of(again, "return") == line_of(direct, "return")


def test_annotations_made_without_the_donation_are_followed_with_a_warning():
    annotated = bufferize(DONATING.replace("inplace.aliases", "my.aliases"), test_analysis_only=True)
    with pytest.warns(inplace.InplaceWarning, match="inplace.aliases_result is ignored"):
        assert "aliases_result" not in bufferize(
            annotated.replace("my.aliases", "inplace.aliases"), from_annotations=True
        )


def test_analyzing_leaves_a_live_module_as_it_is():
    with ir.Context():
        module = ir.Module.parse(DONATING)
        before = str(module)
        analysis = inplace.analyze(module, bufferize_function_boundaries=True)
        assert "total: 0 copies" in analysis.explain() and str(module) == before


@pytest.mark.parametrize("before", ["%v = tensor.cast %a : T to T", '%v = "my.view"(%a) : (T) -> T', ""])
def test_a_handle_that_outlives_the_call_keeps_the_old_contents(before):
    text = f"""func.func @f(%a: T @0, %b: T) -> (T, !my.handle) {{
      {before}
      %h = "my.wrap"({"%v" if before else "%a"}) : (T) -> !my.handle
      return %b, %h : T, !my.handle
    }}"""
    assert cost(bufferize(spell(text), allow_unknown_ops=True, allow_unregistered_dialect=True, verify=True)) == (2, 1)
