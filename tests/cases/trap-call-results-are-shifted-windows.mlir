// Two results of a call are shifted windows of one buffer, and one is copied onto the other.
// EXPECT: 1 2 3
func.func private @two(%one: i32) -> (tensor<2x3xi32>, tensor<2x3xi32>) {
  %t = tensor.generate {
  ^bb0(%i: index, %j: index):
    %v = arith.index_cast %j : index to i32
    %w = arith.addi %v, %one : i32
    tensor.yield %w : i32
  } : tensor<2x4xi32>
  %left = tensor.extract_slice %t[0, 0] [2, 3] [1, 1] : tensor<2x4xi32> to tensor<2x3xi32>
  %right = tensor.extract_slice %t[0, 1] [2, 3] [1, 1] : tensor<2x4xi32> to tensor<2x3xi32>
  return %right, %left : tensor<2x3xi32>, tensor<2x3xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i32
  %a, %b = func.call @two(%one) : (i32) -> (tensor<2x3xi32>, tensor<2x3xi32>)
  %r = tensor.insert_slice %b into %a[0, 0] [2, 3] [1, 1] : tensor<2x3xi32> into tensor<2x3xi32>
  scf.for %i = %c0 to %c3 step %c1 {
    %x = tensor.extract %r[%c0, %i] : tensor<2x3xi32>
    vector.print %x : i32
  }
  return
}
