package elementary_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
)

var everyF32 = flag.Bool("every", false, "try every f32 in TestEveryF32, not one in 4093")

// worstErrorSource finds the greatest error in ulp of an f32 function, against the f64 one, over
// the encodings i*STEP. An infinity counts as 2^128, and a NaN on one side alone makes the result NaN.
const worstErrorSource = `
func.func @f(%worst: memref<f64>) {
  %step = arith.constant STEP : i32
  %exponent = arith.constant 0x7FF0000000000000 : i64
  %least = arith.constant 0x3810000000000000 : f64
  %top = arith.constant 0x47F0000000000000 : f64
  %bottom = arith.negf %top : f64
  %ulps = arith.constant 8388608.0 : f64
  %zero = arith.constant 0.0 : f64
  %size = tensor.empty() : tensor<COUNTxi8>
  %start = tensor.splat %zero : tensor<f64>
  %all = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%size : tensor<COUNTxi8>) outs(%start : tensor<f64>) {
  ^bb0(%unused: i8, %so_far: f64):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %bits = arith.muli %n, %step : i32
    %x = arith.bitcast %bits : i32 to f32
    %wide = arith.extf %x : f32 to f64
    %single = FUNCTION %x : f32
    %double = FUNCTION %wide : f64
    %result = arith.extf %single : f32 to f64
    %got_low = arith.minimumf %result, %top : f64
    %got = arith.maximumf %got_low, %bottom : f64
    %want_low = arith.minimumf %double, %top : f64
    %want = arith.maximumf %want_low, %bottom : f64

    %want_bits = arith.bitcast %want : f64 to i64
    %power_bits = arith.andi %want_bits, %exponent : i64
    %power = arith.bitcast %power_bits : i64 to f64
    %unit = arith.maximumf %power, %least : f64
    %difference = arith.subf %got, %want : f64
    %distance = math.absf %difference : f64
    %relative = arith.divf %distance, %unit : f64
    %error = arith.mulf %relative, %ulps : f64

    %got_nan = arith.cmpf uno, %got, %got : f64
    %want_nan = arith.cmpf uno, %want, %want : f64
    %both_nan = arith.andi %got_nan, %want_nan : i1
    %counted = arith.select %both_nan, %zero, %error : f64
    %next = arith.maximumf %so_far, %counted : f64
    linalg.yield %next : f64
  } -> tensor<f64>
  %found = tensor.extract %all[] : tensor<f64>
  memref.store %found, %worst[] : memref<f64>
  return
}`

// The f64 functions, which other tests hold against exact arithmetic, are a reference that is fast enough for all 2^32 inputs.
func TestEveryF32(t *testing.T) {
	step := int64(4093)
	if *everyF32 {
		step = 1
	}
	for _, f := range functions {
		t.Run(f.def.Name, func(t *testing.T) {
			source := strings.NewReplacer("STEP", fmt.Sprint(step), "COUNT", fmt.Sprint(1<<32/step), "FUNCTION", f.def.Name).Replace(worstErrorSource)
			module, err := kiln.Compile(source, onHost(t))
			require.NoError(t, err)
			defer module.Close()
			sweep, err := module.Func("f")
			require.NoError(t, err)
			worst := kiln.Zeros[float64]()
			require.NoError(t, sweep.CallInto(worst))
			t.Logf("%.3f ulp", worst.At())
			require.True(t, worst.At() >= 0.49 && worst.At() <= 4, "the greatest error is %g ulp", worst.At())
		})
	}
}
