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
