// PRINTS: 1 9 9 4
// COPIES: 0, ALLOCS: 0
func.func @extract_fill_and_insert_back_costs_nothing(%t: tensor<?xi32>, %c1: index, %c2: index, %k9: i32) -> tensor<?xi32> {
  %s = tensor.extract_slice %t[%c1] [%c2] [1] : tensor<?xi32> to tensor<?xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<?xi32>) -> tensor<?xi32>
  %r = tensor.insert_slice %f into %t[%c1] [%c2] [1] : tensor<?xi32> into tensor<?xi32>
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 1 9 3 4 9 6
// COPIES: 0, ALLOCS: 0
func.func @a_rank_reducing_slice_is_updated_in_place(%t: tensor<2x3xi32>, %c1: index, %k9: i32) -> tensor<2x3xi32> {
  %s = tensor.extract_slice %t[0, %c1] [2, 1] [1, 1] : tensor<2x3xi32> to tensor<2xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
  %r = tensor.insert_slice %f into %t[0, %c1] [2, 1] [1, 1] : tensor<2xi32> into tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
// -----
// PRINTS: 1 1 2 3 4
// COPIES: 2, ALLOCS: 1
func.func @a_shift_within_one_tensor_does_not_copy_onto_itself(%t: tensor<5xi32>) -> tensor<5xi32> {
  %s = tensor.extract_slice %t[0] [4] [1] : tensor<5xi32> to tensor<4xi32>
  %r = tensor.insert_slice %s into %t[1] [4] [1] : tensor<4xi32> into tensor<5xi32>
  return %r : tensor<5xi32>
}
// -----
// PRINTS: 1 1 3 3
// COPIES: 1, ALLOCS: 0
func.func @even_elements_go_straight_to_the_odd_ones(%t: tensor<4xi32>) -> tensor<4xi32> {
  %s = tensor.extract_slice %t[0] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %r = tensor.insert_slice %s into %t[1] [2] [2] : tensor<2xi32> into tensor<4xi32>
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 9 9 3 4 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @an_old_view_survives_the_update_of_its_window(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %s = tensor.extract_slice %t[0] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %x = tensor.extract %s[%c0] : tensor<2xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
  %y = tensor.extract %s[%c1] : tensor<2xi32>
  %r = tensor.insert_slice %f into %t[0] [2] [1] : tensor<2xi32> into tensor<4xi32>
  return %r, %x, %y : tensor<4xi32>, i32, i32
}
// -----
// PRINTS: 2 9 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_write_to_a_slice_spares_the_whole(%t: tensor<4xi32>, %c1: index, %k9: i32) -> (tensor<2xi32>, tensor<4xi32>) {
  %s = tensor.extract_slice %t[%c1] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %u = tensor.insert %k9 into %s[%c1] : tensor<2xi32>
  return %u, %t : tensor<2xi32>, tensor<4xi32>
}
// -----
// PRINTS: 1 2 3 4
// COPIES: 1, ALLOCS: 0
func.func @a_slice_may_have_no_elements(%t: tensor<4xi32>) -> (tensor<4xi32>, tensor<0xi32>) {
  %none = tensor.extract_slice %t[1] [0] [1] : tensor<4xi32> to tensor<0xi32>
  %r = tensor.insert_slice %none into %t[2] [0] [1] : tensor<0xi32> into tensor<4xi32>
  return %r, %none : tensor<4xi32>, tensor<0xi32>
}
// -----
// PRINTS: 1 9 3 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_write_through_a_cast_spares_the_source(%t: tensor<4xi32>, %c1: index, %k9: i32) -> (tensor<?xi32>, tensor<4xi32>) {
  %d = tensor.cast %t : tensor<4xi32> to tensor<?xi32>
  %u = tensor.insert %k9 into %d[%c1] : tensor<?xi32>
  return %u, %t : tensor<?xi32>, tensor<4xi32>
}
// -----
// PRINTS: 2 9 | 1
// COPIES: 0, ALLOCS: 0
func.func @a_strided_view_passes_through_an_unranked_cast(%t: tensor<4xi32>, %c1: index, %k9: i32) -> (tensor<2xi32>, index) {
  %s = tensor.extract_slice %t[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %any = tensor.cast %s : tensor<2xi32> to tensor<*xi32>
  %rank = tensor.rank %any : tensor<*xi32>
  %back = tensor.cast %any : tensor<*xi32> to tensor<2xi32>
  %u = tensor.insert %k9 into %back[%c1] : tensor<2xi32>
  return %u, %rank : tensor<2xi32>, index
}
// -----
// PRINTS: 1 9 3 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 2
// NOT: through alloc_tensor
func.func private @poke(%any: tensor<*xi32>, %i: index, %v: i32) -> tensor<*xi32> {
  %t = tensor.cast %any : tensor<*xi32> to tensor<2x2xi32>
  %c0 = arith.constant 0 : index
  %u = tensor.insert %v into %t[%c0, %i] : tensor<2x2xi32>
  %r = tensor.cast %u : tensor<2x2xi32> to tensor<*xi32>
  return %r : tensor<*xi32>
}
func.func private @poke_a_copy(%any: tensor<*xi32> {bufferization.writable = false}, %i: index, %v: i32) -> tensor<*xi32> {
  %r = call @poke(%any, %i, %v) : (tensor<*xi32>, index, i32) -> tensor<*xi32>
  return %r : tensor<*xi32>
}
func.func @an_unranked_tensor_can_be_copied(%t: tensor<2x2xi32>, %c1: index, %k9: i32) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %any = tensor.cast %t : tensor<2x2xi32> to tensor<*xi32>
  %poked = call @poke_a_copy(%any, %c1, %k9) : (tensor<*xi32>, index, i32) -> tensor<*xi32>
  %r = tensor.cast %poked : tensor<*xi32> to tensor<2x2xi32>
  return %r, %t : tensor<2x2xi32>, tensor<2x2xi32>
}
// -----
// PRINTS: 1 2 3 9
// COPIES: 0, ALLOCS: 0
func.func @expand_shape_is_a_view(%t: tensor<?xi32>, %c1: index, %c2: index, %k9: i32) -> tensor<?x2xi32> {
  %e = tensor.expand_shape %t [[0, 1]] output_shape [%c2, 2] : tensor<?xi32> into tensor<?x2xi32>
  %u = tensor.insert %k9 into %e[%c1, %c1] : tensor<?x2xi32>
  return %u : tensor<?x2xi32>
}
// -----
// PRINTS: 7 7 7 9
// COPIES: 0, ALLOCS: 1
func.func @collapse_shape_of_a_contiguous_buffer_is_a_view(%c3: index, %k7: i32, %k9: i32) -> tensor<4xi32> {
  %t = tensor.splat %k7 : tensor<2x2xi32>
  %c = tensor.collapse_shape %t [[0, 1]] : tensor<2x2xi32> into tensor<4xi32>
  %u = tensor.insert %k9 into %c[%c3] : tensor<4xi32>
  return %u : tensor<4xi32>
}
// -----
// PRINTS: 2 3 5 6
// COPIES: 1, ALLOCS: 1
func.func @collapse_shape_of_a_view_with_gaps_copies_it() -> tensor<4xi32> {
  %t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %s = tensor.extract_slice %t[0, 1] [2, 2] [1, 1] : tensor<2x3xi32> to tensor<2x2xi32>
  %c = tensor.collapse_shape %s [[0, 1]] : tensor<2x2xi32> into tensor<4xi32>
  return %c : tensor<4xi32>
}
// -----
// PRINTS: 6 | 6
// COPIES: 0, ALLOCS: 0
func.func @one_element_collapses_to_0d_and_back(%t: tensor<2x3xi32>) -> (tensor<i32>, tensor<1x1xi32>) {
  %s = tensor.extract_slice %t[1, 2] [1, 1] [1, 1] : tensor<2x3xi32> to tensor<1x1xi32>
  %c = tensor.collapse_shape %s [] : tensor<1x1xi32> into tensor<i32>
  %e = tensor.expand_shape %c [] output_shape [1, 1] : tensor<i32> into tensor<1x1xi32>
  return %c, %e : tensor<i32>, tensor<1x1xi32>
}
// -----
// PRINTS: 1 2 3 4 5 6
// COPIES: 0, ALLOCS: 0
func.func @reshape_of_a_contiguous_buffer_is_a_view() -> tensor<?x?xi32> {
  %t = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %shape = arith.constant dense<[3, 2]> : tensor<2xindex>
  %r = tensor.reshape %t(%shape) : (tensor<6xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}
// -----
// PRINTS: 2 4 6 8
// COPIES: 1, ALLOCS: 1
func.func @reshape_of_a_strided_view_copies_it(%t: tensor<8xi32>) -> tensor<2x2xi32> {
  %s = tensor.extract_slice %t[1] [4] [2] : tensor<8xi32> to tensor<4xi32>
  %shape = arith.constant dense<2> : tensor<2xi32>
  %r = tensor.reshape %s(%shape) : (tensor<4xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}
// -----
// PRINTS: 1 2 3 4 5 6
// COPIES: 0, ALLOCS: 0
func.func @reshape_takes_its_shape_from_a_strided_view() -> tensor<?x?xi32> {
  %t = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %sizes = arith.constant dense<[0, 2, 0, 3]> : tensor<4xindex>
  %shape = tensor.extract_slice %sizes[1] [2] [2] : tensor<4xindex> to tensor<2xindex>
  %r = tensor.reshape %t(%shape) : (tensor<6xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}
// -----
// PRINTS: 2 3
// COPIES: 1, ALLOCS: 1
func.func @a_shape_of_dynamic_length_must_be_contiguous(%t: tensor<6xi32>, %c0: index, %c1: index, %c2: index) -> (index, index) {
  %data = arith.constant dense<1> : tensor<6xi32>
  %all = arith.constant dense<[6, 1, 2, 3]> : tensor<4xindex>
  %shape = tensor.extract_slice %all[2] [%c2] [1] : tensor<4xindex> to tensor<?xindex>
  %r = tensor.reshape %data(%shape) : (tensor<6xi32>, tensor<?xindex>) -> tensor<*xi32>
  %k = tensor.cast %r : tensor<*xi32> to tensor<?x?xi32>
  %a = tensor.dim %k, %c0 : tensor<?x?xi32>
  %b = tensor.dim %k, %c1 : tensor<?x?xi32>
  return %a, %b : index, index
}
// -----
// PRINTS: 1
// COPIES: 0, ALLOCS: 0
func.func @a_view_of_rank_zero_is_expanded_and_sliced_again(%c0: index) -> i32 {
  %t = arith.constant dense<[1, 2]> : tensor<2xi32>
  %s = tensor.extract_slice %t[0] [1] [1] : tensor<2xi32> to tensor<i32>
  %e = tensor.expand_shape %s [] output_shape [1, 1] : tensor<i32> into tensor<1x1xi32>
  %r = tensor.extract_slice %e[0, 0] [1, 1] [1, 0] : tensor<1x1xi32> to tensor<1xi32>
  %x = tensor.extract %r[%c0] : tensor<1xi32>
  return %x : i32
}
// -----
// PRINTS: 10 14
// COPIES: 0, ALLOCS: 0
func.func @a_slice_may_have_more_dynamic_strides_than_its_source(%t: tensor<2x?x2xi32>, %c0: index, %c1: index, %c2: index) -> (i32, i32) {
  %s = tensor.extract_slice %t[1, 0, 1] [1, 2, 1] [1, %c2, 0] : tensor<2x?x2xi32> to tensor<1x2xi32>
  %x = tensor.extract %s[%c0, %c0] : tensor<1x2xi32>
  %y = tensor.extract %s[%c0, %c1] : tensor<1x2xi32>
  return %x, %y : i32, i32
}
