// A block kernel loads its tile into a private buffer, computes, and only then makes the view of the output that it stores to.
// The two pointers may alias.
// EXPECT: 12 110 306 2 72 240 506 42
func.func private @kernel(%src: memref<8xi32>, %dst: memref<8xi32>, %block: index) {
  %c4 = arith.constant 4 : index
  %off = arith.muli %block, %c4 : index
  %from = memref.reinterpret_cast %src to offset: [%off], sizes: [4], strides: [1] : memref<8xi32> to memref<4xi32, strided<[1], offset: ?>>
  %tile = memref.alloc() : memref<4xi32>
  memref.copy %from, %tile : memref<4xi32, strided<[1], offset: ?>> to memref<4xi32>
  %t = bufferization.to_tensor %tile restrict writable : memref<4xi32> to tensor<4xi32>
  %sq_e = tensor.empty() : tensor<4xi32>
  %sq = linalg.mul ins(%t, %t : tensor<4xi32>, tensor<4xi32>) outs(%sq_e : tensor<4xi32>) -> tensor<4xi32>
  %y_e = tensor.empty() : tensor<4xi32>
  %y = linalg.add ins(%sq, %t : tensor<4xi32>, tensor<4xi32>) outs(%y_e : tensor<4xi32>) -> tensor<4xi32>
  %to = memref.reinterpret_cast %dst to offset: [%off], sizes: [4], strides: [1] : memref<8xi32> to memref<4xi32, strided<[1], offset: ?>>
  bufferization.materialize_in_destination %y in restrict writable %to : (tensor<4xi32>, memref<4xi32, strided<[1], offset: ?>>) -> ()
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %x = memref.alloc() : memref<8xi32>
  scf.for %i = %c0 to %c8 step %c1 {
    %m = affine.apply affine_map<(d0) -> ((d0 * 7 + 2) mod 23 + 1)>(%i)
    %v = arith.index_cast %m : index to i32
    memref.store %v, %x[%i] : memref<8xi32>
  }
  %out = memref.alloc() : memref<8xi32>
  scf.for %b = %c0 to %c2 step %c1 {
    func.call @kernel(%x, %out, %b) : (memref<8xi32>, memref<8xi32>, index) -> ()
  }
  scf.for %p0 = %c0 to %c8 step %c1 {
    %shown = memref.load %out[%p0] : memref<8xi32>
    vector.print %shown : i32
  }
  return
}
