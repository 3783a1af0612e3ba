// Two modules, each bufferized by inplace. One returns a constant; the other updates that result.
// EXPECT: 9
// ALWAYS: function-boundary-type-conversion=identity-layout-map
func.func @bias() -> tensor<2xi32> {
  %b = arith.constant dense<[1, 2]> : tensor<2xi32>
  return %b : tensor<2xi32>
}
// =====
func.func private @bias() -> tensor<2xi32>
func.func @main() {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i32
  %b = call @bias() : () -> tensor<2xi32>
  %u = tensor.insert %nine into %b[%c0] : tensor<2xi32>
  %x = tensor.extract %u[%c0] : tensor<2xi32>
  vector.print %x : i32
  return
}
