// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @an_init_that_is_overwritten_tile_by_tile_is_not_copied(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%a = %t) -> tensor<4xi32> {
    %s = tensor.extract_slice %a[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
    %u = tensor.insert_slice %f into %a[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 2 4 6 8 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @tiles_that_are_read_are_copied(%t: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%a = %t) -> tensor<4xi32> {
    %s = tensor.extract_slice %a[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %f = linalg.add ins(%s, %s : tensor<2xi32>, tensor<2xi32>) outs(%s : tensor<2xi32>) -> tensor<2xi32>
    %u = tensor.insert_slice %f into %a[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 2 9 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @gaps_between_tiles_are_copied(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%a = %t) -> tensor<4xi32> {
    %s = tensor.extract_slice %a[%i] [1] [1] : tensor<4xi32> to tensor<1xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<1xi32>) -> tensor<1xi32>
    %u = tensor.insert_slice %f into %a[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 1 2 9 9 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_loop_that_starts_late_keeps_the_first_tile(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c2 to %c4 step %c2 iter_args(%a = %t) -> tensor<4xi32> {
    %s = tensor.extract_slice %a[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
    %u = tensor.insert_slice %f into %a[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 3 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_loop_that_may_stop_early_keeps_the_rest(%t: tensor<4xi32>, %k9: i32, %n2: index) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %n2 step %c2 iter_args(%a = %t) -> tensor<4xi32> {
    %s = tensor.extract_slice %a[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
    %u = tensor.insert_slice %f into %a[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @uneven_tiles_overwrite_a_dynamic_size(%t: tensor<?xi32>, %k9: i32) -> (tensor<?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %r = scf.for %i = %c0 to %n step %c3 iter_args(%a = %t) -> tensor<?xi32> {
    %m = affine.min affine_map<(i)[n] -> (3, n - i)>(%i)[%n]
    %s = tensor.extract_slice %a[%i] [%m] [1] : tensor<?xi32> to tensor<?xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<?xi32>) -> tensor<?xi32>
    %u = tensor.insert_slice %f into %a[%i] [%m] [1] : tensor<?xi32> into tensor<?xi32>
    scf.yield %u : tensor<?xi32>
  }
  return %r, %t : tensor<?xi32>, tensor<?xi32>
}
// -----
// PRINTS: 9 9 9 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @uneven_tiles_that_stop_short_keep_the_end(%t: tensor<?xi32>, %k9: i32) -> (tensor<?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %r = scf.for %i = %c0 to %n step %c3 iter_args(%a = %t) -> tensor<?xi32> {
    %m = affine.min affine_map<(i)[n] -> (3, n - i - 1)>(%i)[%n]
    %s = tensor.extract_slice %a[%i] [%m] [1] : tensor<?xi32> to tensor<?xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<?xi32>) -> tensor<?xi32>
    %u = tensor.insert_slice %f into %a[%i] [%m] [1] : tensor<?xi32> into tensor<?xi32>
    scf.yield %u : tensor<?xi32>
  }
  return %r, %t : tensor<?xi32>, tensor<?xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @a_peeled_tile_completes_the_loop(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %t) -> tensor<4xi32> {
    %s = tensor.extract_slice %a[%i] [1] [1] : tensor<4xi32> to tensor<1xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<1xi32>) -> tensor<1xi32>
    %u = tensor.insert_slice %f into %a[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  %s = tensor.extract_slice %r[3] [1] [1] : tensor<4xi32> to tensor<1xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<1xi32>) -> tensor<1xi32>
  %w = tensor.insert_slice %f into %r[3] [1] [1] : tensor<1xi32> into tensor<4xi32>
  return %w, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @an_unrolled_trip_overwrites_its_tiles_together(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%a = %t) -> tensor<4xi32> {
    %j = arith.addi %i, %c1 : index
    %v = tensor.insert %k9 into %a[%i] : tensor<4xi32>
    %u = tensor.insert %k9 into %v[%j] : tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 4 4 4 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_trip_that_reads_a_later_tile_needs_the_init(%t: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %t) -> tensor<4xi32> {
    %x = tensor.extract %a[%c3] : tensor<4xi32>
    %u = tensor.insert %x into %a[%i] : tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 18 18 18 18 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @a_trip_may_read_the_tile_that_it_has_written(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %t) -> tensor<4xi32> {
    %v = tensor.insert %k9 into %a[%i] : tensor<4xi32>
    %x = tensor.extract %v[%i] : tensor<4xi32>
    %y = arith.addi %x, %x : i32
    %u = tensor.insert %y into %v[%i] : tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 1 2 3 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_write_under_a_condition_overwrites_nothing_for_certain(%t: tensor<4xi32>, %k9: i32, %false: i1) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %t) -> tensor<4xi32> {
    %u = scf.if %false -> tensor<4xi32> {
      %v = tensor.insert %k9 into %a[%i] : tensor<4xi32>
      scf.yield %v : tensor<4xi32>
    } else {
      scf.yield %a : tensor<4xi32>
    }
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @a_nest_overwrites_both_dimensions(%t: tensor<2x2xi32>, %k9: i32) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> tensor<2x2xi32> {
    %u = scf.for %j = %c0 to %c2 step %c1 iter_args(%b = %a) -> tensor<2x2xi32> {
      %v = tensor.insert %k9 into %b[%i, %j] : tensor<2x2xi32>
      scf.yield %v : tensor<2x2xi32>
    }
    scf.yield %u : tensor<2x2xi32>
  }
  return %r, %t : tensor<2x2xi32>, tensor<2x2xi32>
}
// -----
// PRINTS: 1 2 9 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_triangular_nest_keeps_the_other_half(%t: tensor<2x2xi32>, %k9: i32) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> tensor<2x2xi32> {
    %u = scf.for %j = %c0 to %i step %c1 iter_args(%b = %a) -> tensor<2x2xi32> {
      %v = tensor.insert %k9 into %b[%i, %j] : tensor<2x2xi32>
      scf.yield %v : tensor<2x2xi32>
    }
    scf.yield %u : tensor<2x2xi32>
  }
  return %r, %t : tensor<2x2xi32>, tensor<2x2xi32>
}
// -----
// PRINTS: 9 2 3 9 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @a_diagonal_keeps_the_other_elements(%t: tensor<2x2xi32>, %k9: i32) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> tensor<2x2xi32> {
    %u = scf.for %j = %c0 to %c2 step %c1 iter_args(%b = %a) -> tensor<2x2xi32> {
      %v = tensor.insert %k9 into %b[%i, %i] : tensor<2x2xi32>
      scf.yield %v : tensor<2x2xi32>
    }
    scf.yield %u : tensor<2x2xi32>
  }
  return %r, %t : tensor<2x2xi32>, tensor<2x2xi32>
}
// -----
// PRINTS: 1 2 3 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @an_inner_loop_that_may_not_run_overwrites_nothing(%t: tensor<4xi32>, %k9: i32, %n0: index) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %t) -> tensor<4xi32> {
    %u = scf.for %j = %c0 to %n0 step %c1 iter_args(%b = %a) -> tensor<4xi32> {
      %v = tensor.insert %k9 into %b[%i] : tensor<4xi32>
      scf.yield %v : tensor<4xi32>
    }
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @a_tile_is_overwritten_by_a_loop_of_its_own(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%a = %t) -> tensor<4xi32> {
    %p = tensor.extract_slice %a[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %q = scf.for %j = %c0 to %c2 step %c1 iter_args(%b = %p) -> tensor<2xi32> {
      %v = tensor.insert %k9 into %b[%j] : tensor<2xi32>
      scf.yield %v : tensor<2xi32>
    }
    %u = tensor.insert_slice %q into %a[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @threads_overwrite_all_the_tiles(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %r = scf.forall (%g) in (2) shared_outs(%a = %t) -> tensor<4xi32> {
    %i = affine.apply affine_map<(g) -> (g * 2)>(%g)
    %s = tensor.extract_slice %a[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %f into %a[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    }
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 3 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func @too_few_threads_keep_a_tile(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %r = scf.forall (%g) in (1) shared_outs(%a = %t) -> tensor<4xi32> {
    %i = affine.apply affine_map<(g) -> (g * 2)>(%g)
    %s = tensor.extract_slice %a[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %f into %a[%i] [2] [1] : tensor<2xi32> into tensor<4xi32>
    }
  }
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @threads_overwrite_a_dynamic_size(%t: tensor<?xi32>, %k9: i32) -> (tensor<?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %count = affine.apply affine_map<()[n] -> (n ceildiv 3)>()[%n]
  %r = scf.forall (%g) in (%count) shared_outs(%a = %t) -> tensor<?xi32> {
    %i = affine.apply affine_map<(g) -> (g * 3)>(%g)
    %m = affine.min affine_map<(i)[n] -> (3, n - i)>(%i)[%n]
    %s = tensor.extract_slice %a[%i] [%m] [1] : tensor<?xi32> to tensor<?xi32>
    %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<?xi32>) -> tensor<?xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %f into %a[%i] [%m] [1] : tensor<?xi32> into tensor<?xi32>
    }
  }
  return %r, %t : tensor<?xi32>, tensor<?xi32>
}
// -----
// PRINTS: 9 2 3 | 1 2 3 4 5 6 7 8
// COPIES: 1, ALLOCS: 1
func.func @only_the_part_that_is_read_is_copied(%t: tensor<8xi32>, %k9: i32, %c0: index) -> (tensor<3xi32>, tensor<8xi32>) {
  %u = tensor.insert %k9 into %t[%c0] : tensor<8xi32>
  %s = tensor.extract_slice %u[0] [3] [1] : tensor<8xi32> to tensor<3xi32>
  return %s, %t : tensor<3xi32>, tensor<8xi32>
}
// -----
// PRINTS: 11 12 13 14 15 16 7 8 | 1 2 3 4 5 6 7 8
// COPIES: 2, ALLOCS: 1
func.func @rows_that_are_replaced_are_not_copied(%t: tensor<4x2xi32>, %p: tensor<3x2xi32>) -> (tensor<4x2xi32>, tensor<4x2xi32>) {
  %u = tensor.insert_slice %p into %t[0, 0] [3, 2] [1, 1] : tensor<3x2xi32> into tensor<4x2xi32>
  return %u, %t : tensor<4x2xi32>, tensor<4x2xi32>
}
// -----
// PRINTS: 9 9 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @a_copy_that_is_asked_for_and_then_overwritten_is_not_made(%t: tensor<4xi32>, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c = bufferization.alloc_tensor() copy(%t) : tensor<4xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%c : tensor<4xi32>) -> tensor<4xi32>
  return %f, %t : tensor<4xi32>, tensor<4xi32>
}
