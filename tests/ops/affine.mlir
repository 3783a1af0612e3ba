// PRINTS: 1 3 6 10
// COPIES: 0, ALLOCS: 0
func.func @an_affine_loop_updates_its_iter_arg_in_place(%t: tensor<4xi32>) -> tensor<4xi32> {
  %r = affine.for %i = 1 to 4 iter_args(%a = %t) -> tensor<4xi32> {
    %j = affine.apply affine_map<(i) -> (i - 1)>(%i)
    %x = tensor.extract %a[%j] : tensor<4xi32>
    %y = tensor.extract %a[%i] : tensor<4xi32>
    %s = arith.addi %x, %y : i32
    %u = tensor.insert %s into %a[%i] : tensor<4xi32>
    affine.yield %u : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 5 | 1 1 2 4
// COPIES: 1, ALLOCS: 1
func.func @inits_follow_the_operands_of_the_bounds(%t: tensor<4xi32>, %c1: index, %c3: index, %k2: i32) -> (i32, tensor<4xi32>) {
  %r:2 = affine.for %i = max affine_map<()[s] -> (s, 0)>()[%c1] to min affine_map<()[s] -> (4, s)>()[%c3] iter_args(%n = %k2, %a = %t) -> (i32, tensor<4xi32>) {
    %j = affine.apply affine_map<(i) -> (i - 1)>(%i)
    %x = tensor.extract %t[%j] : tensor<4xi32>
    %u = tensor.insert %x into %a[%i] : tensor<4xi32>
    %m = arith.addi %n, %x : i32
    affine.yield %m, %u : i32, tensor<4xi32>
  }
  return %r#0, %r#1 : i32, tensor<4xi32>
}
// -----
// PRINTS: 9 2 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @an_affine_loop_that_never_runs_gives_its_init(%t: tensor<2xi32>, %o: tensor<2xi32>, %c0: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %r = affine.for %i = 0 to min affine_map<() -> (4, 0)>() iter_args(%a = %t) -> tensor<2xi32> {
    affine.yield %o : tensor<2xi32>
  }
  %u = tensor.insert %k9 into %r[%c0] : tensor<2xi32>
  return %u, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 1 2 3 4 9 9 | 1 2 3 4 9 9 1 2 3 4
// COPIES: 3, ALLOCS: 2
func.func @an_affine_loop_may_grow_its_tensor(%t: tensor<?xi32>, %k9: i32) -> (tensor<?xi32>, tensor<?xi32>) {
  %r = affine.for %i = 0 to 2 iter_args(%a = %t) -> tensor<?xi32> {
    %p = tensor.pad %a low[0] high[1] {
    ^bb0(%j: index):
      tensor.yield %k9 : i32
    } : tensor<?xi32> to tensor<?xi32>
    affine.yield %p : tensor<?xi32>
  }
  %c = tensor.concat dim(0) %r, %t : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %r, %c : tensor<?xi32>, tensor<?xi32>
}
// -----
// PRINTS: 1 9 3 9
// COPIES: 0, ALLOCS: 0
func.func @an_affine_if_writes_in_place_on_one_side(%t: tensor<4xi32>, %c1: index, %k9: i32) -> tensor<4xi32> {
  %r = affine.for %i = 0 to 4 iter_args(%a = %t) -> tensor<4xi32> {
    %b = affine.if affine_set<(i)[s] : (i - s >= 0, i mod 2 - 1 == 0)>(%i)[%c1] -> tensor<4xi32> {
      %u = tensor.insert %k9 into %a[%i] : tensor<4xi32>
      affine.yield %u : tensor<4xi32>
    } else {
      affine.yield %a : tensor<4xi32>
    }
    affine.yield %b : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}
// -----
// PRINTS: 11
// COPIES: 1, ALLOCS: 1
func.func @the_else_side_knows_only_that_some_constraint_fails(%t: tensor<4xi32>, %c1: index, %d1: index, %k9: i32) -> i32 {
  %r = affine.if affine_set<()[i, j] : (i - j == 0, i - 2 >= 0)>()[%c1, %d1] -> i32 {
    affine.yield %k9 : i32
  } else {
    %u = tensor.insert %k9 into %t[%c1] : tensor<4xi32>
    %old = tensor.extract %t[%d1] : tensor<4xi32>
    %new = tensor.extract %u[%d1] : tensor<4xi32>
    %s = arith.addi %old, %new : i32
    affine.yield %s : i32
  }
  return %r : i32
}
// -----
// PRINTS: 20
// COPIES: 1, ALLOCS: 1
func.func @each_trip_of_an_affine_parallel_writes_its_own_copy(%t: tensor<4xi32>, %c0: index, %c4: index, %k9: i32) -> i32 {
  %sum = affine.parallel (%i, %j) = (0, max(0, -1)) to (min(symbol(%c4), 9), 2) step (1, 2) reduce ("addi") -> i32 {
    %k = affine.apply affine_map<(i) -> (3 - i)>(%i)
    %u = tensor.insert %k9 into %t[%i] : tensor<4xi32>
    %x = tensor.extract %u[%k] : tensor<4xi32>
    %y = arith.addi %x, %x : i32
    affine.yield %y : i32
  }
  return %sum : i32
}
