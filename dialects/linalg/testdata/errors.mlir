// error: has 2 operand(s), but 1 indexing map(s)
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: must have rank 2
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: runs from 1 to 4
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: runs from -1 to 2
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (2 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: gives loop d1 no size
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i + j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: divide by positive constants
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 0)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: unknown iterator type "sequential"
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["sequential"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: its body has 1 argument(s)
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
// error: yields 0 value(s)
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield
  }
  return
}
// -----
// error: reads loop 1
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    %i = linalg.index 1 : index
    linalg.yield %x : f32
  }
  return
}
// -----
// error: must be in the body of a structured
func.func @f() {
  %i = linalg.index 0 : index
  return
}
// -----
// error: dimension 0 of operand 1 has size 2, but must match dimension 1 of operand 0
func.func @f(%a: memref<2x3xf32>, %c: memref<2x2xf32>) {
  linalg.matmul ins(%a, %c : memref<2x3xf32>, memref<2x2xf32>) outs(%c : memref<2x2xf32>)
  return
}
// -----
// error: needs 2 input(s) and 1 output
func.func @f(%a: memref<4xf32>) {
  linalg.matmul ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
  return
}
// -----
// error: mixes tensors and memrefs
func.func @f(%a: memref<4xf32>, %t: tensor<4xf32>) {
  linalg.copy ins(%t : tensor<4xf32>) outs(%a : memref<4xf32>)
  return
}
// -----
// error: must return its tensor outputs
func.func @f(%t: tensor<4xf32>) {
  linalg.copy ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>)
  return
}
// -----
// error: cannot apply 'exp' to elements of type i32
func.func @f(%a: memref<4xi32>) {
  linalg.exp ins(%a : memref<4xi32>) outs(%a : memref<4xi32>)
  return
}
// -----
// error: needs a value of the output's element type f32
func.func @f(%a: memref<4xf32>, %x: f64) {
  linalg.fill ins(%x : f64) outs(%a : memref<4xf32>)
  return
}
// -----
// error: must list distinct dimensions
func.func @f(%a: memref<4xf32>) {
  linalg.transpose ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) permutation = [1]
  return
}
// -----
// error: positive i64 for each dimension of the window
func.func @f(%a: memref<1x1x1xf32>) {
  linalg.conv_1d_nwc_wcf {strides = dense<0> : tensor<1xi64>} ins(%a, %a : memref<1x1x1xf32>, memref<1x1x1xf32>) outs(%a : memref<1x1x1xf32>)
  return
}
// -----
// error: needs a padding_value
func.func @f(%t: tensor<5xf32>, %p: tensor<3x2xf32>) {
  %r = linalg.pack %t inner_dims_pos = [0] inner_tiles = [2] into %p : tensor<5xf32> -> tensor<3x2xf32>
  return
}
// -----
// error: has no dimension 1
func.func @f(%a: memref<4xf32>) {
  linalg.softmax dimension(1) ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
  return
}
