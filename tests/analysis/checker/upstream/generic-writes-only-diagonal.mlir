// A linalg.generic writes only the diagonal of its output and never reads it;
// out of place, the other elements must still be copied.
// EXPECT: 7 1 1
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k1 = arith.constant 1 : i32
  %k7 = arith.constant 7 : i32
  %m = tensor.splat %k1 : tensor<2x2xi32>
  %w = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0, d0)>], iterator_types = ["parallel"]} outs(%m : tensor<2x2xi32>) {
^bb0(%old: i32):
    linalg.yield %k7 : i32
  } -> tensor<2x2xi32>
  %p0 = tensor.extract %w[%c1, %c1] : tensor<2x2xi32>
  vector.print %p0 : i32
  %p1 = tensor.extract %w[%c0, %c1] : tensor<2x2xi32>
  vector.print %p1 : i32
  %p2 = tensor.extract %m[%c0, %c0] : tensor<2x2xi32>
  vector.print %p2 : i32
  return
}
