// --optimize gives the generate a destination, and only then asks what the call in @f may touch.
// EXPECT: 8 1
func.func private @nothing() {
  return
}
func.func @f(%out: memref<2xi32>, %x: i32) {
  %e = tensor.empty() : tensor<2xi32>
  %s = linalg.fill ins(%x : i32) outs(%e : tensor<2xi32>) -> tensor<2xi32>
  call @nothing() : () -> ()
  bufferization.materialize_in_destination %s in restrict writable %out : (tensor<2xi32>, memref<2xi32>) -> ()
  return
}
func.func @main() {
  %c1 = arith.constant 1 : index
  %k8 = arith.constant 8 : i32
  %m = memref.alloca() : memref<2xi32>
  call @f(%m, %k8) : (memref<2xi32>, i32) -> ()
  %a = memref.load %m[%c1] : memref<2xi32>
  vector.print %a : i32
  %whole = tensor.splat %k8 : tensor<4xi32>
  %piece = tensor.generate {
  ^bb0(%i: index):
    %n = arith.index_cast %i : index to i32
    tensor.yield %n : i32
  } : tensor<2xi32>
  %u = tensor.insert_slice %piece into %whole[0] [2] [1] : tensor<2xi32> into tensor<4xi32>
  %b = tensor.extract %u[%c1] : tensor<4xi32>
  vector.print %b : i32
  return
}
