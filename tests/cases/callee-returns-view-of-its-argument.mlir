// A callee returns a memref.view of a buffer that the caller must still free.
// EXPECT: 7
func.func private @part(%m: memref<64xi8>) -> memref<4xi32> {
  %c16 = arith.constant 16 : index
  %v = memref.view %m[%c16][] : memref<64xi8> to memref<4xi32>
  return %v : memref<4xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %k = arith.constant 7 : i32
  %m = memref.alloc() : memref<64xi8>
  %v = func.call @part(%m) : (memref<64xi8>) -> memref<4xi32>
  memref.store %k, %v[%c0] : memref<4xi32>
  %x = memref.load %v[%c0] : memref<4xi32>
  vector.print %x : i32
  return
}
