// A ui8 splat constant is updated. A scalar arith.constant of that type would be invalid, so none can refill it.
// EXPECT: 200
func.func @main() {
  %c0 = arith.constant 0 : index
  %z = arith.constant dense<200> : tensor<4xui8>
  %k = arith.constant dense<[1, 2]> : tensor<2xui8>
  %r = tensor.insert_slice %k into %z[1] [2] [1] : tensor<2xui8> into tensor<4xui8>
  %x = tensor.extract %r[%c0] : tensor<4xui8>
  vector.print %x : ui8
  return
}
