// One step of gradient descent on |x w - y|^2. The new weights replace the old.
!batch = tensor<32x64xf32>
!weights = tensor<64x64xf32>

func.func @step(%w: !weights {bufferization.writable = true, inplace.aliases_result = 0}, %x: !batch, %y: !batch,
                %rates: !weights) -> !weights {
  %zero = arith.constant 0.0 : f32
  %batch = tensor.empty() : !batch
  %zeros = linalg.fill ins(%zero : f32) outs(%batch : !batch) -> !batch
  %guess = linalg.matmul ins(%x, %w : !batch, !weights) outs(%zeros : !batch) -> !batch
  %error = arith.subf %guess, %y : !batch
  %turned = tensor.empty() : tensor<64x32xf32>
  %xt = linalg.transpose ins(%x : !batch) outs(%turned : tensor<64x32xf32>) permutation = [1, 0]
  %square = tensor.empty() : !weights
  %none = linalg.fill ins(%zero : f32) outs(%square : !weights) -> !weights
  %gradient = linalg.matmul ins(%xt, %error : tensor<64x32xf32>, !batch) outs(%none : !weights) -> !weights
  %change = arith.mulf %rates, %gradient : !weights
  %new = arith.subf %w, %change : !weights
  return %new : !weights
}
