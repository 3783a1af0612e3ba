// The caller takes the address of a memref. The callee gets both, and cannot see that they are one buffer.
// EXPECT: 1 2
func.func private @through_pointer(%m: memref<1xi32>, %p: !llvm.ptr, %x: i32) {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict : memref<1xi32> to tensor<1xi32>
  llvm.store %x, %p : i32, !llvm.ptr
  %old = tensor.extract %t[%c0] : tensor<1xi32>
  vector.print %old : i32
  return
}
func.func private @through_integer(%m: memref<1xi32>, %address: i64, %x: i32) {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict : memref<1xi32> to tensor<1xi32>
  %p = llvm.inttoptr %address : i64 to !llvm.ptr
  llvm.store %x, %p : i32, !llvm.ptr
  %old = tensor.extract %t[%c0] : tensor<1xi32>
  vector.print %old : i32
  return
}
func.func @main() {
  %k1 = arith.constant 1 : i32
  %k2 = arith.constant 2 : i32
  %k3 = arith.constant 3 : i32
  %m = memref.alloca() : memref<1xi32>
  affine.store %k1, %m[0] : memref<1xi32>
  %index = memref.extract_aligned_pointer_as_index %m : memref<1xi32> -> index
  %address = arith.index_cast %index : index to i64
  %p = llvm.inttoptr %address : i64 to !llvm.ptr
  call @through_pointer(%m, %p, %k2) : (memref<1xi32>, !llvm.ptr, i32) -> ()
  call @through_integer(%m, %address, %k3) : (memref<1xi32>, i64, i32) -> ()
  return
}
