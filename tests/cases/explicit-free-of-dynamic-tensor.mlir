// An explicit free of a dynamic tensor must stay, or be replaced by a planned one.
// EXPECT: 5
// FREES: all
func.func @main() {
  %c0 = arith.constant 0 : index
  %n = arith.constant 1000 : index
  %k = arith.constant 5 : i32
  %t = bufferization.alloc_tensor(%n) : tensor<?xi32>
  %f = linalg.fill ins(%k : i32) outs(%t : tensor<?xi32>) -> tensor<?xi32>
  %x = tensor.extract %f[%c0] : tensor<?xi32>
  bufferization.dealloc_tensor %f : tensor<?xi32>
  vector.print %x : i32
  return
}
