"""Types and attributes of dialects that the bindings lack, sparse tensors, and nested modules."""

import json

import pytest

import inplace
from tests.support.tools import mlir_opt

UNREGISTERED = "--allow-unregistered-dialect"
UPDATE = """{aliases}
func.func @f(%m: memref<2xf32{space}>, %t: tensor<2x{element}{encoding}>, %x: {element}, %i: index) -> (tensor<2x{element}{encoding}>, {element}) {{
  %new = tensor.insert %x into %t[%i] : tensor<2x{element}{encoding}>
  %old = tensor.extract %t[%i] : tensor<2x{element}{encoding}>
  return %new, %old : tensor<2x{element}{encoding}>, {element}
}}"""


def update(element="f32", space="", encoding="", aliases=""):
    return UPDATE.format(element=element, space=space, encoding=encoding, aliases=aliases)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"element": "!my.t"}, "memref.alloc() {alignment = 64 : i64} : memref<2x!my.t>"),
        ({"element": '!my.f<(i8) -> i8, ">">'}, 'memref<2x!my.f<(i8) -> i8, ">">>'),
        ({"element": "!p", "aliases": "!p = !my.ptr<#my.space> // a pointer"}, "memref<2x!my.ptr<#my.space>>"),
        ({"space": ", #my.space<1, [2, 3]>"}, "memref<2xf32, #my.space<1, [2, 3]>>"),
        ({"space": ", strided<[2]>, #s", "aliases": "#s = #my<space 1>"}, "strided<[2]>, #my<space 1>>"),
        ({"space": ", #my.layout, 3"}, "memref<2xf32, #my.layout, 3>"),
        ({"space": ", #my.tiled<#m>", "aliases": "#n = 4\n#m = [#n, #n]"}, "#my.tiled<[4, 4]>"),
    ],
    ids=["element", "function", "alias", "space", "space-alias", "layout", "alias-inside"],
)
def test_what_we_do_not_know_passes_through(bufferize, parts, expected):
    buffers = bufferize(update(**parts), UNREGISTERED, "--arena")
    assert expected in buffers and "ui9" not in buffers and "inplace." not in buffers and "memref.view" not in buffers


def test_an_encoding_can_be_the_memory_space(bufferize):
    buffers = bufferize(update(encoding=", #my.space"), UNREGISTERED, "--use-encoding-for-memory-space")
    assert "memref.alloc() {alignment = 64 : i64} : memref<2xf32, #my.space>" in buffers
    allocation = "%t = bufferization.alloc_tensor() {memory_space = #my.space<1>} : tensor<f32>\n%x = tensor.extract %t[] : tensor<f32>"
    assert "memref<f32, #my.space<1>>" in bufferize(allocation, UNREGISTERED)


@pytest.mark.llvm
def test_llvm_reads_its_own_types_back(bufferize):
    text = update("!ptr.ptr<#ptr.generic_space>", ", #ptr.generic_space")
    generic = mlir_opt(text, "--mlir-print-op-generic")
    results = bufferize(text, UNREGISTERED), bufferize(generic, UNREGISTERED), bufferize(text, "--mlir-opt=mlir-opt-22")
    assert len(set(map(mlir_opt, results))) == 1 and "memref<2x!ptr.ptr<#ptr.generic_space>>" in results[2]


def test_reports_have_the_users_types_names_and_columns(command):
    text = update("!my.t", ", #my.space")
    report = json.loads(command("analyze", "--format=json", UNREGISTERED, text=text)[1])
    first = report["values"][0]
    assert (first["value"], first["type"]) == ("@f/%t", "tensor<2x!my.t>")
    assert text.splitlines()[first["line"] - 1][first["column"] - 1 :].startswith("%t:")
    assert inplace.analyze(text, allow_unregistered_dialect=True).annotated().count("!my.t") == text.count("!my.t")


@pytest.mark.parametrize("parts", [{"element": "!my.t"}, {"space": ", #my.space"}])
def test_the_library_returns_no_stand_in(parts):
    with pytest.raises(inplace.InplaceError, match="the command"):
        inplace.bufferize(update(**parts), allow_unregistered_dialect=True)


def test_a_constant_of_strings_keeps_its_type(bufferize):
    text = '%s = "my.constant"() {value = dense<["a", "b"]> : tensor<2x!my.string>} : () -> tensor<2x!my.string>'
    assert 'dense<["a", "b"]> : tensor<2x!my.string>' in bufferize(text, UNREGISTERED, "--allow-unknown-ops")


def test_a_function_that_an_unknown_ops_property_names_keeps_its_signature(bufferize):
    text = """func.func private @f(%c: i1, %m: memref<4xf32>) -> memref<4xf32> {
      %new = memref.alloc() : memref<4xf32>
      %r = arith.select %c, %new, %m : memref<4xf32>
      return %r : memref<4xf32>
    }
    "my.launch"() <{target = @f}> : () -> ()"""
    assert "@f(%arg0: i1, %arg1: memref<4xf32>) -> memref<4xf32> {" in bufferize(text, UNREGISTERED, "--dealloc")


SPARSE = """
#v = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
func.func @total(%t: tensor<8xf32, #v>, %z: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} ins(%t : tensor<8xf32, #v>) outs(%z : tensor<f32>) {
  ^bb0(%x: f32, %s: f32):
    %n = arith.addf %x, %s : f32
    linalg.yield %n : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
func.func @twice(%t: tensor<8xf32, #v>) -> tensor<8xf32, #v> {
  %e = tensor.empty() : tensor<8xf32, #v>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%t : tensor<8xf32, #v>) outs(%e : tensor<8xf32, #v>) {
  ^bb0(%x: f32, %s: f32):
    %n = arith.addf %x, %x : f32
    linalg.yield %n : f32
  } -> tensor<8xf32, #v>
  return %r : tensor<8xf32, #v>
}"""


@pytest.mark.llvm
def test_the_advice_on_sparse_tensors_works(command, bufferize):
    code, _, err = command("bufferize", "--mlir-opt=mlir-opt-22", text=SPARSE)
    assert code == 1 and "run --sparsification first" in err
    buffers = bufferize(mlir_opt(SPARSE, "--sparse-reinterpret-map", "--sparsification"), "--mlir-opt=mlir-opt-22")
    assert "tensor<f32>" not in buffers and "tensor.insert" in buffers
    lowered = mlir_opt(
        buffers, "--sparse-tensor-codegen", "--sparse-buffer-rewrite", "--sparse-storage-specifier-to-llvm"
    )
    assert "tensor<" not in lowered


def test_a_nested_module_with_an_op_that_has_no_model_is_left_as_it_is(command):
    held = 'module @held {\n func.func @g(%t: tensor<f32>) {\n "my.use"(%t) : (tensor<f32>) -> ()\n return\n}\n}'
    flags = ["bufferize", "--bufferize-function-boundaries", UNREGISTERED]
    code, out, err = command(*flags, text=f"{held}\nmodule {{ func.func private @h(tensor<f32>) }}")
    assert code == 0 and "@g(%arg0: tensor<f32>)" in out and "@h(memref<f32" in out
    assert err.startswith("in.mlir:3:2: warning: 'my.use' has no model, so the nested module")
