// The destination is a loop's iter_arg, whose old contents are read after the write. The write must still reach the memref.
// EXPECT: 1 2 4
// MAY-REFUSE: materializ
memref.global "private" @state : memref<2xi32> = dense<1>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = memref.get_global @state : memref<2xi32>
  %d = bufferization.to_tensor %m restrict writable : memref<2xi32> to tensor<2xi32>
  %last = scf.for %i = %c0 to %c2 step %c1 iter_args(%cur = %d) -> tensor<2xi32> {
    %e = tensor.empty() : tensor<2xi32>
    %n = linalg.add ins(%cur, %cur : tensor<2xi32>, tensor<2xi32>) outs(%e : tensor<2xi32>) -> tensor<2xi32>
    %r = bufferization.materialize_in_destination %n in %cur : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
    %old = tensor.extract %cur[%c0] : tensor<2xi32>
    vector.print %old : i32
    scf.yield %r : tensor<2xi32>
  }
  %x = memref.load %m[%c0] : memref<2xi32>
  vector.print %x : i32
  return
}
