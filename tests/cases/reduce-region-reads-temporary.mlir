// The region of an scf.reduce reads a temporary of the loop's body. It must still be freed.
// EXPECT: 6
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %r = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init(%zero) -> i32 {
    %k = arith.index_cast %i : index to i32
    %t = tensor.splat %c1 : tensor<4xindex>
    scf.reduce(%k : i32) {
    ^bb0(%a: i32, %b: i32):
      %w = tensor.extract %t[%c0] : tensor<4xindex>
      %v = arith.index_cast %w : index to i32
      %p = arith.muli %b, %v : i32
      %s = arith.addi %a, %p : i32
      scf.reduce.return %s : i32
    }
  }
  vector.print %r : i32
  return
}
