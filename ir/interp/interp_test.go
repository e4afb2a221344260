package interp_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

const prelude = `
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i32
  %nine = arith.constant 9 : i32
  %true = arith.constant true
  %t = tensor.from_elements %one, %one : tensor<2xi32>
`

const helpers = `
func.func private @printMemrefI32(tensor<*xi32>)
func.func private @missing()
func.func @overwrite(%t: tensor<2xi32>) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i32
  %u = tensor.insert %nine into %t[%c0] : tensor<2xi32>
  return %u : tensor<2xi32>
}
`

// run runs the body of a function, and returns what it prints.
func run(ctx context.Context, t *testing.T, body string) (string, error) {
	module := filetest.Parse(t, helpers+"func.func @main() {"+prelude+body+"\nreturn\n}")
	var output strings.Builder
	_, err := (&interp.Interpreter{Output: &output}).Call(ctx, module.Lookup("main"))
	return output.String(), err
}

func TestFaultsNameTheOpAndTheCause(t *testing.T) {
	for want, body := range map[string]string{
		"'arith.divui' fails: integer division by zero":  `%q = arith.divui %c1, %c0 : index`,
		"integer division overflows":                     `%min = arith.constant -128 : i8 %m = arith.constant -1 : i8 %q = arith.remsi %min, %m : i8`,
		"'tensor.extract' is out of bounds: index 3":     `%x = tensor.extract %t[%c3] : tensor<2xi32>`,
		"'cf.assert' failed: no":                         `%false = arith.constant false cf.assert %false, "no"`,
		"'func.call' exceeds the recursion limit":        `call @main() : () -> ()`,
		"'func.call' calls @missing":                     `call @missing() : () -> ()`,
		"'memref.alloc' is out of memory":                `%n = arith.constant 0x4000000000000000 : index %m = memref.alloc(%n) : memref<?xf32>`,
		"the type vector<[4]xi32> is not supported":      `%w = vector.broadcast %one : i32 to vector<[4]xi32>`,
		"'memref.load' uses memory after it was freed":   `%m = memref.alloc() : memref<i32> memref.dealloc %m : memref<i32> %x = memref.load %m[] : memref<i32>`,
		"already freed":                                  `%m = memref.alloc() : memref<i32> memref.dealloc %m : memref<i32> memref.dealloc %m : memref<i32>`,
		"'arith.addi' has operands of mismatched shapes": `%a = tensor.empty(%c1) : tensor<?xi8> %b = tensor.empty(%c3) : tensor<?xi8> %s = arith.addi %a, %b : tensor<?xi8>`,
	} {
		_, err := run(t.Context(), t, body)
		require.ErrorContains(t, err, want)
		var located *ir.Error
		require.ErrorAs(t, err, &located)
		require.EqualValues(t, strings.Count(helpers+prelude, "\n")+1, located.Loc.Line, want)
	}
}

func TestEndlessLoopCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := run(ctx, t, "cf.br ^again ^again: cf.cond_br %true, ^again, ^done ^done:")
	require.ErrorIs(t, err, context.Canceled)
}

func TestBranchPassesItsArgumentsAtOnce(t *testing.T) {
	output, err := run(t.Context(), t, `
	  cf.br ^swap(%one, %nine, %true : i32, i32, i1)
	^swap(%a: i32, %b: i32, %again: i1):
	  %false = arith.constant false
	  cf.cond_br %again, ^swap(%b, %a, %false : i32, i32, i1), ^done
	^done:
	  vector.print %a : i32
	  vector.print %b : i32`)
	require.NoError(t, err)
	require.Equal(t, "9\n1\n", output)
}

// Each program overwrites a tensor through %alias, and must leave %kept as it was.
func TestReusingBuffersKeepsTensorsValues(t *testing.T) {
	const overwrite = "%u = tensor.insert %nine into %alias[%c0] : tensor<2xi32>\n"
	const keep = "%kept = tensor.cast %t : tensor<2xi32> to tensor<*xi32>\n"
	for name, body := range map[string]string{
		"later use": "%u = tensor.insert %nine into %t[%c0] : tensor<2xi32>\n" + keep,
		"cast":      keep + "%u = tensor.insert %nine into %t[%c0] : tensor<2xi32>",
		"call":      "%u = call @overwrite(%t) : (tensor<2xi32>) -> tensor<2xi32>\n" + keep,
		"select":    "%alias = arith.select %true, %t, %t : tensor<2xi32>\n" + overwrite + keep,
		"yield":     "%alias = scf.execute_region -> tensor<2xi32> { scf.yield %t : tensor<2xi32> }\n" + overwrite + keep,
		"branch":    "cf.br ^next(%t : tensor<2xi32>) ^next(%alias: tensor<2xi32>):\n" + overwrite + keep,
		"loop": "%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%alias = %t) -> tensor<2xi32> {\n" + overwrite +
			"scf.yield %u : tensor<2xi32> }\n" + keep,
	} {
		output, err := run(t.Context(), t, body+"\ncall @printMemrefI32(%kept) : (tensor<*xi32>) -> ()")
		require.NoError(t, err, name)
		require.Contains(t, output, "[1,  1]", name)
	}
}

func TestCallLeavesTensorArgumentsAlone(t *testing.T) {
	data := make([]byte, 8)
	arg := interp.Value{Array: interp.ArrayOf(data, ir.I32, 2)}
	results, err := new(interp.Interpreter).Call(t.Context(), filetest.Parse(t, helpers).Lookup("overwrite"), arg)
	require.NoError(t, err)
	require.EqualValues(t, 9, results[0].Array.Load(0).Int())
	require.Equal(t, make([]byte, 8), data)
}

const fillLoop = `
func.func @fill(%n: index) -> tensor<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty(%n) : tensor<?xindex>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %empty) -> tensor<?xindex> {
    %old = tensor.extract %t[%c0] : tensor<?xindex>
    %new = arith.addi %old, %i : index
    %u = tensor.insert %new into %t[%i] : tensor<?xindex>
    scf.yield %u : tensor<?xindex>
  }
  return %r : tensor<?xindex>
}`

func TestLoopOverATensorAllocatesNothingPerStep(t *testing.T) {
	var in interp.Interpreter
	fill := filetest.Parse(t, fillLoop).Lookup("fill")
	allocations := testing.AllocsPerRun(2, func() {
		results, err := in.Call(t.Context(), fill, interp.Int(1000))
		require.NoError(t, err)
		require.EqualValues(t, 999, results[0].Array.Load(999).Int())
	})
	require.Less(t, allocations, 50.0)
}

func BenchmarkLoopStep(b *testing.B) {
	_, err := new(interp.Interpreter).Call(b.Context(), filetest.Parse(b, fillLoop).Lookup("fill"), interp.Int(int64(b.N)))
	require.NoError(b, err)
}

func TestSlicesAreBoundedInBothDirections(t *testing.T) {
	a := interp.NewArray(ir.I8, 5)
	a.Store(interp.Int(-7), 2)
	slice := func(offset, size, stride int64) *interp.Array {
		return a.Slice([]int64{offset}, []int64{size}, []int64{stride})
	}
	require.EqualValues(t, -7, slice(4, 3, -2).Clone().Load(1).Int())
	for _, bad := range [][3]int64{{4, 4, -2}, {1, 3, 2}, {5, 1, 1}, {0, -1, 1}, {0, 5, 1 << 62}} {
		require.Panics(t, func() { slice(bad[0], bad[1], bad[2]) }, bad)
	}
}
