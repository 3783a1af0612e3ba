// PRINTS: 1 9
// COPIES: 0, ALLOCS: 0
func.func @one_arm_may_write_what_the_other_passes_on(%t: tensor<2xi32>, %true: i1, %c1: index, %k9: i32) -> tensor<2xi32> {
  %r = scf.if %true -> tensor<2xi32> {
    %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
    scf.yield %u : tensor<2xi32>
  } else {
    scf.yield %t : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}
// -----
// PRINTS: 9 9 | 3 4
// COPIES: 0, ALLOCS: 1
func.func @a_write_to_either_half_spares_the_half_that_is_read(%t: tensor<4xi32>, %false: i1, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %low = tensor.extract_slice %t[0] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %high = tensor.extract_slice %t[2] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %r = scf.if %false -> tensor<2xi32> {
    scf.yield %low : tensor<2xi32>
  } else {
    scf.yield %high : tensor<2xi32>
  }
  %f = linalg.fill ins(%k9 : i32) outs(%r : tensor<2xi32>) -> tensor<2xi32>
  return %f, %high : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 9
// COPIES: 0, ALLOCS: 0
func.func @the_cases_of_a_switch_exclude_each_other(%t: tensor<2xi32>, %c1: index, %k7: i32, %k9: i32) -> tensor<2xi32> {
  %r = scf.index_switch %c1 -> tensor<2xi32>
  case 0 {
    %a = linalg.fill ins(%k7 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
    scf.yield %a : tensor<2xi32>
  }
  case 1 {
    %b = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
    scf.yield %b : tensor<2xi32>
  }
  default {
    scf.yield %t : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}
// -----
// PRINTS: 1 9 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @execute_region_may_have_several_yields(%t: tensor<2xi32>, %true: i1, %c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %r = scf.execute_region -> tensor<2xi32> {
    cf.cond_br %true, ^write, ^keep
  ^write:
    %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
    scf.yield %u : tensor<2xi32>
  ^keep:
    scf.yield %t : tensor<2xi32>
  }
  return %r, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 9 9 4
// COPIES: 0, ALLOCS: 0
func.func @a_loop_updates_its_argument_in_place(%t: tensor<?xi32>, %c0: index, %c1: index, %c3: index, %k9: i32) -> tensor<?xi32> {
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %t) -> tensor<?xi32> {
    %u = tensor.insert %k9 into %a[%i] : tensor<?xi32>
    scf.yield %u : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 4 3 2 1
// COPIES: 1, ALLOCS: 1
func.func @a_loop_that_reads_its_init_works_on_a_copy(%t: tensor<4xi32>, %c0: index, %c1: index, %c3: index, %c4: index) -> tensor<4xi32> {
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %t) -> tensor<4xi32> {
    %j = arith.subi %c3, %i : index
    %v = tensor.extract %t[%j] : tensor<4xi32>
    %u = tensor.insert %v into %a[%i] : tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 1 2 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @a_loop_that_does_not_run_gives_its_init(%t: tensor<2xi32>, %c0: index, %c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %r = scf.for %i = %c0 to %c0 step %c1 iter_args(%a = %t) -> tensor<2xi32> {
    %u = linalg.fill ins(%k9 : i32) outs(%a : tensor<2xi32>) -> tensor<2xi32>
    scf.yield %u : tensor<2xi32>
  }
  return %r, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 23 26 | 35 40
// COPIES: 0, ALLOCS: 0
func.func @a_loop_swaps_its_buffers_for_free(%x: tensor<2xi32>, %y: tensor<2xi32>, %c0: index, %c1: index, %c3: index) -> (tensor<2xi32>, tensor<2xi32>) {
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %x, %b = %y) -> (tensor<2xi32>, tensor<2xi32>) {
    %sum = linalg.add ins(%a, %b : tensor<2xi32>, tensor<2xi32>) outs(%a : tensor<2xi32>) -> tensor<2xi32>
    scf.yield %b, %sum : tensor<2xi32>, tensor<2xi32>
  }
  return %r#0, %r#1 : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 3 4
// COPIES: 0, ALLOCS: 0
func.func @a_loop_may_yield_a_shrinking_view(%t: tensor<?xi32>, %c0: index, %c1: index, %c2: index) -> tensor<?xi32> {
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> tensor<?xi32> {
    %size = tensor.dim %a, %c0 : tensor<?xi32>
    %rest = arith.subi %size, %c1 : index
    %tail = tensor.extract_slice %a[1] [%rest] [1] : tensor<?xi32> to tensor<?xi32>
    scf.yield %tail : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 1 2 3 4 9 9
// COPIES: 1, ALLOCS: 1
func.func @a_loop_may_yield_a_growing_buffer(%t: tensor<?xi32>, %c0: index, %c1: index, %c2: index, %k9: i32) -> tensor<?xi32> {
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> tensor<?xi32> {
    %longer = tensor.pad %a low[0] high[1] {
    ^bb0(%j: index):
      tensor.yield %k9 : i32
    } : tensor<?xi32> to tensor<?xi32>
    scf.yield %longer : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 11 0 1 | 2 2
// COPIES: 0, ALLOCS: 2
func.func @an_empty_tensor_from_outside_is_not_handed_to_every_trip(%x: tensor<2xi32>, %y: tensor<2xi32>, %c0: index, %c1: index, %c3: index) -> tensor<2xi32> {
  %e = tensor.empty() : tensor<2xi32>
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %x, %b = %y) -> (tensor<2xi32>, tensor<2xi32>) {
    %v = arith.index_cast %i : index to i32
    %u = linalg.fill ins(%v : i32) outs(%a : tensor<2xi32>) -> tensor<2xi32>
    %previous = tensor.extract %b[%c0] : tensor<2xi32>
    vector.print %previous : i32
    scf.yield %e, %u : tensor<2xi32>, tensor<2xi32>
  }
  return %r#1 : tensor<2xi32>
}
// -----
// PRINTS: 8 16
// COPIES: 0, ALLOCS: 0
func.func @a_while_loop_updates_in_place(%t: tensor<2xi32>, %c0: index, %k5: i32) -> tensor<2xi32> {
  %r = scf.while (%a = %t) : (tensor<2xi32>) -> tensor<2xi32> {
    %first = tensor.extract %a[%c0] : tensor<2xi32>
    %more = arith.cmpi slt, %first, %k5 : i32
    scf.condition(%more) %a : tensor<2xi32>
  } do {
  ^bb0(%b: tensor<2xi32>):
    %twice = linalg.add ins(%b, %b : tensor<2xi32>, tensor<2xi32>) outs(%b : tensor<2xi32>) -> tensor<2xi32>
    scf.yield %twice : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}
// -----
// PRINTS: 2 4 6 8
// COPIES: 0, ALLOCS: 0
func.func @each_thread_updates_its_own_tile_in_place(%t: tensor<4xi32>) -> tensor<4xi32> {
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%shared = %t) -> tensor<4xi32> {
    %tile = tensor.extract_slice %shared[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %twice = linalg.add ins(%tile, %tile : tensor<2xi32>, tensor<2xi32>) outs(%tile : tensor<2xi32>) -> tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %twice into %shared[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    }
  }
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 4 3 2 1
// COPIES: 1, ALLOCS: 1
func.func @a_thread_sees_the_old_contents_of_the_other_tiles(%t: tensor<4xi32>, %c3: index) -> tensor<4xi32> {
  %r = scf.forall (%i) in (4) shared_outs(%shared = %t) -> tensor<4xi32> {
    %j = arith.subi %c3, %i : index
    %other = tensor.extract_slice %shared[%j] [1] [1] : tensor<4xi32> to tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %other into %shared[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
    }
  }
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 18
// COPIES: 0, ALLOCS: 1
func.func @each_thread_gets_its_own_scratch_buffer(%scratch: tensor<2xi32>, %c0: index, %c1: index, %c2: index, %k0: i32, %k9: i32) -> i32 {
  %r = scf.parallel (%i) = (%c0) to (%c2) step (%c1) init (%k0) -> i32 {
    %f = linalg.fill ins(%k9 : i32) outs(%scratch : tensor<2xi32>) -> tensor<2xi32>
    %v = tensor.extract %f[%i] : tensor<2xi32>
    scf.reduce(%v : i32) {
    ^bb0(%x: i32, %y: i32):
      %sum = arith.addi %x, %y : i32
      scf.reduce.return %sum : i32
    }
  }
  return %r : i32
}
