// passes: canonicalize

// A size never waits for the contents of its tensor.
func.func @sizes(%t: tensor<?x4xf32>, %x: f32) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %updated = tensor.insert %x into %t[%c0, %c0] : tensor<?x4xf32>
  %padded = tensor.pad %updated low[1, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<?x4xf32> to tensor<?x4xf32>
  %twice = tensor.concat dim(0) %padded, %t : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %flat = tensor.collapse_shape %twice [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  %a = tensor.dim %updated, %c0 : tensor<?x4xf32>
  %b = tensor.dim %flat, %c0 : tensor<?xf32>
  %unranked = tensor.cast %t : tensor<?x4xf32> to tensor<*xf32>
  %rank = tensor.rank %unranked : tensor<*xf32>
  return %a, %b, %rank : index, index, index
}

func.func @constant_sizes(%t: tensor<8x4xf32>, %x: f32) -> (tensor<?xf32>, tensor<?x4xf32>) {
  %c3 = arith.constant 3 : index
  %splat = tensor.splat %x[%c3] : tensor<?xf32>
  %loose = tensor.cast %t : tensor<8x4xf32> to tensor<?x4xf32>
  %slice = tensor.extract_slice %loose[%c3, 0] [%c3, 4] [1, 1] : tensor<?x4xf32> to tensor<?x4xf32>
  return %splat, %slice : tensor<?xf32>, tensor<?x4xf32>
}

func.func @reshapes(%t: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, tensor<6x4xf32>, tensor<4x6xf32>) {
  %flat = tensor.collapse_shape %t [[0, 1, 2]] : tensor<2x3x4xf32> into tensor<24xf32>
  %same = tensor.expand_shape %flat [[0, 1, 2]] output_shape [2, 3, 4] : tensor<24xf32> into tensor<2x3x4xf32>
  %direct = tensor.expand_shape %flat [[0, 1]] output_shape [6, 4] : tensor<24xf32> into tensor<6x4xf32>
  %sizes = arith.constant dense<[4, 6]> : tensor<2xi64>
  %other = tensor.reshape %t(%sizes) : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<4x6xf32>
  return %same, %direct, %other : tensor<2x3x4xf32>, tensor<6x4xf32>, tensor<4x6xf32>
}

// With two dynamic sizes, the same type need not be the same shape.
// run @swapped: 2x3
func.func @swapped(%t: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %t, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %t, %c1 : tensor<?x?xf32>
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %r = tensor.expand_shape %flat [[0, 1]] output_shape [%columns, %rows] : tensor<?xf32> into tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @round_trips(%t: tensor<8xf32>, %part: tensor<2xf32>) -> (tensor<8xf32>, tensor<2xf32>) {
  %own = tensor.extract_slice %t[1] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %same = tensor.insert_slice %own into %t[1] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %updated = tensor.insert_slice %part into %t[4] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %back = tensor.extract_slice %updated[4] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %same, %back : tensor<8xf32>, tensor<2xf32>
}
// -----
// With a stride of zero, only the last element that is inserted stays.
func.func @insertion_that_overwrites_itself(%part: tensor<2xi32>, %whole: tensor<4xi32>) -> tensor<2xi32> {
  %r = tensor.insert_slice %part into %whole[1] [2] [0] : tensor<2xi32> into tensor<4xi32>
  %s = tensor.extract_slice %r[1] [2] [0] : tensor<4xi32> to tensor<2xi32>
  return %s : tensor<2xi32>
}
// -----
// run: none
func.func @slice_too_large_for_a_type(%t: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %n = arith.constant 4294967296 : index
  %s = tensor.extract_slice %t[0, 0] [%n, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  return %s : tensor<?x?xf32>
}
