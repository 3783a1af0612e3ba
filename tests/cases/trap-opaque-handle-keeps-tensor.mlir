// An op with no model wraps a tensor in a value that is no tensor. The tensor must not then be overwritten in place.
// EXPECT: 1 9
// ALWAYS: allow-unknown-ops
// THEN: --reconcile-unrealized-casts --canonicalize
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %nine = arith.constant 9 : i32
  %t = tensor.splat %one : tensor<4xi32>
  %box = builtin.unrealized_conversion_cast %t : tensor<4xi32> to tuple<tensor<4xi32>>
  %new = tensor.insert %nine into %t[%c0] : tensor<4xi32>
  %old = builtin.unrealized_conversion_cast %box : tuple<tensor<4xi32>> to tensor<4xi32>
  %x = tensor.extract %old[%c0] : tensor<4xi32>
  %y = tensor.extract %new[%c0] : tensor<4xi32>
  vector.print %x : i32
  vector.print %y : i32
  return
}
