// TRAP: the kernel returns one fresh tensor as both results (as after CSE) and the caller edits only the first.
// The results alias each other though neither aliases an argument; one copy is required.
// EXPECT: 16 121 0 4 16 121 324 4
#id1 = affine_map<(i) -> (i)>
func.func @kernel(%x: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %e = tensor.empty() : tensor<4xi32>
  %sq = linalg.mul ins(%x, %x : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  return %sq, %sq : tensor<4xi32>, tensor<4xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %k0 = arith.constant 0 : i32
  %a_empty = tensor.empty() : tensor<4xi32>
  %a = linalg.generic {indexing_maps = [#id1], iterator_types = ["parallel"]} outs(%a_empty : tensor<4xi32>) {
  ^bb0(%out: i32):
    %i = linalg.index 0 : index
    %x = affine.apply affine_map<(i) -> ((i * 7 + 3) mod 23 + 1)>(%i)
    %v = arith.index_cast %x : index to i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  %r:2 = func.call @kernel(%a) : (tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>)
  %edited = tensor.insert %k0 into %r#0[%c2] : tensor<4xi32>
  scf.for %i = %c0 to %c4 step %c1 {
    %v = tensor.extract %edited[%i] : tensor<4xi32>
    vector.print %v : i32
  }
  scf.for %i = %c0 to %c4 step %c1 {
    %v = tensor.extract %r#1[%i] : tensor<4xi32>
    vector.print %v : i32
  }
  return
}
