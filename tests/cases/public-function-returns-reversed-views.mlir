// Under --dealloc the caller owns each result, so both are copied, into buffers with a negative stride.
// EXPECT: 4 1 3 2
func.func @reversed(%n: index) -> (tensor<4xi32>, tensor<?xi32>) {
  %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %all = tensor.extract_slice %t[3] [4] [-1] : tensor<4xi32> to tensor<4xi32>
  %some = tensor.extract_slice %t[%n] [%n] [-1] : tensor<4xi32> to tensor<?xi32>
  return %all, %some : tensor<4xi32>, tensor<?xi32>
}
// =====
func.func private @reversed(index) -> (memref<4xi32, strided<[-1], offset: 3>>, memref<?xi32, strided<[-1], offset: ?>>)
func.func @main() {
  %c2 = arith.constant 2 : index
  %all, %some = call @reversed(%c2) : (index) -> (memref<4xi32, strided<[-1], offset: 3>>, memref<?xi32, strided<[-1], offset: ?>>)
  %a = affine.load %all[0] : memref<4xi32, strided<[-1], offset: 3>>
  %b = affine.load %all[3] : memref<4xi32, strided<[-1], offset: 3>>
  %c = affine.load %some[0] : memref<?xi32, strided<[-1], offset: ?>>
  %d = affine.load %some[1] : memref<?xi32, strided<[-1], offset: ?>>
  vector.print %a : i32
  vector.print %b : i32
  vector.print %c : i32
  vector.print %d : i32
  return
}
