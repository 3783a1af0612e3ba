// @square never names %x as a destination, and %x is not marked writable. So the outside caller's input must
// survive --optimize, though @warm_up has no further use for its own.
// EXPECT: 9 3
// ALWAYS: function-boundary-type-conversion=identity-layout-map
func.func @square(%x: tensor<2xi32>) -> tensor<2xi32> {
  %e = tensor.empty() : tensor<2xi32>
  %y = linalg.mul ins(%x, %x : tensor<2xi32>, tensor<2xi32>) outs(%e : tensor<2xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}
func.func @warm_up(%k: i32) -> tensor<2xi32> {
  %x = tensor.from_elements %k, %k : tensor<2xi32>
  %y = call @square(%x) : (tensor<2xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}
// =====
func.func private @square(memref<2xi32>) -> memref<2xi32>
memref.global "private" @input : memref<2xi32> = dense<3>
func.func @main() {
  %c0 = arith.constant 0 : index
  %x = memref.get_global @input : memref<2xi32>
  %y = call @square(%x) : (memref<2xi32>) -> memref<2xi32>
  %a = memref.load %y[%c0] : memref<2xi32>
  %b = memref.load %x[%c0] : memref<2xi32>
  vector.print %a : i32
  vector.print %b : i32
  return
}
