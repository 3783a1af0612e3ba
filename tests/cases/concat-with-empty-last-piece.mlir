// The last piece of a concat has no elements.
// EXPECT: 1
func.func @main() {
  %c0 = arith.constant 0 : index
  %k1 = arith.constant 1 : i32
  %e = tensor.empty() : tensor<4xi32>
  %f = linalg.fill ins(%k1 : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %z = tensor.splat %k1 : tensor<0xi32>
  %c = tensor.concat dim(0) %f, %z : (tensor<4xi32>, tensor<0xi32>) -> tensor<4xi32>
  %x = tensor.extract %c[%c0] : tensor<4xi32>
  vector.print %x : i32
  return
}
