// An external driver calls back a public function, which stores to a global that the caller has loaded.
// EXPECT: 1 2
func.func private @step()
func.func @run_epoch() {
  call @step() : () -> ()
  return
}
// =====
ml_program.global private mutable @state(dense<1> : tensor<2xi32>) : tensor<2xi32>
func.func private @run_epoch()
func.func @step() {
  %two = arith.constant dense<2> : tensor<2xi32>
  ml_program.global_store @state = %two : tensor<2xi32>
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %before = ml_program.global_load @state : tensor<2xi32>
  call @run_epoch() : () -> ()
  %after = ml_program.global_load @state : tensor<2xi32>
  %x = tensor.extract %before[%c0] : tensor<2xi32>
  %y = tensor.extract %after[%c0] : tensor<2xi32>
  vector.print %x : i32
  vector.print %y : i32
  return
}
