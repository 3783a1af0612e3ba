// A loop yields one loop-local tensor for two results; writing one result must not change the other.
// EXPECT: 2 9
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %k1 = arith.constant 1 : i32
  %k2 = arith.constant 2 : i32
  %k3 = arith.constant 3 : i32
  %k9 = arith.constant 9 : i32
  %a = tensor.splat %k1 : tensor<4xi32>
  %b = tensor.splat %k3 : tensor<4xi32>
  %x, %y = scf.for %i = %c0 to %c2 step %c1 iter_args(%s = %a, %t = %b) -> (tensor<4xi32>, tensor<4xi32>) {
    %new = tensor.splat %k2 : tensor<4xi32>
    scf.yield %new, %new : tensor<4xi32>, tensor<4xi32>
  }
  %w = tensor.insert %k9 into %y[%c0] : tensor<4xi32>
  %p0 = tensor.extract %x[%c0] : tensor<4xi32>
  vector.print %p0 : i32
  %p1 = tensor.extract %w[%c0] : tensor<4xi32>
  vector.print %p1 : i32
  return
}
