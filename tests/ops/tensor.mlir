// PRINTS: 1 9 3 4 | 2
// COPIES: 0, ALLOCS: 0
func.func @an_insert_after_the_last_read_is_in_place(%t: tensor<4xi32>, %c1: index, %k9: i32) -> (tensor<4xi32>, i32) {
  %old = tensor.extract %t[%c1] : tensor<4xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<4xi32>
  return %u, %old : tensor<4xi32>, i32
}
// -----
// PRINTS: 1 9 3 4 | 2
// COPIES: 1, ALLOCS: 1
func.func @an_insert_before_a_read_works_on_a_copy(%t: tensor<?xi32>, %c1: index, %k9: i32) -> (tensor<?xi32>, i32) {
  %u = tensor.insert %k9 into %t[%c1] : tensor<?xi32>
  %old = tensor.extract %t[%c1] : tensor<?xi32>
  return %u, %old : tensor<?xi32>, i32
}
// -----
// PRINTS: 9 | 1
// COPIES: 0, ALLOCS: 1
func.func @an_insert_into_a_0d_tensor_replaces_all_of_it(%t: tensor<i32>, %k9: i32) -> (tensor<i32>, tensor<i32>) {
  %u = tensor.insert %k9 into %t[] : tensor<i32>
  return %u, %t : tensor<i32>, tensor<i32>
}
// -----
// PRINTS: 9 9 9 9 | 4 | 1
// COPIES: 0, ALLOCS: 0
func.func @dim_and_rank_do_not_read(%t: tensor<?xi32>, %c0: index, %k9: i32) -> (tensor<?xi32>, index, index) {
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<?xi32>) -> tensor<?xi32>
  %size = tensor.dim %t, %c0 : tensor<?xi32>
  %rank = tensor.rank %t : tensor<?xi32>
  return %u, %size, %rank : tensor<?xi32>, index, index
}
// -----
// PRINTS: 7 7 7 | 9 9 9 | 3
// COPIES: 0, ALLOCS: 2
func.func @an_empty_tensor_written_twice_gets_two_buffers(%c3: index, %c0: index, %k7: i32, %k9: i32) -> (tensor<?xi32>, tensor<?xi32>, index) {
  %e = tensor.empty(%c3) : tensor<?xi32>
  %a = linalg.fill ins(%k7 : i32) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  %b = linalg.fill ins(%k9 : i32) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  %size = tensor.dim %e, %c0 : tensor<?xi32>
  return %a, %b, %size : tensor<?xi32>, tensor<?xi32>, index
}
// -----
// PRINTS: 1 2 3 3 2 1 | 3
// COPIES: 0, ALLOCS: 3
func.func @from_elements_is_row_major(%k1: i32, %k2: i32, %k3: i32) -> (tensor<2x3xi32>, tensor<i32>, tensor<0xi32>) {
  %a = tensor.from_elements %k1, %k2, %k3, %k3, %k2, %k1 : tensor<2x3xi32>
  %b = tensor.from_elements %k3 : tensor<i32>
  %c = tensor.from_elements : tensor<0xi32>
  return %a, %b, %c : tensor<2x3xi32>, tensor<i32>, tensor<0xi32>
}
// -----
// PRINTS: 7 9 7
// COPIES: 0, ALLOCS: 1
func.func @a_splat_is_writable(%c3: index, %c1: index, %k7: i32, %k9: i32) -> tensor<?xi32> {
  %t = tensor.splat %k7[%c3] : tensor<?xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<?xi32>
  return %u : tensor<?xi32>
}
// -----
// PRINTS: 2
// COPIES: 0, ALLOCS: 1
func.func @a_splat_may_be_complex(%f1: f32, %f2: f32, %c1: index) -> f32 {
  %z = complex.create %f1, %f2 : complex<f32>
  %t = tensor.splat %z : tensor<2xcomplex<f32>>
  %element = tensor.extract %t[%c1] : tensor<2xcomplex<f32>>
  %im = complex.im %element : complex<f32>
  return %im : f32
}
// -----
// PRINTS: 9 9 9 9 | 4 3 2 1
// COPIES: 0, ALLOCS: 2
func.func @generate_reads_what_its_payload_captures(%t: tensor<4xi32>, %c3: index, %c4: index, %k9: i32) -> (tensor<4xi32>, tensor<?xi32>) {
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  %reversed = tensor.generate %c4 {
  ^bb0(%i: index):
    %j = arith.subi %c3, %i : index
    %v = tensor.extract %t[%j] : tensor<4xi32>
    tensor.yield %v : i32
  } : tensor<?xi32>
  return %u, %reversed : tensor<4xi32>, tensor<?xi32>
}
// -----
// PRINTS: 10 11 12 13
// COPIES: 1, ALLOCS: 2
func.func @each_element_of_a_generate_sees_the_captured_tensor_unchanged(%t: tensor<4xi32>, %c0: index, %k9: i32) -> tensor<4xi32> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %old = tensor.extract %t[%i] : tensor<4xi32>
    %u = tensor.insert %k9 into %t[%c0] : tensor<4xi32>
    %new = tensor.extract %u[%c0] : tensor<4xi32>
    %v = arith.addi %old, %new : i32
    tensor.yield %v : i32
  } : tensor<4xi32>
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 9 1 2 3 4 9 9
// COPIES: 1, ALLOCS: 1
func.func @pad_takes_dynamic_amounts(%t: tensor<?xi32>, %c1: index, %k9: i32) -> tensor<?xi32> {
  %p = tensor.pad %t low[%c1] high[2] {
  ^bb0(%i: index):
    tensor.yield %k9 : i32
  } : tensor<?xi32> to tensor<?xi32>
  return %p : tensor<?xi32>
}
// -----
// PRINTS: 0 1 2 0 1 2
// COPIES: 1, ALLOCS: 1
func.func @padding_may_depend_on_the_position(%t: tensor<1x2xi32>) -> tensor<2x3xi32> {
  %p = tensor.pad %t low[1, 1] high[0, 0] {
  ^bb0(%i: index, %j: index):
    %v = arith.index_cast %j : index to i32
    tensor.yield %v : i32
  } : tensor<1x2xi32> to tensor<2x3xi32>
  return %p : tensor<2x3xi32>
}
// -----
// PRINTS: 9 9
// COPIES: 0, ALLOCS: 1
func.func @pad_of_no_elements_is_all_padding(%t: tensor<0xi32>, %k9: i32) -> tensor<2xi32> {
  %p = tensor.pad %t low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %k9 : i32
  } : tensor<0xi32> to tensor<2xi32>
  return %p : tensor<2xi32>
}
// -----
// PRINTS: 1 11 12 13 14 1 2 15 16 17 18 2
// COPIES: 3, ALLOCS: 1
func.func @concat_joins_static_and_dynamic_pieces(%a: tensor<2x1xi32>, %b: tensor<2x?xi32>) -> tensor<2x?xi32> {
  %r = tensor.concat dim(1) %a, %b, %a : (tensor<2x1xi32>, tensor<2x?xi32>, tensor<2x1xi32>) -> tensor<2x?xi32>
  return %r : tensor<2x?xi32>
}
// -----
// PRINTS: 3 6 1 4 | 6 1 | 4 5 6 1 2 3
// COPIES: 0, ALLOCS: 3
func.func @a_gather_takes_slices_or_elements(%t: tensor<2x3xi32>) -> (tensor<2x2x1xi32>, tensor<2xi32>, tensor<1x2x3xi32>) {
  %columns = arith.constant dense<[[2], [0]]> : tensor<2x1xi8>
  %points = arith.constant dense<[[1, 2], [0, 0]]> : tensor<2x2xindex>
  %rows = arith.constant dense<[[[1], [0]]]> : tensor<1x2x1xi64>
  %a = tensor.gather %t[%columns] gather_dims([1]) : (tensor<2x3xi32>, tensor<2x1xi8>) -> tensor<2x2x1xi32>
  %b = tensor.gather %t[%points] gather_dims([0, 1]) unique : (tensor<2x3xi32>, tensor<2x2xindex>) -> tensor<2xi32>
  %c = tensor.gather %t[%rows] gather_dims([0]) : (tensor<2x3xi32>, tensor<1x2x1xi64>) -> tensor<1x2x3xi32>
  return %a, %b, %c : tensor<2x2x1xi32>, tensor<2xi32>, tensor<1x2x3xi32>
}
// -----
// PRINTS: 15 16 17 18 19 20 21 22
// COPIES: 0, ALLOCS: 1
func.func @a_gather_takes_its_sizes_from_both_operands(%i: tensor<2x1xi32>, %t: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %d = tensor.cast %i : tensor<2x1xi32> to tensor<?x1xi32>
  %r = tensor.gather %t[%d] gather_dims([0]) : (tensor<?x?xi32>, tensor<?x1xi32>) -> tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}
// -----
// PRINTS: 13 2 11 14 5 12
// COPIES: 0, ALLOCS: 0
func.func @a_scatter_keeps_what_it_misses(%t: tensor<2x3xi32>, %s: tensor<2x2x1xi32>) -> tensor<2x3xi32> {
  %columns = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>
  %r = tensor.scatter %s into %t[%columns] scatter_dims([1]) unique : (tensor<2x2x1xi32>, tensor<2x3xi32>, tensor<2x1xi32>) -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
// -----
// PRINTS: 3 1 2
// COPIES: 1, ALLOCS: 1
func.func @a_scatter_of_a_tensor_into_itself_copies_it(%t: tensor<3xi32>) -> tensor<3xi32> {
  %i = arith.constant dense<[[1], [2], [0]]> : tensor<3x1xindex>
  %r = tensor.scatter %t into %t[%i] scatter_dims([0]) unique : (tensor<3xi32>, tensor<3xi32>, tensor<3x1xindex>) -> tensor<3xi32>
  return %r : tensor<3xi32>
}
// -----
// PRINTS: 1 2 | 9 9
// COPIES: 1, ALLOCS: 2
func.func @empty_pieces_are_not_copied(%t: tensor<2xi32>, %c0: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %none = tensor.extract_slice %t[1] [0] [1] : tensor<2xi32> to tensor<0xi32>
  %some = tensor.extract_slice %t[1] [%c0] [1] : tensor<2xi32> to tensor<?xi32>
  %c = tensor.concat dim(0) %none, %t, %none, %some : (tensor<0xi32>, tensor<2xi32>, tensor<0xi32>, tensor<?xi32>) -> tensor<2xi32>
  %p = tensor.pad %none low[2] high[0] {
  ^bb0(%i: index):
    tensor.yield %k9 : i32
  } : tensor<0xi32> to tensor<2xi32>
  return %c, %p : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: -12 1 2 6
// COPIES: 0, ALLOCS: 1
func.func @a_payload_that_may_trap_runs_only_for_the_padding(%t: tensor<2xi32>, %k1: i32, %k12: i32) -> tensor<4xi32> {
  %p = tensor.pad %t low[1] high[1] {
  ^bb0(%i: index):
    %n = arith.index_cast %i : index to i32
    %d = arith.subi %n, %k1 : i32
    %q = arith.divsi %k12, %d : i32
    tensor.yield %q : i32
  } : tensor<2xi32> to tensor<4xi32>
  return %p : tensor<4xi32>
}
// -----
// PRINTS: 2 3 4 9
// COPIES: 0, ALLOCS: 1
func.func @negative_padding_crops(%t: tensor<4xi32>, %k9: i32) -> tensor<4xi32> {
  %p = tensor.pad %t low[-1] high[1] {
  ^bb0(%i: index):
    tensor.yield %k9 : i32
  } : tensor<4xi32> to tensor<4xi32>
  return %p : tensor<4xi32>
}
// -----
// PRINTS: 200 200 | 200 7 200 | 7 7 | -3 -3
// COPIES: 1, ALLOCS: 5
func.func @signed_and_unsigned_elements_are_filled_in(%c0: index, %c1: index) -> (tensor<2xui8>, tensor<3xui8>, tensor<2xui8>, tensor<2xsi16>) {
  %u = arith.constant dense<[200, 7]> : tensor<2xui8>
  %s = arith.constant dense<-3> : tensor<1xsi16>
  %big = tensor.extract %u[%c0] : tensor<2xui8>
  %small = tensor.extract %u[%c1] : tensor<2xui8>
  %minus = tensor.extract %s[%c0] : tensor<1xsi16>
  %a = tensor.splat %big : tensor<2xui8>
  %one = tensor.from_elements %small : tensor<1xui8>
  %b = tensor.pad %one low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %big : ui8
  } : tensor<1xui8> to tensor<3xui8>
  %c = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %small : ui8
  } : tensor<2xui8>
  %d = tensor.splat %minus : tensor<2xsi16>
  return %a, %b, %c, %d : tensor<2xui8>, tensor<3xui8>, tensor<2xui8>, tensor<2xsi16>
}
