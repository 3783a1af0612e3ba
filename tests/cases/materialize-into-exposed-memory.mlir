// The destination's buffer was taken with to_buffer. The value must reach that very buffer.
// EXPECT: 7
// MAY-REFUSE: materializ
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %t = tensor.splat %one : tensor<2xi32>
  %m = bufferization.to_buffer %t : tensor<2xi32> to memref<2xi32>
  %s = arith.constant dense<[7, 8]> : tensor<2xi32>
  %r = bufferization.materialize_in_destination %s in %t : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %x = memref.load %m[%c0] : memref<2xi32>
  vector.print %x : i32
  return
}
