// A decoder step loads a cache from a mutable global, updates one row, and stores it back.
// EXPECT: 337 337 337
ml_program.global private mutable @cache(dense<0> : tensor<6x4xi32>) : tensor<6x4xi32>
func.func private @step(%row: tensor<4xi32>, %at: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %old = ml_program.global_load @cache : tensor<6x4xi32>
  %slot = tensor.extract_slice %old[%at, 0] [1, 4] [1, 1] : tensor<6x4xi32> to tensor<4xi32>
  %sq = linalg.mul ins(%row, %row : tensor<4xi32>, tensor<4xi32>) outs(%slot : tensor<4xi32>) -> tensor<4xi32>
  %new = tensor.insert_slice %sq into %old[%at, 0] [1, 4] [1, 1] : tensor<4xi32> into tensor<6x4xi32>
  ml_program.global_store @cache = %new : tensor<6x4xi32>
  %x = tensor.extract %new[%at, %c1] : tensor<6x4xi32>
  %y = tensor.extract %new[%c0, %c2] : tensor<6x4xi32>
  %s = arith.addi %x, %y : i32
  return %s : i32
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %row_e = tensor.empty() : tensor<4xi32>
  %row = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%row_e : tensor<4xi32>) {
  ^bb0(%unused: i32):
    %at0 = linalg.index 0 : index
    %mixed = affine.apply affine_map<(d0) -> ((d0 * 7 + 1) mod 23 + 1)>(%at0)
    %elem = arith.index_cast %mixed : index to i32
    linalg.yield %elem : i32
  } -> tensor<4xi32>
  scf.for %i = %c0 to %c3 step %c1 {
    %s = func.call @step(%row, %i) : (tensor<4xi32>, index) -> i32
    vector.print %s : i32
  }
  return
}
