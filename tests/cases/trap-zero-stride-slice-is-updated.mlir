// A slice with stride 0 shows one element three times; an insert changes only one of the three.
// EXPECT: 1 9 1
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %k1 = arith.constant 1 : i32
  %k9 = arith.constant 9 : i32
  %t = tensor.from_elements %k1, %k1 : tensor<2xi32>
  %s = tensor.extract_slice %t[0][3][0] : tensor<2xi32> to tensor<3xi32>
  %w = tensor.insert %k9 into %s[%c1] : tensor<3xi32>
  %a = tensor.extract %w[%c0] : tensor<3xi32>
  %b = tensor.extract %w[%c1] : tensor<3xi32>
  %c = tensor.extract %w[%c2] : tensor<3xi32>
  vector.print %a : i32
  vector.print %b : i32
  vector.print %c : i32
  return
}
