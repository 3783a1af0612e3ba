// A functionalized in-place update: the input buffer is squared into a new tensor, one element is set, and the result is copied back.
// EXPECT: 16 121 324 4 7 256
func.func private @update(%buffer: memref<6xi32>, %at: index) {
  %k7 = arith.constant 7 : i32
  %x = bufferization.to_tensor %buffer restrict writable : memref<6xi32> to tensor<6xi32>
  %sq_e = tensor.empty() : tensor<6xi32>
  %sq = linalg.mul ins(%x, %x : tensor<6xi32>, tensor<6xi32>) outs(%sq_e : tensor<6xi32>) -> tensor<6xi32>
  %set = tensor.insert %k7 into %sq[%at] : tensor<6xi32>
  bufferization.materialize_in_destination %set in writable %buffer : (tensor<6xi32>, memref<6xi32>) -> ()
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %state = memref.alloc() : memref<6xi32>
  linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%state : memref<6xi32>) {
  ^bb0(%unused: i32):
    %at0 = linalg.index 0 : index
    %mixed = affine.apply affine_map<(d0) -> ((d0 * 7 + 3) mod 23 + 1)>(%at0)
    %elem = arith.index_cast %mixed : index to i32
    linalg.yield %elem : i32
  }
  func.call @update(%state, %c4) : (memref<6xi32>, index) -> ()
  scf.for %p0 = %c0 to %c6 step %c1 {
    %shown = memref.load %state[%p0] : memref<6xi32>
    vector.print %shown : i32
  }
  return
}
