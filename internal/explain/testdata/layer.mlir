func.func @layer(%x: tensor<48x64xf32>, %w: tensor<64x96xf32>, %b: tensor<48x96xf32>) -> (tensor<48x96xf32>, tensor<48x96xf32>) {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %empty = tensor.empty() : tensor<48x96xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<48x96xf32>) -> tensor<48x96xf32>
  %product = linalg.matmul ins(%x, %w : tensor<48x64xf32>, tensor<64x96xf32>) outs(%zeros : tensor<48x96xf32>) -> tensor<48x96xf32>
  %sum = linalg.add ins(%product, %b : tensor<48x96xf32>, tensor<48x96xf32>) outs(%empty : tensor<48x96xf32>) -> tensor<48x96xf32>
  %y = linalg.map ins(%sum : tensor<48x96xf32>) outs(%empty : tensor<48x96xf32>) (%v: f32, %old: f32) {
    %r = arith.maximumf %v, %zero : f32
    linalg.yield %r : f32
  }
  %edited = tensor.insert %zero into %b[%c0, %c0] : tensor<48x96xf32>
  return %y, %edited : tensor<48x96xf32>, tensor<48x96xf32>
}
