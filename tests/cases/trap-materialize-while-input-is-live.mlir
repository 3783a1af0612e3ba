// A result is stored to a memref while a value that it came from is still needed.
// EXPECT: 2 4
func.func private @f(%out: memref<2xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %a = arith.constant dense<[1, 1]> : tensor<2xi32>
  %e = tensor.empty() : tensor<2xi32>
  %y = linalg.add ins(%a, %a : tensor<2xi32>, tensor<2xi32>) outs(%e : tensor<2xi32>) -> tensor<2xi32>
  %z = linalg.add ins(%y, %y : tensor<2xi32>, tensor<2xi32>) outs(%y : tensor<2xi32>) -> tensor<2xi32>
  bufferization.materialize_in_destination %z in restrict writable %out : (tensor<2xi32>, memref<2xi32>) -> ()
  %old = tensor.extract %y[%c0] : tensor<2xi32>
  return %old : i32
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.alloca() : memref<2xi32>
  %old = func.call @f(%m) : (memref<2xi32>) -> i32
  vector.print %old : i32
  %x = memref.load %m[%c0] : memref<2xi32>
  vector.print %x : i32
  return
}
