// A loop's result has another size than its init, and is concatenated.
// EXPECT: 5 1 7 7 9
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %k1 = arith.constant 1 : i32
  %k7 = arith.constant 7 : i32
  %tail = arith.constant dense<[8, 9]> : tensor<2xi32>
  %e = tensor.empty(%c1) : tensor<?xi32>
  %f = linalg.fill ins(%k1 : i32) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %f) -> tensor<?xi32> {
    %p = tensor.pad %a low[0] high[1] {
    ^bb0(%j: index):
      tensor.yield %k7 : i32
    } : tensor<?xi32> to tensor<?xi32>
    scf.yield %p : tensor<?xi32>
  }
  %c = tensor.concat dim(0) %r, %tail : (tensor<?xi32>, tensor<2xi32>) -> tensor<?xi32>
  %n = tensor.dim %c, %c0 : tensor<?xi32>
  vector.print %n : index
  %x0 = tensor.extract %c[%c0] : tensor<?xi32>
  vector.print %x0 : i32
  %x1 = tensor.extract %c[%c1] : tensor<?xi32>
  vector.print %x1 : i32
  %x2 = tensor.extract %c[%c2] : tensor<?xi32>
  vector.print %x2 : i32
  %l = arith.subi %n, %c1 : index
  %x3 = tensor.extract %c[%l] : tensor<?xi32>
  vector.print %x3 : i32
  return
}
