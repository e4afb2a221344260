// passes: canonicalize
func.func @constants(%c: i1, %x: i32) -> i32 {
  %r = scf.if %c -> i32 {
    %two = arith.constant 2 : i32
    %four = arith.addi %two, %two : i32
    %a = arith.muli %four, %x : i32
    scf.yield %a : i32
  } else {
    %four = arith.constant 4 : i32
    scf.yield %four : i32
  }
  return %r : i32
}

// Joining the blocks makes a constant of the argument, which decides the next branch.
func.func @blocks(%x: i32, %y: i32) -> i32 {
  %true = arith.constant true
  cf.cond_br %true, ^taken(%true : i1), ^loop(%x : i32)
^loop(%v: i32):
  %w = arith.addi %v, %v : i32
  cf.br ^loop(%w : i32)
^taken(%c: i1):
  cf.cond_br %c, ^exit(%y : i32), ^exit(%x : i32)
^exit(%r: i32):
  return %r : i32
}
