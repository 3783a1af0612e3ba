import pytest

import inplace

PROGRAM = """
func.func @f(%m: memref<4xf32>, %a: tensor<4xf32>, %x: tensor<4xf32>, %i: index) -> f32 {{
  %t = bufferization.to_tensor %m restrict writable : memref<4xf32> to tensor<4xf32>
  %r = bufferization.materialize_in_destination %x in {destination} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %v = tensor.extract {read}[%i] : tensor<4xf32>
  return %v : f32
}}"""


def bufferize(destination, read):
    return str(
        inplace.bufferize(PROGRAM.format(destination=destination, read=read), bufferize_function_boundaries=True)
    )


@pytest.mark.parametrize("destination", ["%t", "%a"])
def test_a_write_that_others_are_to_see_is_not_silently_sent_elsewhere(destination):
    with pytest.raises(inplace.InplaceError, match=r":4:8: error: what is materialized here cannot reach"):
        bufferize(destination, read=destination)


@pytest.mark.parametrize(("destination", "buffer"), [("%t", "%arg0"), ("%a", "%arg1")])
def test_it_lands_in_the_destinations_own_buffer(destination, buffer):
    assert f"memref.copy %arg2, {buffer}" in bufferize(destination, read="%r")


@pytest.mark.parametrize(
    ("destination", "after", "cause"),
    [
        ("%d = arith.constant dense<0.0> : T", "", "the destination is read-only"),
        ("%d = bufferization.to_tensor %m : memref<4xf32> to T", "", "the destination is read-only"),
        ("%d = tensor.insert %k into %a[%i] : T", "%v = tensor.extract %a[%i] : T", "tensor.insert at <string>:2"),
        (
            "%d = bufferization.to_tensor %m restrict writable : memref<4xf32> to T",
            "memref.store %k, %m[%i] : memref<4xf32>  %v = tensor.extract %r[%i] : T  vector.print %v : f32",
            "memref.store at <string>:4:1 changes the memory of its to_tensor",
        ),
    ],
)
@pytest.mark.parametrize("emit", ["memref", "tensor"])
def test_what_cannot_reach_its_destination_is_refused_at_its_line(destination, after, cause, emit):
    lines = [
        "func.func @f(%m: memref<4xf32>, %a: T, %x: T, %i: index, %k: f32) {",
        destination,
        "%r = bufferization.materialize_in_destination %x in %d : (T, T) -> T",
        after,
        "return }",
    ]
    with pytest.raises(inplace.InplaceError, match=f":3:6: error: what is materialized here cannot reach .*{cause}"):
        inplace.bufferize(
            "\n".join(lines).replace(" T", " tensor<4xf32>").replace("(T", "(tensor<4xf32>"),
            bufferize_function_boundaries=True,
            emit=emit,
        )


@pytest.mark.parametrize("first", ["tensor", "bufferization"])
def test_a_partial_run_does_not_make_the_functions_own_tensor_a_read_only_destination(first):
    program = """func.func @f(%x: tensor<4xf32>, %k: f32) -> tensor<4xf32> {
      %d = tensor.splat %k : tensor<4xf32>
      %r = bufferization.materialize_in_destination %x in %d : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    partial = str(inplace.bufferize(program, dialect_filter=first))
    assert "memref.copy" in str(inplace.bufferize(partial, bufferize_function_boundaries=True))


@pytest.mark.parametrize("first", ["tensor", "bufferization"])
def test_partial_runs_refuse_rather_than_leave_a_memref_without_the_data(first):
    program = """func.func @f(%x: tensor<4xf32>, %k: f32) -> memref<4xf32> {
      %d = tensor.splat %k : tensor<4xf32>
      %m = bufferization.to_buffer %d : tensor<4xf32> to memref<4xf32>
      %r = bufferization.materialize_in_destination %x in %d : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
      return %m : memref<4xf32>
    }"""
    with pytest.raises(inplace.InplaceError, match="cannot reach its destination"):
        inplace.bufferize(str(inplace.bufferize(program, dialect_filter=first)), bufferize_function_boundaries=True)
