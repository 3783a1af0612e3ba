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
