// Plain arith ops on whole tensors, with a tensor of i1 as the condition of a select.
// EXPECT: 16 30 54 12 26 16
func.func private @kernel(%a: tensor<6xi32>, %b: tensor<6xi32>) -> tensor<6xi32> {
  %more = arith.cmpi sgt, %a, %b : tensor<6xi32>
  %prod = arith.muli %a, %b : tensor<6xi32>
  %sum = arith.addi %a, %b : tensor<6xi32>
  %r = arith.select %more, %prod, %sum : tensor<6xi1>, tensor<6xi32>
  return %r : tensor<6xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %a_e = tensor.empty() : tensor<6xi32>
  %a = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%a_e : tensor<6xi32>) {
  ^bb0(%unused: i32):
    %at0 = linalg.index 0 : index
    %mixed = affine.apply affine_map<(d0) -> ((d0 * 7 + 3) mod 23 + 1)>(%at0)
    %elem = arith.index_cast %mixed : index to i32
    linalg.yield %elem : i32
  } -> tensor<6xi32>
  %b_e = tensor.empty() : tensor<6xi32>
  %b = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%b_e : tensor<6xi32>) {
  ^bb0(%unused: i32):
    %at0 = linalg.index 0 : index
    %mixed = affine.apply affine_map<(d0) -> ((d0 * 7 + 11) mod 23 + 1)>(%at0)
    %elem = arith.index_cast %mixed : index to i32
    linalg.yield %elem : i32
  } -> tensor<6xi32>
  %r = func.call @kernel(%a, %b) : (tensor<6xi32>, tensor<6xi32>) -> tensor<6xi32>
  scf.for %p0 = %c0 to %c6 step %c1 {
    %shown = tensor.extract %r[%p0] : tensor<6xi32>
    vector.print %shown : i32
  }
  return
}
