// A view with stride -1 is inserted into the tensor that it shows.
// EXPECT: 4 3 2 1
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = tensor.generate {
  ^bb0(%i: index):
    %j = arith.addi %i, %c1 : index
    %v = arith.index_cast %j : index to i32
    tensor.yield %v : i32
  } : tensor<4xi32>
  %rev = tensor.extract_slice %t[3] [4] [-1] : tensor<4xi32> to tensor<4xi32>
  %r = tensor.insert_slice %rev into %t[0] [4] [1] : tensor<4xi32> into tensor<4xi32>
  scf.for %i = %c0 to %c4 step %c1 {
    %x = tensor.extract %r[%i] : tensor<4xi32>
    vector.print %x : i32
  }
  return
}
