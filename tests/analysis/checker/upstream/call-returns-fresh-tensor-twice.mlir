// Two call results are one buffer made in the callee; writing one must not change the other.
// EXPECT: 1 9
func.func private @twice(%k: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %t = tensor.splat %k : tensor<4xi32>
  return %t, %t : tensor<4xi32>, tensor<4xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %k1 = arith.constant 1 : i32
  %k9 = arith.constant 9 : i32
  %x, %y = func.call @twice(%k1) : (i32) -> (tensor<4xi32>, tensor<4xi32>)
  %w = tensor.insert %k9 into %y[%c0] : tensor<4xi32>
  %p0 = tensor.extract %x[%c0] : tensor<4xi32>
  vector.print %p0 : i32
  %p1 = tensor.extract %w[%c0] : tensor<4xi32>
  vector.print %p1 : i32
  return
}
