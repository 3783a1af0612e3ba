// PRINTS: 1 7 8 4
// COPIES: 0, ALLOCS: 0
func.func @transfer_write_is_in_place(%t: tensor<?xi32>, %c1: index) -> tensor<?xi32> {
  %v = arith.constant dense<[7, 8]> : vector<2xi32>
  %r = vector.transfer_write %v, %t[%c1] {in_bounds = [true]} : vector<2xi32>, tensor<?xi32>
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 7 8 | 1 2
// COPIES: 0, ALLOCS: 1
func.func @a_transfer_write_that_covers_the_tensor_needs_no_copy(%t: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %v = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %r = vector.transfer_write %v, %t[%c0] : vector<3xi32>, tensor<2xi32>
  return %r, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 1 7 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @a_transfer_write_at_an_offset_keeps_the_rest(%t: tensor<2xi32>, %c1: index) -> (tensor<2xi32>, tensor<2xi32>) {
  %v = arith.constant dense<[7, 8]> : vector<2xi32>
  %r = vector.transfer_write %v, %t[%c1] : vector<2xi32>, tensor<2xi32>
  return %r, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 7 2 8 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_transfer_write_of_a_column_keeps_the_rest(%t: tensor<2x2xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c0 = arith.constant 0 : index
  %v = arith.constant dense<[7, 8]> : vector<2xi32>
  %r = vector.transfer_write %v, %t[%c0, %c0] {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : vector<2xi32>, tensor<2x2xi32>
  return %r, %t : tensor<2x2xi32>, tensor<2x2xi32>
}
// -----
// PRINTS: 7 2 | 7 2 | 1 2
// COPIES: 2, ALLOCS: 2
func.func @masked_writes_keep_the_rest(%t: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %v = arith.constant dense<[7, 8]> : vector<2xi32>
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %a = vector.transfer_write %v, %t[%c0], %mask {in_bounds = [true]} : vector<2xi32>, tensor<2xi32>
  %b = vector.mask %mask { vector.transfer_write %v, %t[%c0] {in_bounds = [true]} : vector<2xi32>, tensor<2xi32> } : vector<2xi1> -> tensor<2xi32>
  return %a, %b, %t : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 9 3 4 | 7
// COPIES: 0, ALLOCS: 0
func.func @a_read_of_other_elements_does_not_conflict(%t: tensor<4xi32>, %k0: i32) -> (tensor<4xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %nines = arith.constant dense<9> : vector<2xi32>
  %u = vector.transfer_write %nines, %t[%c0] {in_bounds = [true]} : vector<2xi32>, tensor<4xi32>
  %v = vector.transfer_read %t[%c2], %k0 {in_bounds = [true]} : tensor<4xi32>, vector<2xi32>
  %sum = vector.reduction <add>, %v : vector<2xi32> into i32
  return %u, %sum : tensor<4xi32>, i32
}
// -----
// PRINTS: 9 9 | 1
// COPIES: 0, ALLOCS: 1
func.func @a_masked_read_sees_the_old_contents(%t: tensor<2xi32>, %c0: index, %k0: i32, %k9: i32) -> (tensor<2xi32>, i32) {
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %v = vector.mask %mask { vector.transfer_read %t[%c0], %k0 : tensor<2xi32>, vector<2xi32> } : vector<2xi1> -> vector<2xi32>
  %sum = vector.reduction <add>, %v : vector<2xi32> into i32
  return %u, %sum : tensor<2xi32>, i32
}
// -----
// PRINTS: 7 7 7 9 | 14
// COPIES: 1, ALLOCS: 2
func.func @gather_reads_anywhere(%k7: i32, %k9: i32) -> (tensor<4xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %t = tensor.splat %k7 : tensor<4xi32>
  %u = tensor.insert %k9 into %t[%c3] : tensor<4xi32>
  %at = arith.constant dense<[3, 0]> : vector<2xi32>
  %mask = arith.constant dense<true> : vector<2xi1>
  %v = vector.gather %t[%c0] [%at], %mask, %at : tensor<4xi32>, vector<2xi32>, vector<2xi1>, vector<2xi32> into vector<2xi32>
  %sum = vector.reduction <add>, %v : vector<2xi32> into i32
  return %u, %sum : tensor<4xi32>, i32
}
// -----
// PRINTS: 4
// COPIES: 0, ALLOCS: 0
func.func @gather_from_a_strided_view_needs_no_copy(%c0: index) -> i32 {
  %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %s = tensor.extract_slice %t[0] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %at = arith.constant dense<[1, 0]> : vector<2xi32>
  %mask = arith.constant dense<true> : vector<2xi1>
  %v = vector.gather %s[%c0] [%at], %mask, %at : tensor<2xi32>, vector<2xi32>, vector<2xi1>, vector<2xi32> into vector<2xi32>
  %sum = vector.reduction <add>, %v : vector<2xi32> into i32
  return %sum : i32
}
// -----
// PRINTS: 7 7 7 3 | 7 7 7 7
// COPIES: 1, ALLOCS: 2
func.func @scatter_keeps_the_elements_that_it_misses(%c0: index, %k7: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %t = tensor.splat %k7 : tensor<4xi32>
  %at = arith.constant dense<[3, 0]> : vector<2xi32>
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %r = vector.scatter %t[%c0] [%at], %mask, %at : tensor<4xi32>, vector<2xi32>, vector<2xi1>, vector<2xi32> -> tensor<4xi32>
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 8 5 4 7 | 1 2 3 4 5 6 5 8 9 10 11 12 13 14 8 16
// COPIES: 0, ALLOCS: 1
func.func @indices_count_the_elements_of_a_view_in_row_major_order(%t: tensor<?x?xi32>, %c0: index, %c1: index) -> (tensor<4xi32>, tensor<?x?xi32>) {
  %back = tensor.extract_slice %t[1, 3] [2, 2] [-1, -3] : tensor<?x?xi32> to tensor<2x2xi32>
  %i = arith.constant dense<[-1, 0, 1, 99]> : vector<4xi32>
  %mask = arith.constant dense<[true, true, true, false]> : vector<4xi1>
  %other = arith.constant dense<7> : vector<4xi32>
  %v = vector.gather %back[%c0, %c1] [%i], %mask, %other : tensor<2x2xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  %e = tensor.empty() : tensor<4xi32>
  %g = vector.transfer_write %v, %e[%c0] : vector<4xi32>, tensor<4xi32>
  %odd = tensor.extract_slice %t[1, 0] [2, 2] [2, 2] : tensor<?x?xi32> to tensor<2x2xi32>
  %j = arith.constant dense<[3, 1, 0, 0]> : vector<4xindex>
  %two = arith.constant dense<[true, true, false, false]> : vector<4xi1>
  %s = vector.scatter %odd[%c0, %c0] [%j], %two, %v : tensor<2x2xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> -> tensor<2x2xi32>
  %r = tensor.insert_slice %s into %t[1, 0] [2, 2] [2, 2] : tensor<2x2xi32> into tensor<?x?xi32>
  return %g, %r : tensor<4xi32>, tensor<?x?xi32>
}
