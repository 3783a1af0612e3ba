// PRINTS: 1 9
// COPIES: 1, ALLOCS: 1
func.func @a_read_only_argument_is_copied_before_it_is_written(%t: tensor<2xi32> {bufferization.writable = false}, %c1: index, %k9: i32) -> tensor<2xi32> {
  %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
  return %u : tensor<2xi32>
}
// -----
// PRINTS: 2 | 1 2
// COPIES: 0, ALLOCS: 0
func.func private @peek(%t: tensor<2xi32>, %i: index) -> i32 {
  %v = tensor.extract %t[%i] : tensor<2xi32>
  return %v : i32
}
func.func @a_callee_that_only_reads_shares_the_buffer(%t: tensor<2xi32>, %c1: index) -> (i32, tensor<2xi32>) {
  %v = call @peek(%t, %c1) : (tensor<2xi32>, index) -> i32
  return %v, %t : i32, tensor<2xi32>
}
// -----
// PRINTS: 9 9 | 1 2
// COPIES: 0, ALLOCS: 1
func.func private @set(%t: tensor<2xi32>, %v: i32) -> tensor<2xi32> {
  %u = linalg.fill ins(%v : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  return %u : tensor<2xi32>
}
func.func @a_callee_that_overwrites_gets_a_buffer_but_no_copy(%t: tensor<2xi32>, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %u = call @set(%t, %k9) : (tensor<2xi32>, i32) -> tensor<2xi32>
  return %u, %t : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 9 | 1 2
// COPIES: 0, ALLOCS: 1
func.func private @set_first(%a: tensor<2xi32>, %b: tensor<2xi32>, %v: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %u = linalg.fill ins(%v : i32) outs(%a : tensor<2xi32>) -> tensor<2xi32>
  return %u, %b : tensor<2xi32>, tensor<2xi32>
}
func.func @one_tensor_may_be_two_arguments(%t: tensor<2xi32>, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %r:2 = call @set_first(%t, %t, %k9) : (tensor<2xi32>, tensor<2xi32>, i32) -> (tensor<2xi32>, tensor<2xi32>)
  return %r#0, %r#1 : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 9 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func private @tail(%t: tensor<4xi32>) -> tensor<2xi32> {
  %s = tensor.extract_slice %t[2] [2] [1] : tensor<4xi32> to tensor<2xi32>
  return %s : tensor<2xi32>
}
func.func @a_result_may_be_a_view_of_an_argument(%t: tensor<4xi32>, %k9: i32) -> (tensor<2xi32>, tensor<4xi32>) {
  %s = call @tail(%t) : (tensor<4xi32>) -> tensor<2xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%s : tensor<2xi32>) -> tensor<2xi32>
  return %f, %t : tensor<2xi32>, tensor<4xi32>
}
// -----
// PRINTS: 9 9 | 11 12
// COPIES: 0, ALLOCS: 1
func.func private @either(%a: tensor<2xi32>, %b: tensor<2xi32>, %first: i1) -> tensor<2xi32> {
  cf.cond_br %first, ^a, ^b
^a:
  return %a : tensor<2xi32>
^b:
  return %b : tensor<2xi32>
}
func.func @every_return_of_a_callee_counts(%a: tensor<2xi32>, %b: tensor<2xi32>, %false: i1, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %r = call @either(%a, %b, %false) : (tensor<2xi32>, tensor<2xi32>, i1) -> tensor<2xi32>
  %f = linalg.fill ins(%k9 : i32) outs(%r : tensor<2xi32>) -> tensor<2xi32>
  return %f, %b : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 9 3 4 | 1 2 3 4
// COPIES: 1, ALLOCS: 1
func.func private @ping(%t: tensor<4xi32>, %n: index, %v: i32) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %done -> tensor<4xi32> {
    scf.yield %t : tensor<4xi32>
  } else {
    %u = func.call @pong(%t, %n, %v) : (tensor<4xi32>, index, i32) -> tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}
func.func private @pong(%t: tensor<4xi32>, %n: index, %v: i32) -> tensor<4xi32> {
  %c1 = arith.constant 1 : index
  %i = arith.subi %n, %c1 : index
  %u = tensor.insert %v into %t[%i] : tensor<4xi32>
  %r = call @ping(%u, %i, %v) : (tensor<4xi32>, index, i32) -> tensor<4xi32>
  return %r : tensor<4xi32>
}
func.func @a_write_is_seen_through_mutual_recursion(%t: tensor<4xi32>, %c2: index, %k9: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %r = call @ping(%t, %c2, %k9) : (tensor<4xi32>, index, i32) -> tensor<4xi32>
  return %r, %t : tensor<4xi32>, tensor<4xi32>
}
// -----
// PRINTS: 4
// COPIES: 1, ALLOCS: 1
func.func private @peek(%t: tensor<2xi32> {bufferization.buffer_layout = affine_map<(i) -> (i)>}, %i: index) -> i32 {
  %v = tensor.extract %t[%i] : tensor<2xi32>
  return %v : i32
}
func.func @a_view_is_copied_to_fit_a_buffer_layout(%t: tensor<4xi32>, %c1: index) -> i32 {
  %s = tensor.extract_slice %t[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %v = call @peek(%s, %c1) : (tensor<2xi32>, index) -> i32
  return %v : i32
}
