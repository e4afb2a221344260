func.func @for(%n: index, %m: memref<?xf32>, %k: i32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  scf.for %i = %c0 to %n step %c1 {
    memref.store %zero, %m[%i] : memref<?xf32>
  } {kiln.unroll = 4}
  %r:2 = scf.for unsigned %i = %k to %k step %k iter_args(%a = %zero, %b = %k) -> (f32, i32) : i32 {
    scf.yield %a, %i : f32, i32
  }
  return %r#0 : f32
}

func.func @branches(%c: i1, %n: index, %x: f32) -> f32 {
  scf.if %c {
  }
  %r = scf.if %c -> f32 {
    scf.yield %x : f32
  } else {
    %e = scf.execute_region -> f32 no_inline {
      cf.br ^next
    ^next:
      scf.yield %x : f32
    }
    scf.yield %e : f32
  }
  %s:2 = scf.index_switch %n {note} -> f32, i1
  case -2 {
    scf.yield %r, %c : f32, i1
  }
  default {
    scf.yield %x, %c : f32, i1
  }
  scf.index_switch %n
  case 1 {
    scf.yield
  }
  default {
  }
  %w = scf.while (%a = %x, %b = %c) : (f32, i1) -> f32 {
    scf.condition(%b) %a : f32
  } do {
  ^bb0(%a: f32):
    scf.yield %a, %c : f32, i1
  } attributes {note}
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return %s#0 : f32
}

func.func @parallel(%n: index, %x: f32, %t: tensor<8xf32>) -> (f32, tensor<8xf32>) {
  scf.forall (%i, %j) in (4, %n) {
  } {kiln.threads = 2}
  %u = scf.forall (%i) = (%n) to (8) step (2) shared_outs(%o = %t) -> tensor<8xf32> {
    scf.forall.in_parallel {
    }
  }
  scf.parallel (%i) = (%n) to (%n) step (%n) {
  }
  %r:2 = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x, %i : f32, index) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }, {
    ^bb0(%a: index, %b: index):
      scf.reduce.return %b : index
    }
  }
  return %r#0, %u : f32, tensor<8xf32>
}
// -----
// error: 'scf.yield' yields (index), but the loop's results are (f32)
func.func @f(%n: index, %x: f32) {
  %r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {
    scf.yield %i : index
  }
  return
}
// -----
// error: the loop carries 1 value(s), but has 0 type(s) for them
func.func @f(%n: index) {
  scf.for %i = %n to %n step %n iter_args(%a = %n) {
  }
  return
}
// -----
// error: has results, so it needs an else region
func.func @f(%c: i1) {
  %r = scf.if %c -> i1 {
    scf.yield %c : i1
  }
  return
}
// -----
// error: has the case 1 twice
func.func @f(%n: index) {
  scf.index_switch %n
  case 1 { scf.yield }
  case 1 { scf.yield }
  default { }
  return
}
// -----
// error: needs a positive step, but has 0
func.func @f() {
  scf.forall (%i) = (0) to (4) step (0) {
  }
  return
}
// -----
// error: needs 'scf.condition' at the end of its first region
func.func @f() {
  scf.while : () -> () { scf.yield } do { scf.yield }
  return
}
// -----
// error: 'scf.yield' cannot end a block of 'func.func'
func.func @f() {
  scf.yield
}
