// Two buffers are swapped through tensors. Each tensor must keep its contents when its memref is written.
// EXPECT: 3 1
// MAY-REFUSE: to_tensor
memref.global "private" @a : memref<2xi32> = dense<[1, 2]>
memref.global "private" @b : memref<2xi32> = dense<[3, 4]>
func.func @main() {
  %c0 = arith.constant 0 : index
  %a = memref.get_global @a : memref<2xi32>
  %b = memref.get_global @b : memref<2xi32>
  %x = bufferization.to_tensor %a : memref<2xi32> to tensor<2xi32>
  %y = bufferization.to_tensor %b : memref<2xi32> to tensor<2xi32>
  bufferization.materialize_in_destination %y in writable %a : (tensor<2xi32>, memref<2xi32>) -> ()
  bufferization.materialize_in_destination %x in writable %b : (tensor<2xi32>, memref<2xi32>) -> ()
  %p = memref.load %a[%c0] : memref<2xi32>
  %q = memref.load %b[%c0] : memref<2xi32>
  vector.print %p : i32
  vector.print %q : i32
  return
}
