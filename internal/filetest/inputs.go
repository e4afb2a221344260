package filetest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// dynamicSizes are the sizes of successive calls: within one vector, several with a tail, and one.
var dynamicSizes = [...]int64{5, 19, 1}

// generator makes the arguments of one call. Two with the same trial make the same.
type generator struct {
	t      testing.TB
	in     *interp.Interpreter
	random *rand.Rand
	size   int64
	memory []*interp.Array // what the function may write
}

func newGenerator(t testing.TB, in *interp.Interpreter, trial int) *generator {
	return &generator{t: t, in: in, random: rand.New(rand.NewPCG(1, uint64(trial))), size: dynamicSizes[trial%len(dynamicSizes)]}
}

var pointees = map[string]*ir.Type{"i8": ir.I8, "i16": ir.I16, "i32": ir.I32, "i64": ir.I64, "f32": ir.F32, "f64": ir.F64}

// argument returns a value of type t as spec describes it.
func (g *generator) argument(t *ir.Type, spec string) interp.Value {
	count, elem, _ := strings.Cut(spec, "x")
	switch {
	case t.IsShaped():
		return interp.Value{Array: g.array(t, g.shape(t, spec))}
	case spec == "_":
		return g.scalar(t)
	case pointees[elem] != nil:
		array := g.array(ir.MemRefType(pointees[elem], ir.Dynamic), []int64{g.integer(count)})
		return interp.Value{Bits: g.in.Address(array.Buffer)}
	case t.IsFloat():
		x, err := strconv.ParseFloat(spec, 64)
		require.NoError(g.t, err)
		return interp.Float(t, x)
	}
	return interp.Int(ir.WrapInt(t, g.integer(spec)))
}

func (g *generator) integer(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	require.NoError(g.t, err)
	return n
}

func (g *generator) shape(t *ir.Type, spec string) (shape []int64) {
	if spec != "_" {
		for size := range strings.SplitSeq(spec, "x") {
			shape = append(shape, g.integer(size))
		}
		return shape
	}
	shape = slices.Clone(t.Shape())
	for i := range shape {
		if shape[i] == ir.Dynamic {
			shape[i] = g.size
		}
	}
	return shape
}

// scalar returns a small number. Floats are quarters, so that short sums and products are
// exact in any order, and indices lie within the dynamic sizes.
func (g *generator) scalar(t *ir.Type) interp.Value {
	switch {
	case t.IsFloat():
		return interp.Float(t, float64(g.random.IntN(33)-16)/4)
	case t == ir.Index:
		return interp.Int(g.random.Int64N(min(g.size, 4)))
	case t.IsInteger():
		return interp.Int(ir.WrapInt(t, g.random.Int64N(25)-8))
	}
	g.t.Fatalf("cannot generate a value of type %s", t)
	return interp.Value{}
}

func (g *generator) array(t *ir.Type, shape []int64) *interp.Array {
	array := interp.NewArray(t.Elem(), shape...)
	storage := array
	if t.IsMemRef() && t.Layout() != nil {
		storage = layOut(array, t)
	}
	for i := range storage.Len() {
		storage.Set(i, g.argument(t.Elem(), "_"))
	}
	if t.IsMemRef() {
		g.memory = append(g.memory, storage)
	}
	return array
}

// layOut gives an array the layout of t, with gaps where that is dynamic, and returns all its storage.
func layOut(array *interp.Array, t *ir.Type) *interp.Array {
	strides, offset, _ := t.Strides()
	if array.Strides, array.Offset = slices.Clone(strides), offset; offset == ir.Dynamic {
		array.Offset = 3
	}
	extent := int64(1)
	for d := len(strides) - 1; d >= 0; d-- {
		if strides[d] == ir.Dynamic {
			array.Strides[d] = extent + 1
		}
		extent += max(array.Shape[d]-1, 0) * max(array.Strides[d], 0)
	}
	storage := interp.NewArray(t.Elem(), array.Offset+extent)
	array.Buffer = storage.Buffer
	return storage
}
