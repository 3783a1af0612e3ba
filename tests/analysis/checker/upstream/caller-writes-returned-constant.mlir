// A callee returns a constant and the caller writes to the result: the read-only global must stay intact.
// EXPECT: 9 1
func.func private @table() -> tensor<4xi32> {
  %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  return %t : tensor<4xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %k9 = arith.constant 9 : i32
  %x = func.call @table() : () -> tensor<4xi32>
  %w = tensor.insert %k9 into %x[%c0] : tensor<4xi32>
  %p0 = tensor.extract %w[%c0] : tensor<4xi32>
  vector.print %p0 : i32
  %y = func.call @table() : () -> tensor<4xi32>
  %p1 = tensor.extract %y[%c0] : tensor<4xi32>
  vector.print %p1 : i32
  return
}
