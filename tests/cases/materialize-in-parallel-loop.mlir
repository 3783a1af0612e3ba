// Each thread materializes its tile in its own window of an output memref. None may go to a private buffer.
// EXPECT: 7 8
memref.global "private" @out : memref<4xi32> = dense<0>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %out = memref.get_global @out : memref<4xi32>
  %d = bufferization.to_tensor %out restrict writable : memref<4xi32> to tensor<4xi32>
  %tile = arith.constant dense<[7, 8]> : tensor<2xi32>
  scf.forall (%i) = (0) to (4) step (2) {
    %w = tensor.extract_slice %d[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %r = bufferization.materialize_in_destination %tile in %w : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  }
  %x = memref.load %out[%c0] : memref<4xi32>
  %y = memref.load %out[%c3] : memref<4xi32>
  vector.print %x : i32
  vector.print %y : i32
  return
}
