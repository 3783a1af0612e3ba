"""What holds for a module as a whole: symbols, locations, resources, and the caller's own copy of it."""

import os
import re
import subprocess
import sys

import pytest
from iree.compiler import ir

import inplace
from tests.fuzz.generator import generate
from tests.ops.cases import read_cases
from tests.passes.bufferize.helpers import CONFLICT, UPDATE, bufferize, cost, line_of
from tests.support.tools import mlir_opt


def returning(name, constant):
    type_ = constant.rpartition(" : ")[2]
    return f"func.func @{name}() -> {type_} {{ %c = arith.constant {constant}  return %c : {type_} }}\n"


def test_equal_constants_share_one_global_across_functions():
    constants = ["dense<1> : tensor<2xi32>", "dense<1> : tensor<2xi32>", "dense<2> : tensor<2xi32>"]
    assert bufferize("".join(map(returning, "abc", constants))).count('memref.global "private" constant') == 2


def test_a_global_does_not_take_a_name_that_is_in_use():
    buffers = bufferize(returning("__constant_2xi32", "dense<1> : tensor<2xi32>"))
    assert "@__constant_2xi32_0 " in line_of(buffers, "memref.global")


def test_a_constant_outside_any_function_is_bufferized_too():
    buffers = bufferize("%top = arith.constant dense<2> : tensor<3xi32>\n" + returning("f", "dense<1> : tensor<2xi32>"))
    assert buffers.count("memref.get_global") == 2 and "tensor" not in buffers


@pytest.mark.llvm
def test_a_resource_keeps_its_data():
    blob = '{-# dialect_resources: { builtin: { weights: "0x040000000100000002000000" } } #-}'
    reread = mlir_opt(bufferize(returning("f", "dense_resource<weights> : tensor<2xi32>") + blob))
    assert "dense_resource<weights>" in line_of(reread, "memref.global") and "0x040000000100000002000000" in reread


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("private mutable @g : tensor<2xi32>", '"private" @g : memref<2xi32> = uninitialized'),
        ("public @g(#ml_program.extern<tensor<2xi32>>) : tensor<2xi32>", "constant @g : memref<2xi32>"),
        ("private @g(dense<(1, 2)> : tensor<complex<i32>>) : tensor<complex<i32>>", "= dense<(1,2)>"),
    ],
    ids=["uninitialized", "external", "complex"],
)
def test_a_global_keeps_its_kind(declared, expected):
    assert line_of(bufferize(f"ml_program.global {declared}"), "memref.global").endswith(expected)


def test_nested_modules_have_their_own_symbols():
    def module(callee):
        caller = """func.func @caller(%i: index, %v: i32) -> tensor<4xi32> {
          %c = arith.constant dense<1> : tensor<4xi32>
          %r = call @f(%c, %i, %v) : (tensor<4xi32>, index, i32) -> tensor<4xi32>
          return %r : tensor<4xi32>
        }"""
        return f"module {{ {caller} {callee} }}"

    reader = UPDATE.replace("tensor.insert %v into %t[%i] :", "tensor.cast %t : tensor<4xi32> to")
    first, second = bufferize(module(reader) + module(UPDATE)).split("module {")[2:]
    assert (cost(first), cost(second)) == ((0, 0), (1, 1)) and "memref.global" in first and "memref.global" in second


def test_a_buffer_layout_with_gaps_is_kept_in_the_signature():
    program = UPDATE.replace(
        "%t: tensor<4xi32>", "%t: tensor<4xi32> {bufferization.buffer_layout = affine_map<(i) -> (i * 2)>}"
    )
    buffers = bufferize(program)
    assert "(d0 * 2)" in buffers and "buffer_layout" not in buffers and cost(buffers) == (0, 0)


def test_a_copy_has_the_location_of_the_op_that_needs_it():
    program = CONFLICT.replace("%t[%i] : tensor<4xi32>\n  %old", '%t[%i] : tensor<4xi32> loc("model.py":7:1)\n  %old')
    text = inplace.bufferize(program).operation.get_asm(enable_debug_info=True, use_local_scope=True)
    assert all('"model.py":7:1' in line_of(text, name) for name in ("memref.alloc", "memref.copy", "memref.store"))


def test_no_op_is_left_without_a_location():
    modules = {case.name: inplace.bufferize(case.text, bufferize_function_boundaries=True) for case in read_cases()}
    texts = {name: module.operation.get_asm(enable_debug_info=True) for name, module in modules.items()}
    assert not [name for name, text in texts.items() if "loc(unknown)" in text]


@pytest.mark.parametrize("options", [{}, {"emit": "tensor"}, {"test_analysis_only": True}], ids=str)
def test_a_live_module_is_left_unchanged(options):
    with ir.Context():
        module = ir.Module.parse(generate(1).text)
    before = module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
    assert bufferize(module, **options) == bufferize(generate(1).text, **options)
    assert module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True) == before


def test_the_output_does_not_depend_on_the_process():
    script = (
        "import inplace, sys; print(inplace.bufferize(sys.stdin.read(), bufferize_function_boundaries=True), end='')"
    )
    program = "".join(f"module {{ {generate(seed).text} }}" for seed in range(20))
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONMALLOC": "malloc"}  # other hashes, other addresses
    other = subprocess.run(
        [sys.executable, "-c", script], input=program, env=environment, text=True, capture_output=True
    )
    assert other.stdout == bufferize(program)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (
            "%t = tensor.empty() : tensor<4xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>",
            "sparsification",
        ),
        ("func.func private @f(tensor<2x!my.type>)", "has no buffer type"),
        ("ml_program.global private mutable @g : tensor<?xi32>", "static shape"),
        ('func.func private @f(tensor<2xf32> {bufferization.access = "sometimes"})', "bufferization.access"),
    ],
    ids=["sparse", "element", "dynamic-global", "access"],
)
def test_what_has_no_buffer_form_is_refused_with_a_location_and_a_cause(program, cause):
    with pytest.raises(inplace.InplaceError, match=rf":1:\d+: error: .*{re.escape(cause)}"):
        bufferize(program, allow_unregistered_dialect=True)
