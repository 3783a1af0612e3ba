// Add a product to a running total, and report how much its first element grew.
!matrix = tensor<64x64xf32>

func.func @accumulate(%total: !matrix, %a: !matrix, %b: !matrix) -> (!matrix, f32) {
  %c0 = arith.constant 0 : index
  %sum = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%total : !matrix) -> !matrix
  %before = tensor.extract %total[%c0, %c0] : !matrix
  %after = tensor.extract %sum[%c0, %c0] : !matrix
  %growth = arith.subf %after, %before : f32
  return %sum, %growth : !matrix, f32
}
