module {
  machine.global @table 16 align 8 = dense<[1, 2]> : tensor<2xi32>
  machine.global @state 64 align 64 writable
  func.func @f(%arg0: i64, %arg1: vector<8xf32>) {
    %c5_i32 = machine.constant 5 : i32 as !machine.mask<8, 32>
    %c-1_i64 = machine.constant -1 : i64
    %0 = machine.address @table
    %1 = machine.stack_slot 32 align 16
    %2 = machine.load %arg0[%c-1_i64] + -64 as u8 lanes 3 : vector<8xi32>
    %3 = machine.masked_load %c5_i32, %0 as f16 : vector<8xf32>
    %4 = machine.fma %3, %3, %arg1 : vector<8xf32>
    %5 = machine.cmpf ult, %3, %4 : vector<8xf32>
    %6 = machine.select %5, %3, %4 : !machine.mask<8, 32>, vector<8xf32>
    %7 = machine.extf high %6 : vector<8xf32> to vector<4xf64>
    %8 = machine.truncf %7, %7 : vector<4xf64> to vector<8xf32>
    %9 = machine.shuffle %8, %6 [0, 9, -1, 3] : vector<8xf32> to vector<4xf32>
    %10 = machine.extract %9[1] : vector<4xf32>
    %11 = machine.broadcast %10 : vector<8xf32>
    %12 = machine.insert %10, %11[7] : vector<8xf32>
    %13 = machine.mask_from_count %arg0 : !machine.mask<8, 32>
    machine.masked_store %12, %13, %1[%c-1_i64] : vector<8xf32>
    machine.store %10, %1 + 4 as bf16 : f32
    machine.prefetch %arg0 + 256, l1 write
    return
  }
}
