// One tensor enters a cf loop as two block arguments; writing one must not change the other.
// EXPECT: 1 9
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %k1 = arith.constant 1 : i32
  %k9 = arith.constant 9 : i32
  %a = tensor.splat %k1 : tensor<4xi32>
  cf.br ^head(%c0, %a, %a : index, tensor<4xi32>, tensor<4xi32>)
^head(%i: index, %s: tensor<4xi32>, %t: tensor<4xi32>):
  %more = arith.cmpi ult, %i, %c2 : index
  cf.cond_br %more, ^body, ^exit(%s, %t : tensor<4xi32>, tensor<4xi32>)
^body:
  %w = tensor.insert %k9 into %t[%i] : tensor<4xi32>
  %next = arith.addi %i, %c1 : index
  cf.br ^head(%next, %s, %w : index, tensor<4xi32>, tensor<4xi32>)
^exit(%x: tensor<4xi32>, %y: tensor<4xi32>):
  %p0 = tensor.extract %x[%c0] : tensor<4xi32>
  vector.print %p0 : i32
  %p1 = tensor.extract %y[%c0] : tensor<4xi32>
  vector.print %p1 : i32
  return
}
