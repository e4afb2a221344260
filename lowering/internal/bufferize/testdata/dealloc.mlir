// passes: one-shot-bufferize buffer-deallocation

// The program's own buffer is left alone.
func.func @straight(%a: tensor<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %own = memref.alloc() : memref<4xi32>
  %b = arith.addi %a, %a : tensor<4xi32>
  %c = arith.muli %b, %b : tensor<4xi32>
  %x = tensor.extract %c[%c0] : tensor<4xi32>
  memref.store %x, %own[%c0] : memref<4xi32>
  return %x : i32
}

// -----
func.func @doubling(%a: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %a) -> tensor<?xi32> {
    %twice = tensor.concat dim(0) %t, %t : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    scf.yield %twice : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}

// -----
func.func @branches(%x: i32, %y: i32, %c: i1) -> tensor<4xi32> {
  %a = tensor.splat %x : tensor<4xi32>
  %b = tensor.splat %y : tensor<4xi32>
  cf.cond_br %c, ^end(%a : tensor<4xi32>), ^end(%b : tensor<4xi32>)
^end(%r: tensor<4xi32>):
  return %r : tensor<4xi32>
}

// -----
// run @power: 4, 3
func.func @power(%t: tensor<4xi32>, %n: index) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  cf.cond_br %done, ^base, ^step
^base:
  return %t : tensor<4xi32>
^step:
  %m = arith.subi %n, %c1 : index
  %self = func.constant @power : (tensor<4xi32>, index) -> tensor<4xi32>
  %inner = func.call_indirect %self(%t, %m) : (tensor<4xi32>, index) -> tensor<4xi32>
  %r = arith.muli %inner, %t : tensor<4xi32>
  return %r : tensor<4xi32>
}

// -----
// passes: buffer-deallocation
// error: run 'one-shot-bufferize' before 'buffer-deallocation'
func.func @early(%t: tensor<4xi32>) -> tensor<4xi32> {
  return %t : tensor<4xi32>
}

// -----
// error: it needs a copy of tensor<*xi32>, whose rank is not known
func.func @unranked(%t: tensor<*xi32>) -> tensor<*xi32> {
  return %t : tensor<*xi32>
}
