// PRINTS: 1 9
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[1, 2]> : tensor<2xi32>) : tensor<2xi32>
func.func @a_store_is_seen_by_the_next_load(%c1: index, %k9: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %t = ml_program.global_load @g : tensor<2xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
  ml_program.global_store @g = %u : tensor<2xi32>
  %again = ml_program.global_load @g : tensor<2xi32>
  %x = tensor.extract %again[%c0] : tensor<2xi32>
  %y = tensor.extract %again[%c1] : tensor<2xi32>
  return %x, %y : i32, i32
}
// -----
// PRINTS: 5 6
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func @a_loaded_tensor_survives_a_store(%t: tensor<2xi32>) -> tensor<2xi32> {
  %old = ml_program.global_load @g : tensor<2xi32>
  ml_program.global_store @g = %t : tensor<2xi32>
  return %old : tensor<2xi32>
}
// -----
// PRINTS: 6
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func private @clear() {
  %zeros = arith.constant dense<0> : tensor<2xi32>
  ml_program.global_store @g = %zeros : tensor<2xi32>
  return
}
func.func private @reset() {
  call @clear() : () -> ()
  return
}
func.func @a_loaded_tensor_survives_a_store_two_calls_down(%c1: index) -> i32 {
  %old = ml_program.global_load @g : tensor<2xi32>
  call @reset() : () -> ()
  %v = tensor.extract %old[%c1] : tensor<2xi32>
  return %v : i32
}
// -----
// PRINTS: 6
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func private @clear() {
  %zeros = arith.constant dense<0> : tensor<2xi32>
  ml_program.global_store @g = %zeros : tensor<2xi32>
  return
}
func.func @a_loaded_tensor_survives_a_store_behind_an_indirect_call(%c1: index) -> i32 {
  %old = ml_program.global_load @g : tensor<2xi32>
  %clear = func.constant @clear : () -> ()
  func.call_indirect %clear() : () -> ()
  %v = tensor.extract %old[%c1] : tensor<2xi32>
  return %v : i32
}
// -----
// PRINTS: 5 6
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func private @get() -> tensor<2xi32> {
  %t = ml_program.global_load @g : tensor<2xi32>
  return %t : tensor<2xi32>
}
func.func @a_returned_load_survives_a_store_in_the_caller(%t: tensor<2xi32>) -> tensor<2xi32> {
  %old = call @get() : () -> tensor<2xi32>
  ml_program.global_store @g = %t : tensor<2xi32>
  return %old : tensor<2xi32>
}
// -----
// PRINTS: 6
// COPIES: 1, ALLOCS: 0
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func private @peek(%t: tensor<2xi32>, %i: index) -> i32 {
  %v = tensor.extract %t[%i] : tensor<2xi32>
  return %v : i32
}
func.func @a_callee_that_does_not_store_reads_the_global_itself(%t: tensor<2xi32>, %c1: index) -> i32 {
  %old = ml_program.global_load @g : tensor<2xi32>
  %v = call @peek(%old, %c1) : (tensor<2xi32>, index) -> i32
  ml_program.global_store @g = %t : tensor<2xi32>
  return %v : i32
}
// -----
// PRINTS: 3 | 1
// COPIES: 3, ALLOCS: 1
ml_program.global private mutable @a(dense<1> : tensor<i32>) : tensor<i32>
ml_program.global private mutable @b(dense<3> : tensor<i32>) : tensor<i32>
func.func @two_globals_swap_through_one_copy() -> (i32, i32) {
  %a = ml_program.global_load @a : tensor<i32>
  %b = ml_program.global_load @b : tensor<i32>
  ml_program.global_store @a = %b : tensor<i32>
  ml_program.global_store @b = %a : tensor<i32>
  %new_a = ml_program.global_load @a : tensor<i32>
  %new_b = ml_program.global_load @b : tensor<i32>
  %x = tensor.extract %new_a[] : tensor<i32>
  %y = tensor.extract %new_b[] : tensor<i32>
  return %x, %y : i32, i32
}
// -----
// PRINTS: 5 9 | 5 6
// COPIES: 1, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func @an_update_without_a_store_leaves_the_global_alone(%c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %t = ml_program.global_load @g : tensor<2xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
  %again = ml_program.global_load @g : tensor<2xi32>
  return %u, %again : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 8
// COPIES: 1, ALLOCS: 1
ml_program.global private mutable @g(dense<1> : tensor<i32>) : tensor<i32>
func.func @a_loop_accumulates_in_a_global(%c0: index, %c1: index, %c3: index) -> i32 {
  scf.for %i = %c0 to %c3 step %c1 {
    %t = ml_program.global_load @g : tensor<i32>
    %twice = linalg.add ins(%t, %t : tensor<i32>, tensor<i32>) outs(%t : tensor<i32>) -> tensor<i32>
    ml_program.global_store @g = %twice : tensor<i32>
  }
  %t = ml_program.global_load @g : tensor<i32>
  %v = tensor.extract %t[] : tensor<i32>
  return %v : i32
}
// -----
// PRINTS: 0 9 | 0 6
// COPIES: 1, ALLOCS: 1
ml_program.global private @g(sparse<[[1]], [6]> : tensor<2xi32>) : tensor<2xi32>
func.func @an_immutable_global_is_read_only(%c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %t = ml_program.global_load_const @g : tensor<2xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
  %again = ml_program.global_load_const @g : tensor<2xi32>
  return %u, %again : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 5 6 | 1 2
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func @a_load_passed_through_a_branch_survives_a_store(%t: tensor<2xi32>, %true: i1) -> (tensor<2xi32>, tensor<2xi32>) {
  %r = scf.if %true -> tensor<2xi32> {
    %old = ml_program.global_load @g : tensor<2xi32>
    scf.yield %old : tensor<2xi32>
  } else {
    scf.yield %t : tensor<2xi32>
  }
  ml_program.global_store @g = %t : tensor<2xi32>
  return %r, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 1 2 4 | 8
// COPIES: 2, ALLOCS: 2
ml_program.global private mutable @g(dense<2> : tensor<i32>) : tensor<i32>
func.func @a_load_carried_to_the_next_trip_survives_its_store(%t: tensor<i32>, %c0: index, %c1: index, %c3: index) -> i32 {
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%previous = %t) -> tensor<i32> {
    %now = ml_program.global_load @g : tensor<i32>
    %twice = linalg.add ins(%now, %now : tensor<i32>, tensor<i32>) outs(%now : tensor<i32>) -> tensor<i32>
    ml_program.global_store @g = %twice : tensor<i32>
    %v = tensor.extract %previous[] : tensor<i32>
    vector.print %v : i32
    scf.yield %now : tensor<i32>
  }
  %last = tensor.extract %r[] : tensor<i32>
  return %last : i32
}
// -----
// PRINTS: 6
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func private @clear_then_peek(%t: tensor<2xi32>, %i: index) -> i32 {
  %zeros = arith.constant dense<0> : tensor<2xi32>
  ml_program.global_store @g = %zeros : tensor<2xi32>
  %v = tensor.extract %t[%i] : tensor<2xi32>
  return %v : i32
}
func.func @a_callee_that_stores_does_not_get_the_global_as_an_argument(%c1: index) -> i32 {
  %old = ml_program.global_load @g : tensor<2xi32>
  %v = call @clear_then_peek(%old, %c1) : (tensor<2xi32>, index) -> i32
  return %v : i32
}
// -----
// PRINTS: 6
// COPIES: 2, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func private @same(%t: tensor<2xi32>) -> tensor<2xi32> {
  return %t : tensor<2xi32>
}
func.func @a_load_that_a_callee_gives_back_survives_a_store(%t: tensor<2xi32>, %c1: index) -> i32 {
  %old = ml_program.global_load @g : tensor<2xi32>
  %back = call @same(%old) : (tensor<2xi32>) -> tensor<2xi32>
  ml_program.global_store @g = %t : tensor<2xi32>
  %v = tensor.extract %back[%c1] : tensor<2xi32>
  return %v : i32
}
// -----
// PRINTS: 6
// COPIES: 0, ALLOCS: 0
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func @storing_what_was_just_loaded_does_nothing(%c1: index) -> i32 {
  %t = ml_program.global_load @g : tensor<2xi32>
  ml_program.global_store @g = %t : tensor<2xi32>
  %v = tensor.extract %t[%c1] : tensor<2xi32>
  return %v : i32
}
// -----
// PRINTS: 6
// COPIES: 3, ALLOCS: 1
ml_program.global private mutable @g(dense<[5, 6]> : tensor<2xi32>) : tensor<2xi32>
func.func @storing_an_earlier_load_restores_the_global(%t: tensor<2xi32>, %c1: index) -> i32 {
  %saved = ml_program.global_load @g : tensor<2xi32>
  ml_program.global_store @g = %t : tensor<2xi32>
  ml_program.global_store @g = %saved : tensor<2xi32>
  %again = ml_program.global_load @g : tensor<2xi32>
  %v = tensor.extract %again[%c1] : tensor<2xi32>
  return %v : i32
}
