// An explicit free of a tensor that is not writable must stay.
// EXPECT: 1
// FREES: all
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %m = memref.alloc() : memref<256xi32>
  memref.store %one, %m[%c0] : memref<256xi32>
  %t = bufferization.to_tensor %m restrict : memref<256xi32> to tensor<256xi32>
  %x = tensor.extract %t[%c0] : tensor<256xi32>
  vector.print %x : i32
  bufferization.dealloc_tensor %t : tensor<256xi32>
  return
}
