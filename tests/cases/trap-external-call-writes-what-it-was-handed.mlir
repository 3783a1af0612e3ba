// Two modules. The first writes a memref that it kept from an earlier call, and a private global that it asks for.
// EXPECT: 1 2
memref.global "private" @kept : memref<memref<1xi32>>
func.func private @state() -> memref<1xi32>
func.func @keep(%m: memref<1xi32>) {
  %box = memref.get_global @kept : memref<memref<1xi32>>
  memref.store %m, %box[] : memref<memref<1xi32>>
  return
}
func.func @overwrite() {
  %k9 = arith.constant 9 : i32
  %box = memref.get_global @kept : memref<memref<1xi32>>
  %m = memref.load %box[] : memref<memref<1xi32>>
  affine.store %k9, %m[0] : memref<1xi32>
  %g = call @state() : () -> memref<1xi32>
  affine.store %k9, %g[0] : memref<1xi32>
  return
}
// =====
memref.global "private" @hidden : memref<1xi32> = dense<2>
func.func private @keep(memref<1xi32>)
func.func private @overwrite()
func.func @state() -> memref<1xi32> {
  %g = memref.get_global @hidden : memref<1xi32>
  return %g : memref<1xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %k1 = arith.constant 1 : i32
  %m = memref.alloca() : memref<1xi32>
  affine.store %k1, %m[0] : memref<1xi32>
  call @keep(%m) : (memref<1xi32>) -> ()
  %g = memref.get_global @hidden : memref<1xi32>
  %t = bufferization.to_tensor %m restrict : memref<1xi32> to tensor<1xi32>
  %u = bufferization.to_tensor %g restrict : memref<1xi32> to tensor<1xi32>
  call @overwrite() : () -> ()
  %a = tensor.extract %t[%c0] : tensor<1xi32>
  %b = tensor.extract %u[%c0] : tensor<1xi32>
  vector.print %a : i32
  vector.print %b : i32
  return
}
