// A masked full-size transfer_write goes out of place; the masked-off elements must be copied.
// EXPECT: 7 1 1
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %k1 = arith.constant 1 : i32
  %a = tensor.splat %k1 : tensor<4xi32>
  %v = arith.constant dense<7> : vector<4xi32>
  %mask = vector.create_mask %c2 : vector<4xi1>
  %w = vector.transfer_write %v, %a[%c0], %mask {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  %p0 = tensor.extract %w[%c0] : tensor<4xi32>
  vector.print %p0 : i32
  %p1 = tensor.extract %w[%c3] : tensor<4xi32>
  vector.print %p1 : i32
  %p2 = tensor.extract %a[%c0] : tensor<4xi32>
  vector.print %p2 : i32
  return
}
