"""The command with other versions of LLVM: through `--mlir-opt`, and in generic form."""

import re
from pathlib import Path

import pytest
from iree.compiler import ir

import inplace
from tests.hosts.installed import run_on, tool
from tests.ops.cases import read_cases
from tests.support.execution import execute
from tests.support.samples import ACCUMULATE
from tests.support.tools import mlir_opt, run_tool

GENERIC, UNREGISTERED = "--mlir-print-op-generic", "--allow-unregistered-dialect"
each_version = pytest.mark.parametrize("version", ["mlir-opt-19", "mlir-opt-22", "head"])

CHANGED = """
func.func private @sink(tensor<2x2xf32>)
func.func @f(%t: tensor<4xf32>, %i: index, %b: i1) -> (f32, i32) {
  %e = tensor.empty() : tensor<4xf32>
  %n = linalg.map { arith.negf } ins(%t : tensor<4xf32>) outs(%e : tensor<4xf32>)
  %tiles = tensor.empty() : tensor<2x2xf32>
  %p = linalg.pack %n inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<4xf32> -> tensor<2x2xf32>
  call @sink(%p) : (tensor<2x2xf32>) -> ()
  %j = arith.addi %i, %i : index
  %x = tensor.extract %n[%j] : tensor<4xf32>
  %w = arith.extui %b : i1 to i32
  return %x, %w : f32, i32
}"""


def opt(version, text, *flags):
    return run_tool([tool(version), *flags], text.replace("linalg.pack", "tensor.pack") if "19" in version else text)


@each_version
def test_what_a_tool_prints_goes_in_and_what_comes_out_is_in_its_syntax(bufferize, version):
    buffers = bufferize(opt(version, CHANGED), "--mlir-opt", tool(version), "--optimize", "--dealloc")
    assert opt(version, buffers) == buffers and "tensor" not in buffers and "linalg.map { arith.negf }" in buffers


@each_version
def test_the_generic_form_needs_no_tool(bufferize, version):
    with_tool = bufferize(opt(version, CHANGED), "--mlir-opt", tool(version))
    assert opt(version, bufferize(opt(version, CHANGED, GENERIC))) == with_tool


@each_version
def test_bytecode_goes_in_and_comes_out(command, version):
    opt(version, ACCUMULATE, "--emit-bytecode", "-o", "theirs")
    flags = ["--mlir-opt", tool(version), "--bufferize-function-boundaries"]
    assert command("bufferize", *flags, "--emit-bytecode", "-o", "ours", text=Path("theirs").read_bytes())[0] == 0
    assert Path("ours").read_bytes().startswith(b"ML\xefR") and "memref.copy" in opt(version, "", "ours")
    assert "copy: %arg0 is copied for linalg.matmul" in command("explain", *flags, text=Path("theirs").read_bytes())[1]


@pytest.mark.parametrize(("version", "name"), [("mlir-opt-19", "to_memref"), ("head", "to_buffer")])
def test_partial_runs_compose_under_the_tools_own_names(command, version, name):
    flags = ["--mlir-opt", tool(version)]
    _, partial, _ = command("bufferize", *flags, text=ACCUMULATE)
    _, whole, _ = command("bufferize", *flags, "--bufferize-function-boundaries", text=partial)
    assert f"bufferization.{name}" in partial and "tensor" not in command("finalize", *flags, text=whole)[1]


def test_generic_form_that_shows_its_version_gets_that_versions_names(command):
    generic = opt("mlir-opt-19", ACCUMULATE, GENERIC)
    for partial in (command("bufferize", text=generic)[1], str(inplace.bufferize(generic))):
        assert "bufferization.to_memref" in opt("mlir-opt-19", partial)


@pytest.mark.llvm
def test_llvm_19_collapses_a_window_with_a_unit_dimension_without_a_copy(bufferize):
    text = """func.func @main() {
      %c3 = arith.constant 3 : index
      %t = arith.constant dense<[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]]> : tensor<2x3x2xi32>
      %w = tensor.extract_slice %t[1, 1, 0] [1, 2, 2] [1, 1, 1] : tensor<2x3x2xi32> to tensor<1x2x2xi32>
      %flat = tensor.collapse_shape %w [[0, 1, 2]] : tensor<1x2x2xi32> into tensor<4xi32>
      %x = tensor.extract %flat[%c3] : tensor<4xi32>
      vector.print %x : i32
      return
    }"""
    buffers = bufferize(text, "--mlir-opt", tool("mlir-opt-19"))
    assert "memref.copy" not in buffers and execute(buffers).printed == ["12"]


@each_version
def test_errors_and_explanations_point_into_the_users_file(command, version):
    flags = ["--mlir-opt", tool(version), "--bufferize-function-boundaries"]
    located = ACCUMULATE.replace("-> !matrix\n", '-> !matrix loc("model.py":7:3)\n')
    for text in (ACCUMULATE, located):
        assert command("explain", *flags, text=text) == command("explain", flags[-1], text=text)
    assert command("verify", *flags, text=ACCUMULATE)[1].startswith("proved")
    cast = "func.func @f(%t: tensor<4xf32>) {\n  %0 = tensor.bitcast %t : tensor<4xf32> to tensor<4xi32>\n  return\n}"
    for text, cause in [(cast, "has no model"), (cast.replace("4xi32", "5xi32"), "cast incompatible")]:
        code, _, err = command("bufferize", *flags, "--split-input-file", text=f"\n// -----\n{text}")
        assert code == 1 and err.startswith("in.mlir:4:8: error: ") and cause in err


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "their opt; touch x: error: cannot run it for --mlir-opt: No such file"),
        ("echo 'no licence' >&2; exit 3", "no licence\nin.mlir: error: ./their opt; touch x exited with 3"),
        ("kill -SEGV $$", "was ended by signal 11"),
        ("true", "printed nothing"),
        ("echo nonsense", "in.mlir: error: we cannot read the generic form that the tool printed"),
    ],
    ids=["missing", "failing", "crashing", "silent", "babbling"],
)
def test_a_bad_tool_gives_its_message_and_leaves_the_output_alone(command, script, message):
    Path("out.mlir").write_text("precious")
    if script:
        Path("their opt; touch x").write_text(f"#!/bin/sh\n{script}\n")
        Path("their opt; touch x").chmod(0o755)
    code, _, err = command("bufferize", "--mlir-opt", "./their opt; touch x", "-o", "out.mlir", text=ACCUMULATE)
    assert code == 1 and message in err and Path("out.mlir").read_text() == "precious" and not Path("x").exists()


@pytest.mark.parametrize(
    "text",
    [
        "func.func @f() { mine.op }",
        "%m = memref.alloc() alignment = 64 : memref<4xf32>",
        "func.func @f(%t: tensor<f32>) { %m = bufferization.to_memref %t : memref<f32> }",
        "func.func @f(%t: tensor<?xi8>) { tensor.expand_shape %t [[0, 1]] output_shape [3, 2] : tensor<?xi8> into tensor<?x2xi8>\nreturn }",
        b"ML\xefR\xff",
    ],
    ids=["dialect", "head", "retired", "verifier", "bytecode"],
)
def test_input_that_cannot_be_read_names_the_flag(command, text):
    code, _, err = command("bufferize", text=text)
    assert code == 1 and "--mlir-opt" in err


def generic(*ops):
    return '"builtin.module"() ({\n' + "\n".join(ops) + "\n}) : () -> ()"


def test_invalid_generic_form_is_still_refused(command):
    empty = '%t = "tensor.empty"() : () -> tensor<4xf32>'
    slice_ = '%s = "tensor.extract_slice"(%t) : (tensor<4xf32>) -> tensor<2xf32>'
    assert "in.mlir:3:6: error: 'tensor.extract_slice' op" in command("bufferize", text=generic(empty, slice_))[2]
    code, _, err = command("bufferize", text=generic('"vector.of_another_version"() : () -> ()', empty, slice_))
    assert code == 1 and "taken unverified" in err


def test_properties_that_our_bindings_lack_are_kept(bufferize):
    constant = '%c = "arith.constant"() <{newer, value = 1 : i8}> : () -> i8'
    assert "<{newer, value = 1 : i8}>" in bufferize(generic(constant))


@pytest.mark.llvm
def test_generic_ops_of_a_dialect_that_iree_bundles_leave_in_generic_form(bufferize):
    text = '%t = tensor.empty() : tensor<4xf32>\n%r = "stablehlo.negate"(%t) : (tensor<4xf32>) -> tensor<4xf32>'
    assert "stablehlo.negate" in mlir_opt(bufferize(text, "--allow-unknown-ops"), UNREGISTERED)


@pytest.mark.llvm
def test_llvm_22_reads_our_bytecode(command):
    assert command("bufferize", "--emit-bytecode", "-o", "ours", text=CHANGED.replace("call", "// "))[0] == 0
    assert "arith.extui" in mlir_opt("", "ours")


def mask(rows, columns):
    numbers = [[int(column <= row) for column in range(columns)] for row in range(rows)]
    type_ = f"tensor<{rows}x{columns}xi1>"
    return (
        numbers,
        f"func.func @f() -> {type_} {{\n %m = arith.constant dense<{numbers}> : {type_}\n return %m : {type_}\n}}",
    )


@pytest.mark.parametrize("shape", [(1, 4), (2, 4), (11, 11)])
@pytest.mark.parametrize("version", ["mlir-opt-19", "head"])
def test_constants_of_i1_mean_the_same_to_every_version(bufferize, version, shape):
    numbers, text = mask(*shape)
    theirs = opt(version, text, GENERIC, "--mlir-print-elementsattrs-with-hex-if-larger=0")
    assert '"0x' in theirs
    for flags in ([], ["--mlir-opt", tool(version)]):
        buffers = opt(version, bufferize(theirs, *flags), "--mlir-print-elementsattrs-with-hex-if-larger=-1")
        assert [int(word == "true") for word in re.findall("true|false", buffers)] == [n for r in numbers for n in r]


def test_packed_bits_are_found_behind_an_alias_and_in_a_global(bufferize):
    text = '!m = tensor<4xi1>\nmemref.global @g : memref<4xi1> = dense<"0x05">\n%m = arith.constant dense<"0x06"> : !m'
    buffers = bufferize(text)
    assert "[true, false, true, false]" in buffers and "[false, true, true, false]" in buffers


@pytest.mark.filterwarnings("ignore::inplace.InplaceWarning")
@pytest.mark.parametrize("options", [{}, {"optimize": True, "arena": True}], ids=["plain", "optimized"])
def test_unregistered_ops_are_bufferized_as_registered_ones_are(options):
    full, bare = ir.Context(), ir.Context.__base__()
    bare.allow_unregistered_dialects = True
    for case in read_cases():
        text = ir.Module.parse(case.text, full).operation.get_asm(print_generic_op_form=True)
        results = [
            inplace.bufferize(ir.Module.parse(text, context), bufferize_function_boundaries=True, **options)
            for context in (full, bare)
        ]
        ours, theirs = (ir.Module.parse(r.operation.get_asm(print_generic_op_form=True), full) for r in results)
        assert str(ours) == str(theirs) or "collapse_shape" in text, case.name


def test_the_command_runs_on_newer_bindings():
    words = ["bufferize", "examples/accumulate.mlir", "--bufferize-function-boundaries", "--optimize", "--arena"]
    assert "memref.load" in run_on("iree-3.13", "-m", "inplace", *words)
    with pytest.raises(AssertionError, match=r"README\.md:1:1: error: "):
        run_on("iree-3.13", "-m", "inplace", "bufferize", "README.md")
