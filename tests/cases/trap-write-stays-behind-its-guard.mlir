// A write must not move above a check that may end the program.
// EXPECT: 404
func.func private @exit(i32)
func.func private @f(%cache: tensor<16xi32>, %pos: index, %k: i32) -> tensor<16xi32> {
  %c12 = arith.constant 12 : index
  %zero = arith.constant 0 : i32
  %e = tensor.empty() : tensor<4xi32>
  %row = linalg.fill ins(%k : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %bad = arith.cmpi ugt, %pos, %c12 : index
  scf.if %bad {
    %code = arith.constant 404 : i32
    vector.print %code : i32
    func.call @exit(%zero) : (i32) -> ()
  }
  %r = tensor.insert_slice %row into %cache[%pos] [4] [1] : tensor<4xi32> into tensor<16xi32>
  return %r : tensor<16xi32>
}
func.func @main() {
  %k = arith.constant 7 : i32
  %far = arith.constant 1099511627776000 : index
  %t = tensor.splat %k : tensor<16xi32>
  %u = func.call @f(%t, %far, %k) : (tensor<16xi32>, index, i32) -> tensor<16xi32>
  return
}
