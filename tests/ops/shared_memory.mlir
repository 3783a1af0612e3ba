// PRINTS: 1 2 3 4
// COPIES: 2, ALLOCS: 2
func.func @a_store_through_a_view_does_not_change_the_tensor(%a: tensor<4xi32>, %c1: index, %k9: i32) -> tensor<4xi32> {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %t = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  %v = memref.subview %m[%c1] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: ?>>
  memref.store %k9, %v[%c1] : memref<2xi32, strided<[1], offset: ?>>
  return %t : tensor<4xi32>
}
// -----
// PRINTS: 2
// COPIES: 1, ALLOCS: 1
func.func @a_store_after_the_last_read_costs_nothing(%a: tensor<4xi32>, %c1: index, %k9: i32) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  %x = tensor.extract %t[%c1] : tensor<4xi32>
  memref.store %k9, %m[%c1] : memref<4xi32>
  return %x : i32
}
// -----
// PRINTS: 6
// COPIES: 2, ALLOCS: 2
func.func @a_store_later_in_a_loop_comes_before_the_next_read(%a: tensor<4xi32>, %c0: index, %c1: index, %c3: index, %k0: i32) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %k0) -> i32 {
    %x = tensor.extract %t[%c1] : tensor<4xi32>
    memref.store %k0, %m[%c1] : memref<4xi32>
    %n = arith.addi %s, %x : i32
    scf.yield %n : i32
  }
  return %sum : i32
}
// -----
// PRINTS: 13
// COPIES: 2, ALLOCS: 2
func.func @a_tensor_that_a_loop_carries_outlives_the_next_trips_store(%a: tensor<4xi32>, %c0: index, %c1: index, %c3: index, %k0: i32) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  memref.store %k0, %m[%c0] : memref<4xi32>
  %sum:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %k0, %old = %a) -> (i32, tensor<4xi32>) {
    %k = arith.index_cast %i : index to i32
    %ten = arith.constant 5 : i32
    %e = arith.addi %k, %ten : i32
    memref.store %e, %m[%c1] : memref<4xi32>
    %x = tensor.extract %old[%c1] : tensor<4xi32>
    %n = arith.addi %s, %x : i32
    %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
    scf.yield %n, %t : i32, tensor<4xi32>
  }
  return %sum#0 : i32
}
// -----
// PRINTS: 2
// COPIES: 2, ALLOCS: 3
func.func @a_store_to_one_of_two_memrefs_may_hit_either(%a: tensor<4xi32>, %c1: index, %k9: i32) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %o = memref.alloc() : memref<4xi32>
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  %yes = arith.cmpi eq, %c1, %c1 : index
  %either = scf.if %yes -> memref<4xi32> {
    scf.yield %m : memref<4xi32>
  } else {
    scf.yield %o : memref<4xi32>
  }
  linalg.fill ins(%k9 : i32) outs(%either : memref<4xi32>)
  %x = tensor.extract %t[%c1] : tensor<4xi32>
  return %x : i32
}
// -----
// PRINTS: 2
// COPIES: 2, ALLOCS: 3
// NOT: every option
func.func @a_memref_that_was_stored_may_come_back(%a: tensor<4xi32>, %c1: index, %k9: i32) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %slot = memref.alloca() : memref<memref<4xi32>>
  memref.store %m, %slot[] : memref<memref<4xi32>>
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  %back = memref.load %slot[] : memref<memref<4xi32>>
  memref.store %k9, %back[%c1] : memref<4xi32>
  %x = tensor.extract %t[%c1] : tensor<4xi32>
  return %x : i32
}
// -----
// PRINTS: 2
// COPIES: 2, ALLOCS: 2
func.func private @read_and_write(%in: memref<4xi32>, %out: memref<4xi32>, %i: index, %k: i32) -> i32 {
  %t = bufferization.to_tensor %in restrict : memref<4xi32> to tensor<4xi32>
  memref.store %k, %out[%i] : memref<4xi32>
  %x = tensor.extract %t[%i] : tensor<4xi32>
  return %x : i32
}
func.func @two_arguments_may_be_one_memref(%a: tensor<4xi32>, %c1: index, %k9: i32) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %x = call @read_and_write(%m, %m, %c1, %k9) : (memref<4xi32>, memref<4xi32>, index, i32) -> i32
  return %x : i32
}
// -----
// PRINTS: 2
// COPIES: 2, ALLOCS: 2
func.func private @pass(%m: memref<4xi32>) -> memref<4xi32> {
  return %m : memref<4xi32>
}
func.func private @write(%m: memref<4xi32>, %i: index, %k: i32) {
  memref.store %k, %m[%i] : memref<4xi32>
  return
}
func.func @a_callee_writes_through_what_another_returned(%a: tensor<4xi32>, %c1: index, %k9: i32) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %same = call @pass(%m) : (memref<4xi32>) -> memref<4xi32>
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  call @write(%same, %c1, %k9) : (memref<4xi32>, index, i32) -> ()
  %x = tensor.extract %t[%c1] : tensor<4xi32>
  return %x : i32
}
// -----
// PRINTS: 1 2 3 4
// COPIES: 2, ALLOCS: 2
// NOT: functions last, NOT: functions first
func.func private @view(%m: memref<4xi32>) -> tensor<4xi32> {
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  return %t : tensor<4xi32>
}
func.func @a_result_that_views_a_memref_is_copied_before_a_store(%a: tensor<4xi32>, %c1: index, %k9: i32) -> tensor<4xi32> {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %t = call @view(%m) : (memref<4xi32>) -> tensor<4xi32>
  memref.store %k9, %m[%c1] : memref<4xi32>
  return %t : tensor<4xi32>
}
// -----
// PRINTS: 5 5 5 5
// COPIES: 1, ALLOCS: 1
memref.global "private" @g : memref<4xi32> = dense<5>
func.func private @load() -> tensor<4xi32> {
  %m = memref.get_global @g : memref<4xi32>
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  return %t : tensor<4xi32>
}
func.func @a_view_of_a_global_is_copied_before_it_is_returned(%c1: index, %k9: i32) -> tensor<4xi32> {
  %t = call @load() : () -> tensor<4xi32>
  %m = memref.get_global @g : memref<4xi32>
  memref.store %k9, %m[%c1] : memref<4xi32>
  return %t : tensor<4xi32>
}
// -----
// PRINTS: 1 2 3 4
// COPIES: 2, ALLOCS: 2
func.func @a_tensor_outlives_the_free_of_its_memref(%a: tensor<4xi32>) -> tensor<4xi32> {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %t = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  memref.dealloc %m : memref<4xi32>
  return %t : tensor<4xi32>
}
// -----
// PRINTS: 9 9 9 9
// COPIES: 1, ALLOCS: 2
func.func @a_freed_memref_is_no_destination(%a: tensor<4xi32>, %k9: i32) -> tensor<4xi32> {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %t = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  memref.dealloc %m : memref<4xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  return %f : tensor<4xi32>
}
// -----
// PRINTS: 7 | 9 9 9 9
// COPIES: 0, ALLOCS: 2
// NOT: functions last, NOT: functions first
func.func private @consume(%t: tensor<4xi32>, %i: index) -> i32 {
  %x = tensor.extract %t[%i] : tensor<4xi32>
  bufferization.dealloc_tensor %t : tensor<4xi32>
  return %x : i32
}
func.func @a_buffer_that_a_callee_freed_is_not_used_again(%c1: index, %k7: i32, %k9: i32) -> (i32, tensor<4xi32>) {
  %e = tensor.empty() : tensor<4xi32>
  %f = linalg.fill ins(%k7 : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %x = call @consume(%f, %c1) : (tensor<4xi32>, index) -> i32
  %g = linalg.fill ins(%k9 : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  return %x, %g : i32, tensor<4xi32>
}
// -----
// PRINTS: 3
// COPIES: 0, ALLOCS: 1
func.func @each_trip_frees_a_buffer_of_its_own(%c0: index, %c1: index, %c3: index, %k0: i32, %k1: i32) -> i32 {
  %e = tensor.empty() : tensor<4xi32>
  %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %k0) -> i32 {
    %f = linalg.fill ins(%k1 : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>
    %x = tensor.extract %f[%i] : tensor<4xi32>
    bufferization.dealloc_tensor %f : tensor<4xi32>
    %n = arith.addi %s, %x : i32
    scf.yield %n : i32
  }
  return %sum : i32
}
// -----
// PRINTS: 4 | 8
// COPIES: 2, ALLOCS: 2
// NOT: functions last, NOT: functions first
func.func @each_thread_materializes_what_it_computed_from_its_own_tile(%a: tensor<4xi32>, %c1: index, %c3: index) -> (i32, i32) {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %d = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  scf.forall (%i) = (0) to (4) step (2) {
    %w = tensor.extract_slice %d[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %e = tensor.empty() : tensor<2xi32>
    %s = linalg.add ins(%w, %w : tensor<2xi32>, tensor<2xi32>) outs(%e : tensor<2xi32>) -> tensor<2xi32>
    %r = bufferization.materialize_in_destination %s in %w : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  }
  %x = memref.load %m[%c1] : memref<4xi32>
  %y = memref.load %m[%c3] : memref<4xi32>
  return %x, %y : i32, i32
}
// -----
// PRINTS: 12 | 2
// COPIES: 3, ALLOCS: 2
// NOT: functions last, NOT: functions first
func.func private @put(%x: tensor<4xi32>, %out: tensor<4xi32>) {
  %r = bufferization.materialize_in_destination %x in %out : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return
}
func.func @a_callee_materializes_in_its_callers_memory(%a: tensor<4xi32>, %b: tensor<4xi32>, %c1: index, %k9: i32) -> (i32, i32) {
  %m = memref.alloc() : memref<4xi32>
  bufferization.materialize_in_destination %a in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %d = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  %other = tensor.extract_slice %d[0] [2] [1] : tensor<4xi32> to tensor<2xi32>
  call @put(%b, %d) : (tensor<4xi32>, tensor<4xi32>) -> ()
  %x = memref.load %m[%c1] : memref<4xi32>
  %y = tensor.extract %other[%c1] : tensor<2xi32>
  return %x, %y : i32, i32
}
// -----
// PRINTS: 12 | 2
// COPIES: 2, ALLOCS: 1
// NOT: functions last, NOT: functions first
func.func @a_tensor_of_a_taken_buffer_survives_a_materialization(%a: tensor<4xi32>, %b: tensor<4xi32>, %c1: index) -> (i32, i32) {
  %m = bufferization.to_buffer %a : tensor<4xi32> to memref<4xi32, strided<[?], offset: ?>>
  %t = bufferization.to_tensor %m : memref<4xi32, strided<[?], offset: ?>> to tensor<4xi32>
  %r = bufferization.materialize_in_destination %b in %a : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %x = memref.load %m[%c1] : memref<4xi32, strided<[?], offset: ?>>
  %y = tensor.extract %t[%c1] : tensor<4xi32>
  return %x, %y : i32, i32
}
// -----
// PRINTS: 2 9 2 2
// COPIES: 1, ALLOCS: 1
func.func @a_run_time_stride_may_be_zero(%a: tensor<4xi32>, %c0: index, %c1: index, %k9: i32) -> tensor<4xi32> {
  %s = tensor.extract_slice %a[1] [4] [%c0] : tensor<4xi32> to tensor<4xi32>
  %u = tensor.insert %k9 into %s[%c1] : tensor<4xi32>
  return %u : tensor<4xi32>
}
// -----
// PRINTS: 4 3 2 1
// COPIES: 1, ALLOCS: 1
func.func @a_view_that_a_loop_reverses_is_not_its_source(%a: tensor<4xi32>, %c0: index, %c1: index) -> tensor<4xi32> {
  %v = scf.for %i = %c0 to %c1 step %c1 iter_args(%t = %a) -> tensor<4xi32> {
    %r = tensor.extract_slice %t[3] [4] [-1] : tensor<4xi32> to tensor<4xi32>
    scf.yield %r : tensor<4xi32>
  }
  %u = tensor.insert_slice %v into %a[0] [4] [1] : tensor<4xi32> into tensor<4xi32>
  return %u : tensor<4xi32>
}
// -----
// PRINTS: 1 2 3 4 | 1 9 3 4 | 7 9 7 7
// COPIES: 2, ALLOCS: 3
// NOT: functions last, NOT: functions first
func.func private @set(%t: tensor<4xi32>, %i: index, %k: i32) -> tensor<4xi32> {
  %u = tensor.insert %k into %t[%i] : tensor<4xi32>
  return %u : tensor<4xi32>
}
func.func private @sevens(%t: tensor<4xi32>, %i: index, %k: i32) -> tensor<4xi32> {
  %c = arith.constant dense<7> : tensor<4xi32>
  return %c : tensor<4xi32>
}
func.func @an_indirect_callee_may_write_its_argument_or_return_a_constant(%a: tensor<4xi32>, %c1: index, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
  %set = func.constant @set : (tensor<4xi32>, index, i32) -> tensor<4xi32>
  %sevens = func.constant @sevens : (tensor<4xi32>, index, i32) -> tensor<4xi32>
  %no = arith.cmpi ne, %c1, %c1 : index
  %chosen = arith.select %no, %set, %sevens : (tensor<4xi32>, index, i32) -> tensor<4xi32>
  %u = func.call_indirect %set(%a, %c1, %k9) : (tensor<4xi32>, index, i32) -> tensor<4xi32>
  %e = tensor.empty() : tensor<4xi32>
  %c = func.call_indirect %chosen(%e, %c1, %k9) : (tensor<4xi32>, index, i32) -> tensor<4xi32>
  %v = tensor.insert %k9 into %c[%c1] : tensor<4xi32>
  return %a, %u, %v : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 5 5 5 5
// COPIES: 0, ALLOCS: 2
func.func @a_result_is_not_computed_on_the_stack(%k5: i32) -> tensor<4xi32> {
  %m = memref.alloca() : memref<4xi32>
  %t = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  %f = linalg.fill ins(%k5 : i32) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  return %f : tensor<4xi32>
}
// -----
// PRINTS: 5 9 5 5
// COPIES: 1, ALLOCS: 2
func.func @a_sliding_window_is_not_written_in_place(%k5: i32, %k9: i32, %c0: index, %c1: index) -> tensor<2x2xi32> {
  %m = memref.alloc() : memref<3xi32>
  linalg.fill ins(%k5 : i32) outs(%m : memref<3xi32>)
  %w = memref.reinterpret_cast %m to offset: [0], sizes: [2, 2], strides: [1, 1] : memref<3xi32> to memref<2x2xi32, strided<[1, 1]>>
  %t = bufferization.to_tensor %w restrict writable : memref<2x2xi32, strided<[1, 1]>> to tensor<2x2xi32>
  %u = tensor.insert %k9 into %t[%c0, %c1] : tensor<2x2xi32>
  return %u : tensor<2x2xi32>
}
// -----
// PRINTS: 4 3 2 1
// COPIES: 1, ALLOCS: 1
func.func private @flip(%t: tensor<4xi32>) -> tensor<4xi32> {
  %r = tensor.extract_slice %t[3] [4] [-1] : tensor<4xi32> to tensor<4xi32>
  return %r : tensor<4xi32>
}
func.func @a_view_that_a_callee_reverses_is_not_its_source(%t: tensor<4xi32>) -> tensor<4xi32> {
  %r = call @flip(%t) : (tensor<4xi32>) -> tensor<4xi32>
  %u = tensor.insert_slice %r into %t[0] [4] [1] : tensor<4xi32> into tensor<4xi32>
  return %u : tensor<4xi32>
}
// -----
// PRINTS: 18
// COPIES: 1, ALLOCS: 2
// NOT: functions last, NOT: functions first: they refuse it, since the destination has become read-only.
func.func @a_memref_sees_what_is_materialized_though_another_op_writes_the_destination(%k9: i32, %c0: index) -> i32 {
  %t = tensor.splat %k9 : tensor<4xi32>
  %m = bufferization.to_buffer %t : tensor<4xi32> to memref<4xi32>
  %k18 = arith.addi %k9, %k9 : i32
  %f = linalg.fill ins(%k18 : i32) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  %r = bufferization.materialize_in_destination %f in %t : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %x = memref.load %m[%c0] : memref<4xi32>
  return %x : i32
}
