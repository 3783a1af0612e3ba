// PRINTS: 1 9
// COPIES: 0, ALLOCS: 0
func.func @blocks_need_not_come_in_the_order_that_they_run(%t: tensor<2xi32>, %c1: index, %k9: i32) -> tensor<2xi32> {
  cf.br ^first
^last:
  return %u : tensor<2xi32>
^first:
  %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
  cf.br ^last
}
// -----
// PRINTS: 1 9 3 4 | 2
// COPIES: 1, ALLOCS: 1
func.func @a_read_that_comes_first_in_the_text_may_run_last(%t: tensor<?xi32>, %c1: index, %k9: i32) -> (tensor<?xi32>, i32) {
  cf.br ^first
^last:
  %v = tensor.extract %view[%c1] : tensor<?xi32>
  %r = tensor.cast %u : tensor<?xi32> to tensor<?xi32>
  return %r, %v : tensor<?xi32>, i32
^first:
  %view = tensor.cast %t : tensor<?xi32> to tensor<?xi32>
  %u = tensor.insert %k9 into %t[%c1] : tensor<?xi32>
  cf.br ^last
}
// -----
// PRINTS: 1 2
// COPIES: 0, ALLOCS: 0
func.func @an_unreachable_block_costs_nothing(%t: tensor<2xi32>, %c1: index, %k9: i32) -> tensor<2xi32> {
  cf.br ^exit(%t : tensor<2xi32>)
^dead(%x: tensor<2xi32>):
  %u = tensor.insert %k9 into %t[%c1] : tensor<2xi32>
  %same = arith.cmpi eq, %c1, %c1 : index
  cf.cond_br %same, ^dead(%u : tensor<2xi32>), ^exit(%x : tensor<2xi32>)
^exit(%r: tensor<2xi32>):
  return %r : tensor<2xi32>
}
// -----
// PRINTS: 11 9
// COPIES: 0, ALLOCS: 0
func.func @both_edges_may_lead_to_one_block(%a: tensor<2xi32>, %b: tensor<2xi32>, %false: i1, %c1: index, %k9: i32) -> tensor<2xi32> {
  cf.cond_br %false, ^join(%a : tensor<2xi32>), ^join(%b : tensor<2xi32>)
^join(%x: tensor<2xi32>):
  %u = tensor.insert %k9 into %x[%c1] : tensor<2xi32>
  return %u : tensor<2xi32>
}
// -----
// PRINTS: 11 9 | 1 2
// COPIES: 0, ALLOCS: 0
func.func @a_switch_passes_each_edge_its_own_operands(%a: tensor<2xi32>, %b: tensor<2xi32>, %k2: i32, %c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  cf.switch %k2 : i32, [
    default: ^keep,
    1: ^write(%c1, %b : index, tensor<2xi32>),
    2: ^write(%c1, %b : index, tensor<2xi32>)
  ]
^keep:
  return %a, %b : tensor<2xi32>, tensor<2xi32>
^write(%i: index, %x: tensor<2xi32>):
  %u = tensor.insert %k9 into %x[%i] : tensor<2xi32>
  return %u, %a : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 1 9 | 1 2
// COPIES: 1, ALLOCS: 1
func.func @one_tensor_passed_to_two_arguments_is_copied_for_a_write(%t: tensor<2xi32>, %c1: index, %k9: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  cf.br ^next(%t, %t : tensor<2xi32>, tensor<2xi32>)
^next(%a: tensor<2xi32>, %b: tensor<2xi32>):
  %u = tensor.insert %k9 into %a[%c1] : tensor<2xi32>
  return %u, %b : tensor<2xi32>, tensor<2xi32>
}
// -----
// PRINTS: 9 7 9 7
// COPIES: 0, ALLOCS: 0
func.func @a_cycle_with_two_entries_updates_in_place(%t: tensor<4xi32>, %true: i1, %c0: index, %c1: index, %c4: index, %k7: i32, %k9: i32) -> tensor<4xi32> {
  cf.cond_br %true, ^even(%c0, %t : index, tensor<4xi32>), ^odd(%c1, %t : index, tensor<4xi32>)
^even(%i: index, %a: tensor<4xi32>):
  %u = tensor.insert %k9 into %a[%i] : tensor<4xi32>
  %after_i = arith.addi %i, %c1 : index
  cf.br ^odd(%after_i, %u : index, tensor<4xi32>)
^odd(%j: index, %b: tensor<4xi32>):
  %v = tensor.insert %k7 into %b[%j] : tensor<4xi32>
  %after_j = arith.addi %j, %c1 : index
  %more = arith.cmpi ult, %after_j, %c4 : index
  cf.cond_br %more, ^even(%after_j, %v : index, tensor<4xi32>), ^exit
^exit:
  return %v : tensor<4xi32>
}
