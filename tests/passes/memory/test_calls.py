"""Ownership across function boundaries."""

import pytest

from inplace._errors import InplaceError
from tests.passes.memory.managing import has_flags, main, managed, rewrite, run_clean, with_outside_caller

pytestmark = pytest.mark.llvm

RETURNS_ALL_SORTS = """
memref.global "private" constant @nine : T = dense<9>
func.func VISIBILITY @f(%x: T, %c: i1) -> (T, T, T, T, T) {
  %g = memref.get_global @nine : T
  %a = new 2
  %b = new 3
  %s = arith.select %c, %b, %x : T
  return %x, %g, %a, %a, %s : T, T, T, T, T
}"""
CALL = "%x = new 1\n%r:5 = func.call @f(%x, CONDITION) : (T, i1) -> (T, T, T, T, T)\n"
SHOW = "".join(f"show %r#{n}\n" for n in range(5))
CONDITIONS = [("%true", [1, 9, 2, 2, 3]), ("%false", [1, 9, 2, 2, 1])]


@pytest.mark.parametrize("visibility", ["private", ""])
@pytest.mark.parametrize(("condition", "expected"), CONDITIONS)
def test_a_call_in_the_module_copies_nothing(visibility: str, condition: str, expected: list[int]) -> None:
    out = managed(
        RETURNS_ALL_SORTS.replace("VISIBILITY", visibility) + main(CALL.replace("CONDITION", condition) + SHOW)
    )
    assert run_clean(out, expected).mallocs == 3


@pytest.mark.parametrize("called_inside", [False, True])
@pytest.mark.parametrize(("condition", "expected"), CONDITIONS)
def test_an_outside_caller_owns_every_result(called_inside: bool, condition: str, expected: list[int]) -> None:
    call = CALL.replace("CONDITION", condition)
    out = managed(RETURNS_ALL_SORTS.replace("VISIBILITY", "") + main(call).replace("@main", "@g") * called_inside)
    frees = "".join(f"memref.dealloc {value} : T\n" for value in ["%x", *(f"%r#{n}" for n in range(5))])
    run_clean(with_outside_caller(out, call + SHOW + frees), expected)


@pytest.mark.parametrize(
    ("view", "type_", "elements"),
    [
        ("memref.subview %x[3] [4] [2]", "memref<4xi32, strided<[2], offset: 3>>", 4),
        ("memref.subview %x[1] [%c3] [%c2]", "memref<?xi32, strided<[?], offset: 1>>", 3),
        ("memref.subview %x[%c1] [%c3] [%c2]", "memref<?xi32, strided<[?], offset: ?>>", 3),
        ("memref.cast %x", "memref<*xi32>", 16),
    ],
)
def test_a_returned_view_of_an_argument_is_copied_with_its_type(view: str, type_: str, elements: int) -> None:
    out = managed(f"func.func @f(%x: T) -> {type_} {{\n%v = {view} : T to {type_}\nreturn %v : {type_}\n}}")
    ranked = "memref<?xi32, strided<[?], offset: ?>>"
    caller = f"""
      %x = new 5
      %r = func.call @f(%x) : (T) -> {type_}
      memref.dealloc %x : T
      %v = memref.cast %r : {type_} to {ranked}
      %n = memref.dim %v, %c0 : {ranked}
      scf.for %i = %c0 to %n step %c1 {{
        %e = memref.load %v[%i] : {ranked}
        vector.print %e : i32
      }}
      memref.dealloc %v : {ranked}"""
    run_clean(with_outside_caller(out, caller), [5] * elements)


def test_a_result_whose_layout_cannot_be_allocated_is_an_error() -> None:
    type_ = "memref<4xi32, strided<[1], offset: -3>>"
    with pytest.raises(InplaceError, match="make the function private"):
        managed(f"func.func @f(%x: {type_}) -> {type_} {{\nreturn %x : {type_}\n}}")


@pytest.mark.parametrize(("base_case", "expected"), [("%x", [1]), ("%fresh", [2])])
def test_recursion_keeps_ownership_static(base_case: str, expected: list[int]) -> None:
    out = managed(f"""
    func.func private @f(%x: T, %n: index) -> T {{
      %done = arith.cmpi eq, %n, %c0 : index
      %r = scf.if %done -> T {{
        %fresh = new 2
        scf.yield {base_case} : T
      }} else {{
        %m = arith.subi %n, %c1 : index
        %inner = func.call @f(%x, %m) : (T, index) -> T
        scf.yield %inner : T
      }}
      return %r : T
    }}
    func.func @main() {{
      %a = new 1
      %r = call @f(%a, %c3) : (T, index) -> T
      show %r
      return
    }}""")
    run_clean(out, expected)
    assert not has_flags(out)


def test_a_function_whose_address_is_taken_keeps_the_public_convention() -> None:
    caller = "%a = new 1\n%g = func.constant @same : (T) -> T\n%f = arith.select %true, %g, %g : (T) -> T\n%r = func.call_indirect %f(%a) : (T) -> T\nshow %r"
    out = managed("func.func private @same(%x: T) -> T {\nreturn %x : T\n}" + main(caller))
    assert run_clean(out, [1]).mallocs == 2


def test_each_module_has_its_own_callees() -> None:
    caller = main("%r = call @make() : () -> T")
    constant = "memref.global constant @g : T = dense<0>\nfunc.func private @make() -> T {\n%g = memref.get_global @g : T\nreturn %g : T\n}"
    out = managed(f"module @a {{\nfunc.func private @make() -> T\n{caller}\n}}\nmodule @b {{\n{constant}\n{caller}\n}}")
    assert [part.count("memref.dealloc") for part in out.split("module @b")] == [1, 0]


def test_a_chain_of_calls_deeper_than_the_python_stack() -> None:
    type_ = "memref<4xi32>"
    chain = [f"%r = call @f{n + 1}() : () -> {type_}" for n in range(1500)] + [f"%r = memref.alloc() : {type_}"]
    text = "".join(
        f"func.func private @f{n}() -> {type_} {{ {op} return %r : {type_} }}\n" for n, op in enumerate(chain)
    )
    out, _ = rewrite(text + main(f"%r = call @f0() : () -> {type_}"))
    assert out.count("memref.dealloc") == 1
