func.func @creation(%n: index, %x: f32, %t: tensor<?x4xf32>) {
  %0 = tensor.empty(%n) : tensor<?x4xf32>
  %2 = tensor.splat %x[%n] : tensor<2x?xf32>
  %3 = tensor.splat %x : tensor<2xf32>
  %4 = tensor.from_elements %x, %x : tensor<1x2xf32>
  %5 = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  return
}
func.func @access(%n: index, %x: f32, %t: tensor<?x4xf32>, %s: tensor<f32>, %at: tensor<3x1xi32>) {
  %0 = tensor.dim %t, %n : tensor<?x4xf32>
  %1 = tensor.cast %t : tensor<?x4xf32> to tensor<*xf32>
  %2 = tensor.rank %1 : tensor<*xf32>
  %3 = tensor.bitcast %t : tensor<?x4xf32> to tensor<?x4xi32>
  %4 = tensor.extract %s[] : tensor<f32>
  %5 = tensor.insert %x into %t[%n, %n] : tensor<?x4xf32>
  %6 = tensor.extract_slice %t[%n, 0] [1, 2] [1, 2] : tensor<?x4xf32> to tensor<2xf32>
  %7 = tensor.insert_slice %6 into %t[0, 1] [2, 1] [%n, 1] : tensor<2xf32> into tensor<?x4xf32>
  %8 = tensor.gather %t[%at] gather_dims([0]) : (tensor<?x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  %9 = tensor.scatter %8 into %t[%at] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<?x4xf32>, tensor<3x1xi32>) -> tensor<?x4xf32>
  %10 = scf.forall (%i) in (2) shared_outs(%out = %t) -> (tensor<?x4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %6 into %out[%i, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<?x4xf32>
    }
  }
  return
}
func.func @shapes(%n: index, %x: f32, %t: tensor<?x4xf32>, %sizes: tensor<3xi64>) {
  %0 = tensor.collapse_shape %t [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  %1 = tensor.expand_shape %t [[0], [1, 2]] output_shape [%n, 2, 2] : tensor<?x4xf32> into tensor<?x2x2xf32>
  %2 = tensor.reshape %t(%sizes) : (tensor<?x4xf32>, tensor<3xi64>) -> tensor<?x?x?xf32>
  %3 = tensor.concat dim(1) %t, %t : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x8xf32>
  %4 = tensor.pad %t nofold low[%n, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<?x4xf32> to tensor<?x7xf32>
  return
}
