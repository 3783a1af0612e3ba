// A function that is called through its address frees its argument.
// EXPECT: 7
func.func private @free(%m: memref<4xi32>) {
  memref.dealloc %m : memref<4xi32>
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %k = arith.constant 7 : i32
  %m = memref.alloc() : memref<4xi32>
  memref.store %k, %m[%c0] : memref<4xi32>
  %x = memref.load %m[%c0] : memref<4xi32>
  vector.print %x : i32
  %f = func.constant @free : (memref<4xi32>) -> ()
  func.call_indirect %f(%m) : (memref<4xi32>) -> ()
  return
}
