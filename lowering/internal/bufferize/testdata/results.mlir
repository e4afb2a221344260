// passes: one-shot-bufferize results-to-arguments canonicalize

// The result is computed in the caller's buffer, through the final reshape.
func.func @reshaped(%a: tensor<?x4xf32>) -> (tensor<?xf32>, index) {
  %c0 = arith.constant 0 : index
  %negated = arith.negf %a : tensor<?x4xf32>
  %r = tensor.collapse_shape %negated [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  return %r, %c0 : tensor<?xf32>, index
}

// -----
// run @outer: 3
func.func private @inner(%n: index, %x: f32) -> tensor<?xf32> {
  %r = tensor.splat %x[%n] : tensor<?xf32>
  return %r : tensor<?xf32>
}
func.func @outer(%n: index, %x: f32) -> tensor<?xf32> {
  %squared = arith.muli %n, %n : index
  %r = func.call @inner(%squared, %x) : (index, f32) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----
// A shape that depends on data stays a result.
func.func @counted(%counts: tensor<1xi8>, %x: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %count = tensor.extract %counts[%c0] : tensor<1xi8>
  %n = arith.index_castui %count : i8 to index
  %r = tensor.splat %x[%n] : tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----
// The assertion guards the insertion, so it moves in front of the op that now does the writing.
// run @guarded: 2, 1
// run @guarded: 2, 7 => out of room
func.func @guarded(%a: tensor<2xf32>, %i: index, %x: f32) -> tensor<4xf32> {
  %c2 = arith.constant 2 : index
  %whole = tensor.splat %x : tensor<4xf32>
  %part = arith.negf %a : tensor<2xf32>
  %fits = arith.cmpi ule, %i, %c2 : index
  cf.assert %fits, "out of room"
  %r = tensor.insert_slice %part into %whole[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
  return %r : tensor<4xf32>
}
