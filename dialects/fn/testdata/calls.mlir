// passes: canonicalize
func.func private @declared(i32 {my.note}, (i32) -> i32) -> ((f32) -> f32)
func.func private @swap(%a: i32 {my.first = 1}, %b: f32) -> (f32, i32 {my.last}) attributes {no_inline} {
  return %b, %a : f32, i32
}
func.func @"known callee"(%a: i32, %b: f32) -> f32 {
  %f = constant @swap : (i32, f32) -> (f32, i32)
  %r:2 = call_indirect %f(%a, %b) : (i32, f32) -> (f32, i32)
  return %r#0 : f32
}

// -----
// error: refers to @mian, which is not a function of this module; did you mean 'main'?
func.func @main() {
  call @mian() : () -> ()
  return
}

// -----
// error: passes (), but @f takes (i32)
func.func @f(%x: i32) {
  call @f() : () -> ()
  return
}

// -----
// error: returns (i32), but @f returns (f32)
func.func @f(%x: i32) -> f32 {
  return %x : i32
}

// -----
// error: without a body, so it must be private
func.func @f()
