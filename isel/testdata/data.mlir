// Globals and stack slots, reached directly, through an index and through a register.

machine.global @table 48 align 16 = dense<[1, 2, 3, 4, 5, 6, 7, 8]> : tensor<8xi32>
machine.global @sevens 16 align 4 = dense<7> : tensor<4xi32>
machine.global @counter 16 align 8 writable

func.func @constants(%p: i64) {
  %table = machine.address @table
  %sevens = machine.address @sevens
  %word = machine.load %p : i64
  %mask = machine.constant 28 : i64
  %index = machine.andi %word, %mask : i64
  %a = machine.load %table[%index] : vector<4xi32>
  %b = machine.load %sevens : vector<4xi32>
  %c = machine.load %table + 4 lanes 3 : vector<4xi32>
  %d = machine.load %table + 16 as u8 lanes 3 : vector<4xi32>
  %ab = machine.addi %a, %b : vector<4xi32>
  %cd = machine.muli %c, %d : vector<4xi32>
  machine.store %ab, %p + 192 : vector<4xi32>
  machine.store %cd, %p + 208 : vector<4xi32>
  return
}

func.func @variable(%p: i64) {
  %counter = machine.address @counter
  %old = machine.load %counter + 8 : i64
  %step = machine.load %p : i64
  %new = machine.addi %old, %step : i64
  machine.store %new, %counter + 8 : i64
  machine.store %new, %p + 192 : i64
  return
}

func.func private @fill(%to: i64, %value: i32) {
  %v = machine.broadcast %value : vector<4xi32>
  machine.store %v, %to + 16 : vector<4xi32>
  return
}

func.func @slots(%p: i64) {
  %small = machine.stack_slot 4 align 4
  %aligned = machine.stack_slot 9000 align 128
  %value = machine.load %p : i32
  machine.store %value, %small : i32
  func.call @fill(%aligned, %value) : (i64, i32) -> ()
  %word = machine.load %p + 8 : i64
  %twelve = machine.constant 12 : i64
  %index = machine.andi %word, %twelve : i64
  %a = machine.load %aligned[%index] + 16 : i32
  machine.store %a, %aligned + 8996 : i32
  %b = machine.load %small : i32
  %c = machine.load %aligned + 8996 : i32
  %sum = machine.addi %b, %c : i32
  machine.store %sum, %p + 192 : i32
  %low = machine.constant 127 : i64
  %misalignment = machine.andi %aligned, %low : i64
  machine.store %misalignment, %p + 200 : i64
  return
}
