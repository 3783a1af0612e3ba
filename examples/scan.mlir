// Running sums, by an op that tm_tensor.toml describes.
func.func @sums(%x: tensor<8xi32>, %start: tensor<i32>) -> tensor<8xi32> {
  %empty = tensor.empty() : tensor<8xi32>
  %sums, %total = tm_tensor.scan dimension(0) inclusive(true)
      ins(%x : tensor<8xi32>) outs(%empty, %start : tensor<8xi32>, tensor<i32>) {
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    tm_tensor.yield %sum : i32
  } -> tensor<8xi32>, tensor<i32>
  return %sums : tensor<8xi32>
}
