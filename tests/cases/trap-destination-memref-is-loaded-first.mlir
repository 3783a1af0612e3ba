// A memref is loaded between the computing of a value and its insertion there.
// EXPECT: 5 2
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %k5 = arith.constant 5 : i32
  %m = memref.alloc() : memref<4xi32>
  linalg.fill ins(%k5 : i32) outs(%m : memref<4xi32>)
  %d = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  %e = tensor.empty() : tensor<4xi32>
  %row = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%e : tensor<4xi32>) {
  ^bb0(%o: i32):
    %i = linalg.index 0 : index
    %v = arith.index_cast %i : index to i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  %x = memref.load %m[%c2] : memref<4xi32>
  vector.print %x : i32
  %r = bufferization.materialize_in_destination %row in %d : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %y = memref.load %m[%c2] : memref<4xi32>
  vector.print %y : i32
  return
}
