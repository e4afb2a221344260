//go:build unix

package e2e

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/randprog"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/transform"
)

// An outcome is what a call leaves: its results, and the memory of its arguments.
type outcome struct {
	results []kiln.Value
	params  []kiln.Type
	args    []kiln.Value
	memory  [][]byte
	failure *kiln.Error // of a program that may fail
}

// checkProgram runs a program in the interpreter and twice as native code: with
// its arguments, results and workspace just after guard pages, and just before.
// An error starts with the kind of failure and a colon.
func checkProgram(p *randprog.Program, memory *fences, options ...kiln.Option) error {
	want, err := interpretProgram(p)
	if err != nil {
		return fmt.Errorf("interpreter: %w", err)
	}
	module, err := kiln.Compile(p.Source+p.Script(), append(options, transform.WithScript(), kiln.WithTarget(kiln.Target(*randomTarget)), func(s *compile.Settings) {
		s.Configure, s.Audit, s.Workspace = p.Configure, p.Audit, memory.workspace
	})...)
	if err != nil {
		return fmt.Errorf("compiler: %w", err)
	}
	defer module.Close()
	f, err := module.Func(randprog.Entry)
	if err != nil {
		return fmt.Errorf("compiler: %w", err)
	}
	for _, atEnd := range []bool{false, true} {
		memory.reset(atEnd)
		got := placeArguments(p, f, memory.buffer)
		for _, like := range want.results {
			got.results = append(got.results, views[like.DType()](memory.buffer(len(like.Bytes())), 0, like.Shape(), nil))
		}
		if want.failure != nil {
			_, err := f.Call(got.args...)
			if !errors.As(err, &got.failure) || got.failure.Loc.String() != want.failure.Loc.String() {
				return fmt.Errorf("wrong failure: got %v, want %v", err, want.failure)
			}
			continue // later iterations may have run, so what it has written is not specified
		}
		if err := f.CallInto(slices.Concat(got.results, got.args)...); err != nil {
			return fmt.Errorf("call: %w", err)
		}
		if err := compareOutcomes(p, got, want); err != nil {
			return fmt.Errorf("wrong number: %w", err)
		}
	}
	return nil
}

func interpretProgram(p *randprog.Program) (outcome, error) {
	module, err := kiln.Compile(p.Source, kiln.WithInterpreter(), kiln.WithStrictFP()) // every sum in its written order
	if err != nil {
		return outcome{}, err
	}
	f, err := module.Func(randprog.Entry)
	if err != nil {
		return outcome{}, err
	}
	o := placeArguments(p, f, func(size int) []byte { return make([]byte, size+16)[:size] })
	o.results, err = f.Call(o.args...)
	if p.MayFail && errors.As(err, &o.failure) {
		return o, nil
	}
	return o, err
}

func placeArguments(p *randprog.Program, f *kiln.Func, allocate func(size int) []byte) (o outcome) {
	o.params = f.Params()
	for i, t := range o.params {
		arg := p.Args[i]
		data := allocate(len(arg.Data))
		copy(data, arg.Data)
		o.memory = append(o.memory, data)
		o.args = append(o.args, views[t.DType()](o.memory[arg.Owner], arg.Offset, arg.Shape, arg.Strides))
	}
	return o
}

// view is [kiln.ViewStrided] on bytes, whatever they hold. Without strides it is dense.
func view[T kiln.Element](data []byte, offset int, shape, strides []int) kiln.Value {
	start := (*T)(unsafe.Pointer(unsafe.SliceData(data)))
	elements := unsafe.Slice(start, len(data)/int(unsafe.Sizeof(*start)))
	if strides == nil {
		count := 1
		for _, n := range shape {
			count *= n
		}
		return kiln.View(elements[offset:][:count], shape...)
	}
	return kiln.ViewStrided(elements, offset, shape, strides)
}

var views = map[kiln.DType]func(data []byte, offset int, shape, strides []int) kiln.Value{
	kiln.Bool: view[bool],
	kiln.I8:   view[int8], kiln.I16: view[int16], kiln.I32: view[int32], kiln.I64: view[int64],
	kiln.U8: view[uint8], kiln.U16: view[uint16], kiln.U32: view[uint32], kiln.U64: view[uint64],
	kiln.F16: view[kiln.Float16], kiln.BF16: view[kiln.BFloat16], kiln.F32: view[float32], kiln.F64: view[float64],
}

func compareOutcomes(p *randprog.Program, got, want outcome) error {
	for i, result := range want.results {
		if err := compareElements(p, result.DType(), got.results[i].Bytes(), result.Bytes()); err != nil {
			return fmt.Errorf("result %d, a %v: %w", i, result, err)
		}
	}
	for i, arg := range want.args {
		if err := compareElements(p, arg.DType(), got.memory[i], want.memory[i]); err != nil {
			return fmt.Errorf("argument %d, a %v: %w", i, arg, err)
		}
	}
	return nil
}

var floatTypes = map[kiln.DType]*ir.Type{kiln.F16: ir.F16, kiln.BF16: ir.BF16, kiln.F32: ir.F32, kiln.F64: ir.F64}

// compareElements wants equal bits, apart from which NaN, and from what the program leaves open.
func compareElements(p *randprog.Program, dtype kiln.DType, got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	} else if len(got) != len(want) {
		return fmt.Errorf("there are %d bytes, want %d", len(got), len(want))
	}
	bits := func(data []byte, i int) uint64 {
		var word [8]byte
		copy(word[:dtype.Size()], data[i*dtype.Size():])
		return binary.LittleEndian.Uint64(word[:])
	}
	float := floatTypes[dtype]
	for i := range len(want) / dtype.Size() {
		g, w := bits(got, i), bits(want, i)
		if g == w {
			continue
		} else if float == nil {
			return fmt.Errorf("element %d is %#x, want %#x", i, g, w)
		}
		x, y := ir.FloatFromBits(float, g), ir.FloatFromBits(float, w)
		near := p.Approximate && float.Bits() >= 32 && !math.Signbit(x) && !math.Signbit(y) && y <= 1 && math.Abs(x-y) <= 1e-4*y+1e-30
		if !near && !(p.EitherZero && x == y) && !(math.IsNaN(x) && math.IsNaN(y)) {
			return fmt.Errorf("element %d is %v, want %v", i, x, y)
		}
	}
	return nil
}

// A pass from outside sends a program through the earlier stages a second time.
func TestRandomProgramsSurviveAPass(t *testing.T) {
	native(t)
	mark := &ir.Pass{Name: "mark", Run: func(module *ir.Op, _ ir.Options) error {
		module.SetAttr("my.seen", ir.UnitAttr{})
		return nil
	}}
	var memory fences
	seed := *randomSeed
	beforeEachStage(t, mark, func(t *testing.T, with kiln.Option) {
		for range max(*randomPrograms/100, 1) {
			assert.NoError(t, checkProgram(randprog.New(seed), &memory, with), "program %d", seed)
			seed++
		}
	})
}

func BenchmarkCheckProgram(b *testing.B) {
	var memory fences
	defer debug.SetGCPercent(debug.SetGCPercent(checkerGCPercent))
	for seed := uint64(0); b.Loop(); seed++ {
		require.NoError(b, checkProgram(randprog.New(seed), &memory))
	}
}
