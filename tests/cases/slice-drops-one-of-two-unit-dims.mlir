// A helper takes a column of its argument as a slice that drops one unit dimension and keeps another.
// Its length is an operand that happens to be an arith.constant, as tiling leaves it.
// EXPECT: 21 12 3
func.func private @column(%x: tensor<2x4x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %s = tensor.extract_slice %x[1, 0, 1] [1, %c3, 1] [1, 1, 1] : tensor<2x4x2xi32> to tensor<?x1xi32>
  scf.for %i = %c0 to %c3 step %c1 {
    %e = tensor.extract %s[%i, %c0] : tensor<?x1xi32>
    vector.print %e : i32
  }
  return
}
func.func @main() {
  %x_e = tensor.empty() : tensor<2x4x2xi32>
  %x = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} outs(%x_e : tensor<2x4x2xi32>) {
  ^bb0(%unused: i32):
    %at0 = linalg.index 0 : index
    %at1 = linalg.index 1 : index
    %at2 = linalg.index 2 : index
    %mixed = affine.apply affine_map<(d0, d1, d2) -> ((d0 * 56 + d1 * 14 + d2 * 7 + 3) mod 23 + 1)>(%at0, %at1, %at2)
    %elem = arith.index_cast %mixed : index to i32
    linalg.yield %elem : i32
  } -> tensor<2x4x2xi32>
  func.call @column(%x) : (tensor<2x4x2xi32>) -> ()
  return
}
