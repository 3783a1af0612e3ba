// TRAP: each trip of a cf loop blanks one element of a template defined outside the loop. Nothing below
// the write reads the template, but the back edge does: one copy is required, the accumulator stays in place.
// EXPECT: 20 39 58 10
#id1 = affine_map<(i) -> (i)>
func.func @kernel(%template: tensor<4xi32>, %start: tensor<4xi32>, %n: index) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  cf.br ^head(%c0, %start : index, tensor<4xi32>)
^head(%i: index, %sum: tensor<4xi32>):
  %more = arith.cmpi ult, %i, %n : index
  cf.cond_br %more, ^body, ^exit
^body:
  %masked = tensor.insert %k0 into %template[%i] : tensor<4xi32>
  %next = linalg.generic {indexing_maps = [#id1, #id1], iterator_types = ["parallel"]} ins(%masked : tensor<4xi32>) outs(%sum : tensor<4xi32>) {
  ^bb0(%in: i32, %out: i32):
    %upd = arith.addi %out, %in : i32
    linalg.yield %upd : i32
  } -> tensor<4xi32>
  %j = arith.addi %i, %c1 : index
  cf.br ^head(%j, %next : index, tensor<4xi32>)
^exit:
  return %sum : tensor<4xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %a_empty = tensor.empty() : tensor<4xi32>
  %a = linalg.generic {indexing_maps = [#id1], iterator_types = ["parallel"]} outs(%a_empty : tensor<4xi32>) {
  ^bb0(%out: i32):
    %i = linalg.index 0 : index
    %x = affine.apply affine_map<(i) -> ((i * 7 + 3) mod 23 + 1)>(%i)
    %v = arith.index_cast %x : index to i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  %b_empty = tensor.empty() : tensor<4xi32>
  %b = linalg.generic {indexing_maps = [#id1], iterator_types = ["parallel"]} outs(%b_empty : tensor<4xi32>) {
  ^bb0(%out: i32):
    %i = linalg.index 0 : index
    %x = affine.apply affine_map<(i) -> ((i * 5 + 11) mod 23 + 1)>(%i)
    %v = arith.index_cast %x : index to i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  %r = func.call @kernel(%a, %b, %c3) : (tensor<4xi32>, tensor<4xi32>, index) -> tensor<4xi32>
  scf.for %i = %c0 to %c4 step %c1 {
    %v = tensor.extract %r[%i] : tensor<4xi32>
    vector.print %v : i32
  }
  return
}
