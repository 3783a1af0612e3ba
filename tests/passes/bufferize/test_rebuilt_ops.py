"""An op that is made again on buffers keeps its properties, attributes, regions and location."""

import pytest

import inplace
from tests.passes.bufferize.helpers import bufferize, line_of

SPEC = """
version = 1
[[op]]
name = "my.sort"
destinations = [{ operand = 0, result = 0 }]
"""
T = "tensor<4xf32>"


def described(tmp_path, op, more_spec="", results=f"{T}", tail=""):
    (tmp_path / "ops.toml").write_text(SPEC + more_spec)
    text = f"""func.func @f(%t: {T}) -> {T} {{
      %r{":2" * ("," in results)} = "my.sort"(%t) {op} : ({T}) -> ({results}) loc("here")
      return %r#0 : {T}
    }} {tail}"""
    options = {"ops": tmp_path / "ops.toml", "allow_unregistered_dialect": True, "bufferize_function_boundaries": True}
    return inplace.bufferize(text, **options).operation.get_asm(enable_debug_info=True, use_local_scope=True)


@pytest.mark.parametrize(
    "carried",
    [
        "<{descending = true, dim = 1 : i64}>",
        '<{note = "}> ({...}) : (%x"}> {other = "<{"}',
        "<[1, 2]>",
        "<{map = affine_map<(d0) -> (d0 + 1)>}> {key = #my.key<1>}",
        "<{w = dense<(1.000000e+00,2.000000e+00)> : tensor<complex<f32>>}>",
        "{w = dense<(1.000000e+00,2.000000e+00)> : tensor<complex<f32>>}",
    ],
)
def test_a_described_op_keeps_its_properties_and_attributes(tmp_path, carried):
    line = line_of(described(tmp_path, carried), "my.sort")
    assert f'"my.sort"(%arg0) {carried} : (memref<4xf32' in line
    assert line.endswith('-> () loc("here")')


def test_a_renamed_op_keeps_its_properties_and_regions(tmp_path):
    op = '<{descending}> ({ ^bb0(%a: f32): "my.yield"(%a) : (f32) -> () }, {}) {stable}'
    buffers = described(tmp_path, op, 'buffer_name = "my.sort_in_place"')
    assert '"my.sort_in_place"(%arg0) <{descending}> ({' in buffers
    assert '"my.yield"(%arg1)' in buffers
    assert "}) {stable} : (memref" in buffers


def test_a_property_keeps_the_data_of_its_resource(tmp_path):
    blob = '{-# dialect_resources: { builtin: { keys: "0x0400000001000000" } } #-}'
    buffers = described(tmp_path, "<{keys = dense_resource<keys> : tensor<1xi32>}>", tail=blob)
    assert "<{keys = dense_resource<keys> : tensor<1xi32>}>" in buffers


def test_the_groups_of_results_lose_the_destinations(tmp_path):
    buffers = described(tmp_path, "<{resultSegmentSizes = array<i32: 1, 1>}>", results=f"{T}, i1")
    assert "<{resultSegmentSizes = array<i32: 0, 1>}>" in buffers


@pytest.mark.parametrize(
    ("op", "becomes"),
    [
        (f"tensor.extract %t[%i] MARK : {T}", "memref.load"),
        (f"tensor.insert %x into %t[%i] MARK : {T}", "memref.store"),
        (f"tensor.dim MARK %t, %i : {T}", "memref.dim"),
        (f"tensor.extract_slice %t[0] [2] [1] MARK : {T} to tensor<2xf32>", "memref.subview"),
        (f"tensor.expand_shape %t [[0, 1]] output_shape [2, 2] MARK : {T} into tensor<2x2xf32>", "memref.expand_shape"),
        (f"arith.addf %t, %t fastmath<nnan> MARK : {T}", "fastmath<nnan>"),
        (f"math.exp %t fastmath<afn> MARK : {T}", "fastmath<afn>"),
        (f"arith.truncf %t toward_zero MARK : {T} to tensor<4xf16>", "toward_zero"),
        ("arith.muli %n, %n overflow<nuw> MARK : tensor<4xi8>", "overflow<nuw>"),
        (f"linalg.fill MARK ins(%x : f32) outs(%t : {T}) -> {T}", "linalg.fill"),
        (f"vector.transfer_write %v, %t[%i] MARK : vector<2xf32>, {T}", "vector.transfer_write"),
        (f"scf.forall (%j) in (2) shared_outs(%o = %t) -> {T} {{ scf.forall.in_parallel {{}} }} MARK", "}"),
        (f"affine.for %j = 0 to 2 iter_args(%a = %t) -> {T} {{ affine.yield %a : {T} }} MARK", "}"),
    ],
)
def test_a_built_in_op_keeps_its_flags_attributes_and_location(op, becomes):
    text = f"""func.func @f(%t: {T}, %n: tensor<4xi8>, %i: index, %x: f32, %v: vector<2xf32>) {{
      %r = {op.replace("MARK", "{my.mark}")} loc("here")
      return
    }}"""
    module = inplace.bufferize(text, bufferize_function_boundaries=True)
    line = line_of(module.operation.get_asm(enable_debug_info=True, use_local_scope=True), "my.mark")
    assert becomes in line
    assert "tensor<" not in line
    assert line.endswith('loc("here")')


def test_an_attribute_that_the_bindings_cannot_copy_is_named():
    text = f"""func.func @f(%t: {T}, %x: f32) -> {T} {{
      %r = linalg.fill {{my.w = dense<(1.0, 2.0)> : tensor<complex<f32>>}} ins(%x : f32) outs(%t : {T}) -> {T}
      return %r : {T}
    }}"""
    with pytest.raises(inplace.InplaceError, match=r":2:12: error: .*'my\.w'"):
        bufferize(text)


def test_a_generic_without_operands_says_nothing_of_the_next():
    buffers = bufferize(f"""func.func @f(%t: {T}, %x: f32) -> {T} {{
      "linalg.generic"() <{{indexing_maps = [], iterator_types = [], operandSegmentSizes = array<i32: 0, 0>}}> ({{
        linalg.yield
      }}) : () -> ()
      %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}} outs(%t : {T}) {{
      ^bb0(%a: f32):
        linalg.yield %x : f32
      }} -> {T}
      return %r : {T}
    }}""")
    assert "tensor<" not in buffers


def test_a_case_of_a_switch_on_an_unsigned_integer_can_be_reached():
    text = f"""func.func @f(%t: {T}, %flag: ui8, %i: index, %j: index, %x: f32) -> ({T}, f32) {{
      cf.switch %flag : ui8, [default: ^other, 200: ^hit]
    ^hit:
      %u = tensor.insert %x into %t[%i] : {T}
      %old = tensor.extract %t[%j] : {T}
      return %u, %old : {T}, f32
    ^other:
      return %t, %x : {T}, f32
    }}"""
    assert "memref.copy" in bufferize(text, prove=True)


def test_a_described_op_with_successors_is_never_made_again_without_them(tmp_path):
    text = f"""func.func @f(%t: {T}) {{
      "my.test"(%t)[^next] <{{strict}}> : ({T}) -> ()
    ^next:
      return
    }}"""
    spec = tmp_path / "ops.toml"
    spec.write_text('version = 1\n[[op]]\nname = "my.test"\n')
    assert '"my.test"(%arg0)[^bb1] <{strict}> : (memref' in bufferize(text, ops=spec, allow_unregistered_dialect=True)
    spec.write_text(spec.read_text() + 'buffer_name = "my.other"')
    with pytest.raises(inplace.InplaceError, match=r":2:7: error: .*without losing its successors"):
        bufferize(text, ops=spec, allow_unregistered_dialect=True)
