// An allocation whose size is only valid if its loop runs must not leave the loop unguarded.
// EXPECT: 3
func.func private @f(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant 7 : i32
  %m = arith.subi %n, %c1 : index
  scf.for %i = %c0 to %n step %c1 {
    %e = tensor.empty(%m) : tensor<?x100xi32>
    %f = linalg.fill ins(%k : i32) outs(%e : tensor<?x100xi32>) -> tensor<?x100xi32>
    scf.for %j = %c0 to %m step %c1 {
      %x = tensor.extract %f[%j, %c0] : tensor<?x100xi32>
      vector.print %x : i32
    }
  }
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %k = arith.constant 3 : i32
  func.call @f(%c0) : (index) -> ()
  vector.print %k : i32
  return
}
