// The dot product of a query with each row of a table, times a scale.
func.func @scores(%table: tensor<?x64xf32>, %query: tensor<64xf32>, %scale: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %table, %c0 : tensor<?x64xf32>
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %dots = linalg.matvec ins(%table, %query : tensor<?x64xf32>, tensor<64xf32>) outs(%zeros : tensor<?xf32>) -> tensor<?xf32>
  %scales = linalg.fill ins(%scale : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %scores = linalg.mul ins(%dots, %scales : tensor<?xf32>, tensor<?xf32>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %scores : tensor<?xf32>
}
