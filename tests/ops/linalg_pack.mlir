// PRINTS: 1 2 3 4 5 9
// COPIES: 0, ALLOCS: 0
func.func @pack_pads_the_last_tile(%t: tensor<5xi32>, %out: tensor<3x2xi32>, %k9: i32) -> tensor<3x2xi32> {
  %r = linalg.pack %t padding_value(%k9 : i32) inner_dims_pos = [0] inner_tiles = [2] into %out : tensor<5xi32> -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}
// -----
// PRINTS: 1 4 2 5 3 6 9 9
// COPIES: 0, ALLOCS: 0
func.func @pack_permutes_inner_and_outer_dimensions(%t: tensor<2x3xi32>, %out: tensor<2x1x2x2xi32>, %k9: i32) -> tensor<2x1x2x2xi32> {
  %r = linalg.pack %t padding_value(%k9 : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 2] into %out : tensor<2x3xi32> -> tensor<2x1x2x2xi32>
  return %r : tensor<2x1x2x2xi32>
}
// -----
// PRINTS: 1 7 2 8 3 9 4 10 5 11 6 12 | 1 2 3 4 5 6 7 8 9 10 11 12
// COPIES: 0, ALLOCS: 0
func.func @unpack_undoes_pack_under_a_cyclic_permutation(%t: tensor<2x3x2xi32>, %tiles: tensor<3x2x1x2xi32>, %out: tensor<2x3x2xi32>) -> (tensor<3x2x1x2xi32>, tensor<2x3x2xi32>) {
  %p = linalg.pack %t outer_dims_perm = [1, 2, 0] inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<2x3x2xi32> -> tensor<3x2x1x2xi32>
  %u = linalg.unpack %p outer_dims_perm = [1, 2, 0] inner_dims_pos = [0] inner_tiles = [2] into %out : tensor<3x2x1x2xi32> -> tensor<2x3x2xi32>
  return %p, %u : tensor<3x2x1x2xi32>, tensor<2x3x2xi32>
}
// -----
// PRINTS: 1 2 3 4 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @tiles_may_have_a_dynamic_size(%t: tensor<?xi32>, %out: tensor<?xi32>, %c2: index, %c3: index, %k9: i32) -> (tensor<?x?xi32>, tensor<?xi32>) {
  %e = tensor.empty(%c2, %c3) : tensor<?x?xi32>
  %p = linalg.pack %t padding_value(%k9 : i32) inner_dims_pos = [0] inner_tiles = [%c3] into %e : tensor<?xi32> -> tensor<?x?xi32>
  %u = linalg.unpack %p inner_dims_pos = [0] inner_tiles = [%c3] into %out : tensor<?x?xi32> -> tensor<?xi32>
  return %p, %u : tensor<?x?xi32>, tensor<?xi32>
}
// -----
// PRINTS: 1 3 2 4 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @pack_overwrites_its_destination_without_a_copy(%t: tensor<2x2xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %r = linalg.pack %t outer_dims_perm = [1, 0] inner_dims_pos = [] inner_tiles = [] into %t : tensor<2x2xi32> -> tensor<2x2xi32>
  return %r, %t : tensor<2x2xi32>, tensor<2x2xi32>
}
