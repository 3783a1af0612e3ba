// A read of a to_tensor must not move below the free of its memref.
// EXPECT: 1 5
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k1 = arith.constant 1 : i32
  %k5 = arith.constant 5 : i32
  %cell = memref.alloca() : memref<index>
  memref.store %c0, %cell[] : memref<index>
  %old = tensor.from_elements %k1, %k1 : tensor<2xi32>
  %m = memref.alloc() : memref<1xi32>
  memref.store %k5, %m[%c0] : memref<1xi32>
  %in = bufferization.to_tensor %m restrict : memref<1xi32> to tensor<1xi32>
  %new = tensor.insert_slice %in into %old[0] [1] [1] : tensor<1xi32> into tensor<2xi32>
  memref.dealloc %m : memref<1xi32>
  %i = memref.load %cell[] : memref<index>
  %x = tensor.extract %old[%i] : tensor<2xi32>
  vector.print %x : i32
  %y = tensor.extract %new[%i] : tensor<2xi32>
  vector.print %y : i32
  return
}
