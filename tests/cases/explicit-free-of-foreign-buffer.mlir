// An explicit free of a buffer that the function does not own must stay.
// EXPECT: 1
// FREES: all
func.func private @release(%m: memref<256xi32>) {
  %t = bufferization.to_tensor %m restrict writable : memref<256xi32> to tensor<256xi32>
  bufferization.dealloc_tensor %t : tensor<256xi32>
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %slot = memref.alloca() : memref<memref<256xi32>>
  %m = memref.alloc() : memref<256xi32>
  memref.store %m, %slot[] : memref<memref<256xi32>>
  %back = memref.load %slot[] : memref<memref<256xi32>>
  call @release(%back) : (memref<256xi32>) -> ()
  vector.print %one : i32
  return
}
