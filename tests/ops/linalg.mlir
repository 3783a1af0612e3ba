// PRINTS: 12 14 16 18
// COPIES: 0, ALLOCS: 0
func.func @an_elementwise_op_overwrites_its_own_input(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = linalg.add ins(%a, %b : tensor<?xi32>, tensor<?xi32>) outs(%a : tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 1 3 2 4
// COPIES: 0, ALLOCS: 1
func.func @a_transpose_does_not_overwrite_its_own_input(%t: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.transpose ins(%t : tensor<2x2xi32>) outs(%t : tensor<2x2xi32>) permutation = [1, 0]
  return %r : tensor<2x2xi32>
}
// -----
// PRINTS: 1 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @an_elementwise_op_does_not_overwrite_a_shifted_input(%t: tensor<5xi32>) -> tensor<5xi32> {
  %from = tensor.extract_slice %t[0] [4] [1] : tensor<5xi32> to tensor<4xi32>
  %to = tensor.extract_slice %t[1] [4] [1] : tensor<5xi32> to tensor<4xi32>
  %moved = linalg.copy ins(%from : tensor<4xi32>) outs(%to : tensor<4xi32>) -> tensor<4xi32>
  %r = tensor.insert_slice %moved into %t[1] [4] [1] : tensor<4xi32> into tensor<5xi32>
  return %r : tensor<5xi32>
}
// -----
// PRINTS: 8 12 18 26
// COPIES: 1, ALLOCS: 1
func.func @a_matmul_onto_its_own_input_accumulates_in_a_copy(%t: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.matmul ins(%t, %t : tensor<2x2xi32>, tensor<2x2xi32>) outs(%t : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}
// -----
// PRINTS: 21 | 11
// COPIES: 1, ALLOCS: 1
func.func @a_reduction_needs_its_init(%t: tensor<4xi32>, %init: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %r = linalg.reduce { arith.addi } ins(%t : tensor<4xi32>) outs(%init : tensor<i32>) dimensions = [0]
  return %r, %init : tensor<i32>, tensor<i32>
}
// -----
// PRINTS: 11 12 | 11 12
// COPIES: 1, ALLOCS: 1
func.func @a_reduction_over_no_elements_gives_its_init(%t: tensor<2x0xi32>, %init: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} ins(%t : tensor<2x0xi32>) outs(%init : tensor<2xi32>) {
  ^bb0(%in: i32, %out: i32):
    linalg.yield %in : i32
  } -> tensor<2xi32>
  return %r, %init : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 1 12 13 2 | 11 12 13 14
// COPIES: 1, ALLOCS: 1
func.func @a_write_to_the_diagonal_keeps_the_rest(%d: tensor<2xi32>, %t: tensor<2x2xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]} ins(%d : tensor<2xi32>) outs(%t : tensor<2x2xi32>) {
  ^bb0(%in: i32, %out: i32):
    linalg.yield %in : i32
  } -> tensor<2x2xi32>
  return %r, %t : tensor<2x2xi32>, tensor<2x2xi32>
}
// -----
// PRINTS: 7 7 | 9 9
// COPIES: 0, ALLOCS: 1
func.func @two_outputs_of_one_op_get_two_buffers(%t: tensor<2xi32>, %k7: i32, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %a, %b = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%t, %t : tensor<2xi32>, tensor<2xi32>) {
  ^bb0(%x: i32, %y: i32):
    linalg.yield %k7, %k9 : i32, i32
  } -> (tensor<2xi32>, tensor<2xi32>)
  return %a, %b : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 4 3 2 1
// COPIES: 0, ALLOCS: 1
func.func @a_tensor_captured_by_the_payload_is_read(%t: tensor<4xi32>, %c3: index) -> tensor<4xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%t : tensor<4xi32>) {
  ^bb0(%out: i32):
    %i = linalg.index 0 : index
    %j = arith.subi %c3, %i : index
    %v = tensor.extract %t[%j] : tensor<4xi32>
    linalg.yield %v : i32
  } -> tensor<4xi32>
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 9 9 | 7 7
// COPIES: 0, ALLOCS: 0
func.func @an_input_that_the_payload_ignores_is_not_read(%a: tensor<2xi32>, %b: tensor<2xi32>, %k7: i32, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %f = linalg.fill ins(%k9 : i32) outs(%a : tensor<2xi32>) -> tensor<2xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%a : tensor<2xi32>) outs(%b : tensor<2xi32>) {
  ^bb0(%in: i32, %out: i32):
    linalg.yield %k7 : i32
  } -> tensor<2xi32>
  return %f, %r : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 56 80
// COPIES: 0, ALLOCS: 0
func.func @a_convolution_accumulates_in_place(%in: tensor<3xi32>, %filter: tensor<2xi32>, %out: tensor<2xi32>) -> tensor<2xi32> {
  %r = linalg.conv_1d ins(%in, %filter : tensor<3xi32>, tensor<2xi32>) outs(%out : tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
// -----
// PRINTS: 1 2 1 2
// COPIES: 1, ALLOCS: 1
func.func @a_broadcast_of_a_row_onto_its_own_matrix_gets_a_buffer(%t: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %row = tensor.extract_slice %t[0, 0] [1, 2] [1, 1] : tensor<2x2xi32> to tensor<2xi32>
  %r = linalg.broadcast ins(%row : tensor<2xi32>) outs(%t : tensor<2x2xi32>) dimensions = [0]
  return %r : tensor<2x2xi32>
}
