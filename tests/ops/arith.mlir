// PRINTS: 1 9 3 | 1 2 3
// COPIES: 1, ALLOCS: 1
func.func @a_constant_is_copied_before_it_is_written(%c1: index, %k9: i32) -> (tensor<3xi32>, tensor<3xi32>) {
  %t = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %same = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<3xi32>
  return %u, %same : tensor<3xi32>, tensor<3xi32>
}
// -----
// PRINTS: 9 9
// COPIES: 0, ALLOCS: 1
func.func @a_constant_that_is_overwritten_is_not_copied(%k9: i32) -> tensor<2xi32> {
  %t = arith.constant dense<[1, 2]> : tensor<2xi32>
  %u = linalg.fill ins(%k9 : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  return %u : tensor<2xi32>
}
// -----
// PRINTS: 4 | 1 0 | 5 6 | 0.5 | 0 2.5 0
// COPIES: 0, ALLOCS: 0
func.func @constants_may_have_any_element_type(%c1: index) -> (f32, tensor<2xi1>, tensor<2xindex>, tensor<f64>, tensor<3xf32>) {
  %z = arith.constant dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>
  %element = tensor.extract %z[%c1] : tensor<2xcomplex<f32>>
  %im = complex.im %element : complex<f32>
  %bits = arith.constant dense<[true, false]> : tensor<2xi1>
  %indices = arith.constant dense<[5, 6]> : tensor<2xindex>
  %half = arith.constant dense<0.5> : tensor<f64>
  %sparse = arith.constant sparse<[[1]], [2.5]> : tensor<3xf32>
  return %im, %bits, %indices, %half, %sparse : f32, tensor<2xi1>, tensor<2xindex>, tensor<f64>, tensor<3xf32>
}
// -----
// PRINTS: 1 9
// COPIES: 0, ALLOCS: 0
func.func @a_select_of_dead_tensors_is_written_in_place(%a: tensor<2xi32>, %b: tensor<2xi32>, %true: i1, %c1: index, %k9: i32) -> tensor<2xi32> {
  %s = arith.select %true, %a, %b : tensor<2xi32>
  %u = tensor.insert %k9 into %s[%c1] : tensor<2xi32>
  return %u : tensor<2xi32>
}
// -----
// PRINTS: 11 9 | 11 12
// COPIES: 1, ALLOCS: 1
func.func @a_write_to_a_select_spares_a_side_that_is_read_later(%a: tensor<2xi32>, %b: tensor<2xi32>, %false: i1, %c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %s = arith.select %false, %a, %b : tensor<2xi32>
  %u = tensor.insert %k9 into %s[%c1] : tensor<2xi32>
  return %u, %b : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 2 4
// COPIES: 0, ALLOCS: 0
func.func @a_select_joins_different_layouts(%t: tensor<4xi32>, %false: i1) -> tensor<2xi32> {
  %a = arith.constant dense<0> : tensor<2xi32>
  %b = tensor.extract_slice %t[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %s = arith.select %false, %a, %b : tensor<2xi32>
  return %s : tensor<2xi32>
}
// -----
// PRINTS: 12 14 16 18 | 1 2 3 4
// COPIES: 0, ALLOCS: 1
func.func @an_elementwise_op_leaves_its_operands_alone(%a: tensor<2x2xi32>, %b: tensor<2x2xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %s = arith.addi %a, %b overflow<nsw> : tensor<2x2xi32>
  return %s, %a : tensor<2x2xi32>, tensor<2x2xi32>
}
// -----
// PRINTS: 11 12 3 4
// COPIES: 0, ALLOCS: 3
func.func @a_select_on_a_tensor_chooses_each_element(%a: tensor<?xi32>, %b: tensor<?xi32>, %c4: index, %k2: i32) -> tensor<?xi32> {
  %two = tensor.splat %k2[%c4] : tensor<?xi32>
  %more = arith.cmpi sgt, %a, %two : tensor<?xi32>
  %r = arith.select %more, %a, %b : tensor<?xi1>, tensor<?xi32>
  return %r : tensor<?xi32>
}
// -----
// PRINTS: 0 1 | 1 1
// COPIES: 0, ALLOCS: 2
func.func @an_elementwise_op_may_have_two_results(%a: tensor<2xi8>) -> (tensor<2xi8>, tensor<2xi1>) {
  %k = arith.constant dense<-1> : tensor<2xi8>
  %sum, %carry = arith.addui_extended %a, %k : tensor<2xi8>, tensor<2xi1>
  return %sum, %carry : tensor<2xi8>, tensor<2xi1>
}
// -----
// PRINTS: 4 3 | 16 9 | 1
// COPIES: 0, ALLOCS: 4
func.func @casts_and_math_work_on_views_and_on_rank_zero(%a: tensor<4xi32>, %z: tensor<f32>) -> (tensor<2xindex>, tensor<2xf32>, tensor<i1>) {
  %v = tensor.extract_slice %a[3] [2] [-1] : tensor<4xi32> to tensor<2xi32>
  %i = arith.index_cast %v : tensor<2xi32> to tensor<2xindex>
  %f = arith.sitofp %v : tensor<2xi32> to tensor<2xf32>
  %zero = arith.constant dense<0.0> : tensor<2xf32>
  %square = math.fma %f, %f, %zero fastmath<fast> : tensor<2xf32>
  %same = arith.cmpf oeq, %z, %z : tensor<f32>
  return %i, %square, %same : tensor<2xindex>, tensor<2xf32>, tensor<i1>
}
// -----
// PRINTS: 1 9 16 36
// COPIES: 2, ALLOCS: 6
// NOT: through alloc_tensor
func.func @an_elementwise_op_needs_no_rank(%a: tensor<2x3xi32>) -> tensor<2x2xi32> {
  %v = tensor.extract_slice %a[0, 0] [2, 2] [1, 2] : tensor<2x3xi32> to tensor<2x2xi32>
  %u = tensor.cast %v : tensor<2x2xi32> to tensor<*xi32>
  %p = arith.muli %u, %u : tensor<*xi32>
  %r = tensor.cast %p : tensor<*xi32> to tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}
