// passes: optimize-loops
// A register tile of a matmul, with rows of A at a dynamic stride and a packed B.
// run @tile: 64xf32, 256xf32, 64xf32, 11, 9
// run @tile: 64xf32, 256xf32, 64xf32, 11, 1
// run @tile: 64xf32, 256xf32, 64xf32, 11, -4611686018427387899
func.func @tile(%a: i64, %b: i64, %c: i64, %lda: i64, %n: i64) {
  %c0 = machine.constant 0 : i64
  %c1 = machine.constant 1 : i64
  %c4 = machine.constant 4 : i64
  %c32 = machine.constant 32 : i64
  %zero = machine.constant dense<0.0> : vector<8xf32>
  %r:2 = scf.for %k = %c0 to %n step %c1 iter_args(%s0 = %zero, %s1 = %zero) -> (vector<8xf32>, vector<8xf32>) : i64 {
    %kb = machine.muli %k, %c32 : i64
    %vb = machine.load %b[%kb] : vector<8xf32>
    %o0 = machine.muli %k, %c4 : i64
    %a0 = machine.load %a[%o0] : f32
    %v0 = machine.broadcast %a0 : vector<8xf32>
    %t0 = machine.fma %v0, %vb, %s0 : vector<8xf32>
    %i1 = machine.addi %lda, %k : i64
    %o1 = machine.muli %i1, %c4 : i64
    %a1 = machine.load %a[%o1] : f32
    %v1 = machine.broadcast %a1 : vector<8xf32>
    %t1 = machine.fma %v1, %vb, %s1 : vector<8xf32>
    scf.yield %t0, %t1 : vector<8xf32>, vector<8xf32>
  } {kiln.unroll = 2}
  machine.store %r#0, %c : vector<8xf32>
  machine.store %r#1, %c[%c32] : vector<8xf32>
  return
}

// The pointer counts the iterations. The broadcast leaves only the inner loop.
// run @rows: 512xf32, 2.5
func.func @rows(%m: i64, %x: f32) {
  %c0 = machine.constant 0 : i64
  %c1 = machine.constant 1 : i64
  %c2 = machine.constant 2 : i64
  %c5 = machine.constant 5 : i64
  %c8 = machine.constant 8 : i64
  %c72 = machine.constant 72 : i64
  scf.for %i = %c0 to %c5 step %c1 : i64 {
    scf.for %j = %c0 to %c72 step %c8 : i64 {
      %row = machine.muli %i, %c72 : i64
      %at = machine.addi %row, %j : i64
      %o = machine.shli %at, %c2 : i64
      %v = machine.broadcast %x : vector<8xf32>
      machine.store %v, %m[%o] : vector<8xf32>
    } {kiln.unroll = 2}
  }
  return
}

// A load leaves a loop only if that writes nothing and is certain to run.
// run @loads: 8xi32, 0, 0
// run @loads: 8xi32, 4, 3
func.func @loads(%m: i64, %o: i64, %n: i64) -> i32 {
  %c0 = machine.constant 0 : i64
  %c1 = machine.constant 1 : i64
  %c9 = machine.constant 9 : i64
  %first = machine.load %m : i32
  %a = scf.for %i = %c0 to %c9 step %c1 iter_args(%s = %first) -> i32 : i64 {
    %v = machine.load %m[%o] : i32
    %t = machine.addi %s, %v : i32
    scf.yield %t : i32
  }
  %b = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> i32 : i64 {
    %q = machine.divui %c9, %n : i64
    %v = machine.load %m[%q] : i32
    %t = machine.addi %s, %v : i32
    scf.yield %t : i32
  }
  scf.for %i = %c0 to %c9 step %c1 : i64 {
    %v = machine.load %m[%o] : i32
    %t = machine.addi %v, %b : i32
    machine.store %t, %m : i32
  }
  return %b : i32
}

// The sum stays in a register, though the other load reads it too when %k is 2.
// run @accumulate: 8xf32, 6
// run @accumulate: 0xf32, 0
func.func @accumulate(%m: i64, %n: i64) {
  %c0 = machine.constant 0 : i64
  %c4 = machine.constant 4 : i64
  %end = machine.muli %n, %c4 : i64
  scf.for %k = %c0 to %end step %c4 : i64 {
    %x = machine.load %m[%k] : f32
    %old = machine.load %m + 8 : f32
    %new = machine.addf %old, %x : f32
    machine.store %new, %m + 8 : f32
  }
  return
}
// -----
// NEON has no index beside a displacement, so each row gets a pointer.
// config: neon
// run @columns: 256xf32, 12, 7
// run @columns: 256xf32, 0, 7
func.func @columns(%m: i64, %stride: i64, %n: i64) {
  %c0 = machine.constant 0 : i64
  %c1 = machine.constant 1 : i64
  %c4 = machine.constant 4 : i64
  scf.for %i = %c1 to %n step %c1 : i64 {
    %down = machine.muli %i, %stride : i64
    %across = machine.muli %i, %c4 : i64
    %v = machine.load %m[%down] : f32
    machine.store %v, %m[%across] : f32
    %next = machine.addi %across, %stride : i64
    machine.store %v, %m[%next] : f32
  }
  return
}
// -----
// The index that two rows share passes 2^63 here, so it cannot count the iterations.
// run @far_start: 64xf32, 64xf32, 576460752303423486, 576460752303423490
func.func @far_start(%a: i64, %b: i64, %lower: i64, %upper: i64) {
  %c1 = machine.constant 1 : i64
  %c16 = machine.constant 16 : i64
  scf.for %i = %lower to %upper step %c1 : i64 {
    %count = machine.subi %i, %lower : i64
    %offset = machine.muli %count, %c16 : i64
    %v = machine.load %a[%offset] : f32
    machine.store %v, %b[%offset] : f32
  }
  return
}
// -----
// In the second copy %x stands for %y, and %y for the sum. Blocks that use them must not go on from one to the other.
// run @copied_blocks: 1, 10, 5
func.func @copied_blocks(%first: i64, %second: i64, %n: i64) -> i64 {
  %c1 = machine.constant 1 : i64
  %r:2 = scf.for %i = %c1 to %n step %c1 iter_args(%x = %first, %y = %second) -> (i64, i64) : i64 {
    %sum = scf.execute_region -> i64 {
      cf.br ^next
    ^next:
      %s = machine.addi %x, %y : i64
      scf.yield %s : i64
    }
    scf.yield %y, %sum : i64, i64
  } {kiln.unroll = 2}
  return %r#1 : i64
}
// -----
// error: run 'convert-to-machine' before 'optimize-loops'
func.func @f() {
  affine.for %i = 0 to 4 {
  }
  return
}
// -----
// Four steps ask for two lines.
// run @prefetches: 64xf32
func.func @prefetches(%a: i64) {
  %c0 = machine.constant 0 : i64
  %c32 = machine.constant 32 : i64
  %end = machine.constant 65536 : i64
  scf.for %k = %c0 to %end step %c32 : i64 {
    machine.prefetch %a[%k], l2
  } {kiln.unroll = 4}
  return
}
