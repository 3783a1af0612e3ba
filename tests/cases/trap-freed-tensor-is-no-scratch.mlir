// A tensor that dealloc_tensor has freed cannot serve as scratch.
// EXPECT: 7 8
func.func @main() {
  %c0 = arith.constant 0 : index
  %k = arith.constant 7 : i32
  %k8 = arith.constant 8 : i32
  %a = bufferization.alloc_tensor() : tensor<4xi32>
  %f = linalg.fill ins(%k : i32) outs(%a : tensor<4xi32>) -> tensor<4xi32>
  %x = tensor.extract %f[%c0] : tensor<4xi32>
  vector.print %x : i32
  bufferization.dealloc_tensor %f : tensor<4xi32>
  %e = tensor.empty() : tensor<4xi32>
  %g = linalg.fill ins(%k8 : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %y = tensor.extract %g[%c0] : tensor<4xi32>
  vector.print %y : i32
  bufferization.dealloc_tensor %g : tensor<4xi32>
  return
}
