// PRINTS: 1 9 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @alloc_tensor_makes_the_copy_that_it_is_asked_for(%t: tensor<2xi32>, %c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<2xi32>
  %u = tensor.insert %k9 into %copy[%c1] : tensor<2xi32>
  return %u, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 9 9
// COPIES: 0, ALLOCS: 1
func.func @alloc_tensor_takes_sizes_and_a_hint(%c3: index, %c8: index, %k9: i32) -> tensor<?xi32> {
  %t = bufferization.alloc_tensor(%c3) size_hint = %c8 : tensor<?xi32>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<?xi32>) -> tensor<?xi32>
  return %u : tensor<?xi32>
}
// -----
// PRINTS: 9
// COPIES: 0, ALLOCS: 1
func.func @dealloc_tensor_frees_after_the_last_read(%c1: index, %k9: i32) -> i32 {
  %t = bufferization.alloc_tensor() : tensor<2xi32>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  %v = tensor.extract %u[%c1] : tensor<2xi32>
  bufferization.dealloc_tensor %t : tensor<2xi32>
  return %v : i32
}
// -----
// PRINTS: 9 9
// COPIES: 0, ALLOCS: 2
func.func @a_tensor_that_outlives_a_dealloc_has_its_own_buffer(%k9: i32) -> tensor<2xi32> {
  %t = bufferization.alloc_tensor() : tensor<2xi32>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  bufferization.dealloc_tensor %t : tensor<2xi32>
  return %u : tensor<2xi32>
}
// -----
// PRINTS: 2
// COPIES: 0, ALLOCS: 0
func.func @dealloc_tensor_does_not_free_a_constant(%c1: index) -> i32 {
  %t = arith.constant dense<[1, 2]> : tensor<2xi32>
  %v = tensor.extract %t[%c1] : tensor<2xi32>
  bufferization.dealloc_tensor %t : tensor<2xi32>
  return %v : i32
}
// -----
// PRINTS: 1 2 3 4
// COPIES: 1, ALLOCS: 0
// NOT: functions last, NOT: functions first
func.func @materialize_copies_into_its_destination(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = bufferization.materialize_in_destination %a in %b : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 9 9
// COPIES: 0, ALLOCS: 0
// NOT: functions last, NOT: functions first
func.func @materialize_does_nothing_if_the_source_is_there_already(%t: tensor<2xi32>, %k9: i32) -> tensor<2xi32> {
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  %r = bufferization.materialize_in_destination %u in %t : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
// -----
// PRINTS: 1 2 | 11 12
// COPIES: 2, ALLOCS: 2
func.func @materialize_spares_a_private_destination_that_is_read_later(%a: tensor<2xi32>, %b: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %own = bufferization.alloc_tensor() copy(%b) : tensor<2xi32>
  %r = bufferization.materialize_in_destination %a in %own : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %r, %own : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 1 2 3
// COPIES: 2, ALLOCS: 1
// NOT: functions last, NOT: functions first
func.func @materialize_does_not_copy_between_overlapping_views(%t: tensor<4xi32>) -> tensor<3xi32> {
  %from = tensor.extract_slice %t[0] [3] [1] : tensor<4xi32> to tensor<3xi32>
  %to = tensor.extract_slice %t[1] [3] [1] : tensor<4xi32> to tensor<3xi32>
  %r = bufferization.materialize_in_destination %from in %to : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  return %r : tensor<3xi32>
}
// -----
// PRINTS: 2 | 9 9
// COPIES: 1, ALLOCS: 2
func.func @materialize_in_a_memref_reads_the_tensor(%t: tensor<2xi32>, %c1: index, %k9: i32) -> (i32, tensor<2xi32>) {
  %m = memref.alloc() : memref<2xi32>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  bufferization.materialize_in_destination %t in writable %m : (tensor<2xi32>, memref<2xi32>) -> ()
  %v = memref.load %m[%c1] : memref<2xi32>
  return %v, %u : i32, tensor<2xi32>
}
// -----
// PRINTS: 7 9 | 7
// COPIES: 1, ALLOCS: 2
func.func @to_tensor_is_read_only_by_default(%c1: index, %k7: i32, %k9: i32) -> (tensor<2xi32>, i32) {
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%k7 : i32) outs(%m : memref<2xi32>)
  %t = bufferization.to_tensor %m restrict : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
  %v = memref.load %m[%c1] : memref<2xi32>
  return %u, %v : tensor<2xi32>, i32
}
// -----
// PRINTS: 9
// COPIES: 0, ALLOCS: 1
func.func @a_writable_to_tensor_is_updated_where_it_lies(%c1: index, %k9: i32) -> i32 {
  %m = memref.alloc() : memref<2xi32>
  %t = bufferization.to_tensor %m restrict writable : memref<2xi32> to tensor<2xi32>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  bufferization.materialize_in_destination %u in writable %m : (tensor<2xi32>, memref<2xi32>) -> ()
  %v = memref.load %m[%c1] : memref<2xi32>
  return %v : i32
}
// -----
// PRINTS: 7 9 | 7 7
// COPIES: 1, ALLOCS: 2
func.func @to_tensor_without_restrict_is_never_written(%c1: index, %k7: i32, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%k7 : i32) outs(%m : memref<2xi32>)
  %a = bufferization.to_tensor %m writable : memref<2xi32> to tensor<2xi32>
  %b = bufferization.to_tensor %m writable : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %k9 into %a[%c1] : tensor<2xi32>
  return %u, %b : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 7 7 | 9
// COPIES: 1, ALLOCS: 2
func.func @to_buffer_may_write_so_it_spares_a_tensor_that_is_read_later(%c1: index, %k7: i32, %k9: i32) -> (tensor<2xi32>, i32) {
  %t = tensor.splat %k7 : tensor<2xi32>
  %m = bufferization.to_buffer %t : tensor<2xi32> to memref<2xi32>
  memref.store %k9, %m[%c1] : memref<2xi32>
  %v = memref.load %m[%c1] : memref<2xi32>
  return %t, %v : tensor<2xi32>, i32
}
// -----
// PRINTS: 7 7 | 7
// COPIES: 0, ALLOCS: 1
func.func @a_read_only_to_buffer_shares_the_buffer(%c1: index, %k7: i32) -> (tensor<2xi32>, i32) {
  %t = tensor.splat %k7 : tensor<2xi32>
  %m = bufferization.to_buffer %t read_only : tensor<2xi32> to memref<2xi32>
  %v = memref.load %m[%c1] : memref<2xi32>
  return %t, %v : tensor<2xi32>, i32
}
// -----
// PRINTS: 9 9 | 7
// COPIES: 0, ALLOCS: 2
func.func @a_buffer_that_was_given_out_is_not_written_later(%c1: index, %k7: i32, %k9: i32) -> (tensor<2xi32>, i32) {
  %t = tensor.splat %k7 : tensor<2xi32>
  %m = bufferization.to_buffer %t read_only : tensor<2xi32> to memref<2xi32>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  %v = memref.load %m[%c1] : memref<2xi32>
  return %u, %v : tensor<2xi32>, i32
}
// -----
// PRINTS: 4
// COPIES: 1, ALLOCS: 1
func.func @to_buffer_copies_a_view_that_does_not_have_its_layout(%t: tensor<4xi32>, %c1: index) -> i32 {
  %s = tensor.extract_slice %t[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %m = bufferization.to_buffer %s read_only : tensor<2xi32> to memref<2xi32>
  %v = memref.load %m[%c1] : memref<2xi32>
  return %v : i32
}
// -----
// PRINTS: 7 | 9 9
// COPIES: 0, ALLOCS: 2
func.func private @expose(%t: tensor<2xi32>) -> memref<2xi32, strided<[?], offset: ?>> {
  %m = bufferization.to_buffer %t read_only : tensor<2xi32> to memref<2xi32, strided<[?], offset: ?>>
  return %m : memref<2xi32, strided<[?], offset: ?>>
}
func.func @a_buffer_that_a_callee_gave_out_is_not_written_later(%c1: index, %k7: i32, %k9: i32) -> (i32, tensor<2xi32>) {
  %t = tensor.splat %k7 : tensor<2xi32>
  %m = call @expose(%t) : (tensor<2xi32>) -> memref<2xi32, strided<[?], offset: ?>>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  %v = memref.load %m[%c1] : memref<2xi32, strided<[?], offset: ?>>
  return %v, %u : i32, tensor<2xi32>
}
// -----
// PRINTS: 9 | 7
// COPIES: 0, ALLOCS: 2
func.func @two_writable_buffers_of_one_tensor_are_two(%c1: index, %k7: i32, %k9: i32) -> (i32, i32) {
  %t = tensor.empty() : tensor<2xi32>
  %a = bufferization.to_buffer %t : tensor<2xi32> to memref<2xi32>
  %b = bufferization.to_buffer %t : tensor<2xi32> to memref<2xi32>
  memref.store %k9, %a[%c1] : memref<2xi32>
  memref.store %k7, %b[%c1] : memref<2xi32>
  %x = memref.load %a[%c1] : memref<2xi32>
  %y = memref.load %b[%c1] : memref<2xi32>
  return %x, %y : i32, i32
}
// -----
// PRINTS: 9 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @a_writable_buffer_of_a_constant_is_a_copy(%c1: index, %k9: i32) -> (i32, tensor<2xi32>) {
  %t = arith.constant dense<[1, 2]> : tensor<2xi32>
  %m = bufferization.to_buffer %t : tensor<2xi32> to memref<2xi32>
  memref.store %k9, %m[%c1] : memref<2xi32>
  %v = memref.load %m[%c1] : memref<2xi32>
  %again = arith.constant dense<[1, 2]> : tensor<2xi32>
  return %v, %again : i32, tensor<2xi32>
}
// -----
// PRINTS: 9 | 7 7
// COPIES: 1, ALLOCS: 2
// NOT: functions last, NOT: functions first
func.func @an_update_of_the_destination_makes_way_for_materialize(%t: tensor<2xi32>, %c1: index, %k7: i32, %k9: i32) -> (i32, tensor<2xi32>) {
  %m = memref.alloc() : memref<2xi32>
  %target = bufferization.to_tensor %m restrict writable : memref<2xi32> to tensor<2xi32>
  %nines = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  %r = bufferization.materialize_in_destination %nines in %target : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %sevens = linalg.fill ins(%k7 : i32) outs(%target : tensor<2xi32>) -> tensor<2xi32>
  %v = tensor.extract %r[%c1] : tensor<2xi32>
  return %v, %sevens : i32, tensor<2xi32>
}
