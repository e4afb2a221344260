// Attributes.
#identity = affine_map<(i)[n] -> (i)>
module attributes {
  test.ints = [0, -1, 255 : i8, -128 : i8, 0xFF : i32, 18446744073709551615 : ui64, 7 : si4, true, 3 : index],
  test.floats = [1.5, -0.0 : f32, 1.0e-45 : f32, 0x7FC00000 : f32, 0xFF80 : bf16, 65504.0 : f16, 0.1 : bf16, 3.141592653589793],
  test.text = "tab\t\"quoted\"\\\0A\FF",
  test.symbols = [@f, @"two words", @outer::@inner],
  test.nested = {flag, "odd key" = [[], {}], type = (i32) -> ((f32) -> f32)},
  test.arrays = [array<i32: 1, -2>, array<i1: true, false>, array<i64>, array<f32: 1.5>],
  test.dense = [dense<1.0> : tensor<1000000x1000000xf32>, dense<[[1, 2], [3, 4]]> : vector<2x2xi8>, dense<> : tensor<0x3xf32>,
                dense<"0x0000803F00000040"> : tensor<2xf32>, dense<[true, false]> : tensor<2xi1>, dense<7> : tensor<i64>],
  test.maps = [#identity, affine_map<(a, b)[s] -> (a - b * 2, -a, (a + s) floordiv 4, a mod 3 + b ceildiv s, 5 - (a + b), s * a)>],
  test.set = affine_set<(a)[s] : (a >= 0, a + 1 <= s, a == 2)>,
  test.foreign = #llvm.linkage<internal>
} {}

// -----

// Types.
!row = tensor<?x0x4xbf16>
func.func private @types(!row, tensor<*xi1>, tensor<4xf32, "encoding">, vector<f32>, vector<2x[4]xi32>, complex<f32>, tuple<i1, !row>, none)
  -> (memref<?x4xf32, strided<[?, -1], offset: ?>, 2>, memref<4xvector<8xf32>, affine_map<(d0) -> (d0 + 1)>>, memref<*xf32, 1>, !llvm.ptr)

// -----

// Locations, the generic form, and values that a later block defines.
#here = loc("model.py":3:4)
func.func @blocks(%x: i32 loc(#here)) -> i32 {
  cf.br ^second loc(fused[#here, "name"(#here)])
^first:
  return %pair#1 : i32
^second:
  %pair:2 = "arith.mulsi_extended"(%x, %x) : (i32, i32) -> (i32, i32)
  cf.br ^first
} loc(#later)
#later = loc(unknown)

// -----

// Resources.
func.func @weights() -> tensor<2xf32> {
  %0 = arith.constant dense_resource<blob> : tensor<2xf32>
  return %0 : tensor<2xf32>
}
{-# dialect_resources: { builtin: { blob: "0x040000000000803F00000040" } } #-}
