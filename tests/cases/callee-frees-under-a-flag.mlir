// A helper that is already on buffers frees its own temporary under an ownership flag, the form that --dealloc itself writes.
// It never frees its argument, so its caller must.
// EXPECT: 1
func.func private @first(%m: memref<256xi32>, %copy: i1) -> i32 {
  %c0 = arith.constant 0 : index
  %b, %owned = scf.if %copy -> (memref<256xi32>, i1) {
    %true = arith.constant true
    %t = memref.alloc() : memref<256xi32>
    memref.copy %m, %t : memref<256xi32> to memref<256xi32>
    scf.yield %t, %true : memref<256xi32>, i1
  } else {
    %false = arith.constant false
    scf.yield %m, %false : memref<256xi32>, i1
  }
  %x = memref.load %b[%c0] : memref<256xi32>
  scf.if %owned {
    memref.dealloc %b : memref<256xi32>
  }
  return %x : i32
}
func.func @main() {
  %one = arith.constant 1 : i32
  %true = arith.constant true
  %t = tensor.splat %one : tensor<256xi32>
  %m = bufferization.to_buffer %t read_only : tensor<256xi32> to memref<256xi32>
  %x = call @first(%m, %true) : (memref<256xi32>, i1) -> i32
  vector.print %x : i32
  return
}
