// passes: symbol-dce
memref.global "private" constant @read : memref<f32> = dense<1.0>
memref.global "private" constant @unread : memref<f32> = dense<2.0>
func.func private @declared()

func.func private @only_itself() {
  %g = memref.get_global @unread : memref<f32>
  call @only_itself() : () -> ()
  return
}

func.func private @helper() -> f32 {
  %g = memref.get_global @read : memref<f32>
  %v = memref.load %g[] : memref<f32>
  return %v : f32
}

func.func @main() -> f32 {
  %f = func.constant @helper : () -> f32
  %v = func.call_indirect %f() : () -> f32
  return %v : f32
}
