package bufferize_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/internal/filetest"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

var programs = flag.Uint64("programs", 40, "the number of random programs for each pipeline")

func TestRandomProgramsKeepTheirMeaning(t *testing.T) {
	for name, passes := range map[string]string{
		"plain":     "one-shot-bufferize buffer-deallocation",
		"whole":     "canonicalize cse one-shot-bufferize results-to-arguments canonicalize buffer-deallocation plan-workspace",
		"inlined":   "inline cse loop-invariant-code-motion one-shot-bufferize results-to-arguments buffer-deallocation plan-workspace",
		"tiled":     "linalg-tile=tile-sizes=2,3 one-shot-bufferize results-to-arguments buffer-deallocation",
		"branches":  "convert-scf-to-cf one-shot-bufferize results-to-arguments buffer-deallocation plan-workspace",
		"flattened": "one-shot-bufferize convert-scf-to-cf results-to-arguments buffer-deallocation plan-workspace",
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range *programs {
				text := randomProgram(seed, name == "branches")
				before, after := filetest.Parse(t, text), filetest.Transform(t, text, passes)
				trackAllocations(after)
				for x := range int64(2) {
					want, err := runMain(t, before, x)
					require.NoError(t, err, "seed %d:\n%s", seed, before)
					if got, err := runMain(t, after, x); err != nil || got != want {
						t.Fatalf("seed %d: %v\nwant %s\ngot %s\n%s\n%s", seed, err, want, got, before, filetest.Transform(t, text, passes))
					}
				}
			}
		})
	}
}

// trackAllocations shows each new buffer to an outside function.
func trackAllocations(module *ir.Op) {
	for _, op := range slices.Concat(module.Collect(memref.Alloc), module.Collect(bufferization.Clone)) {
		name := op.Name() + fmt.Sprint(op.ID())
		tracker := fn.BuildDeclaration(ir.AtStart(module.Body(), op.Loc), name, ir.FuncType(ir.TypesOf(op.Results()), nil))
		fn.BuildCall(ir.After(op), tracker, op.Result(0))
	}
}

func soil(a *interp.Array) *interp.Array {
	for i := range a.Buffer.Data {
		a.Buffer.Data[i] = 0xA5
	}
	return a
}

func counting(shape ...int64) interp.Value {
	a := interp.NewArray(ir.I32, shape...)
	for i := range a.Len() {
		a.Set(i, interp.Int(i*i+shape[0]))
	}
	return interp.Value{Array: a}
}

// runMain describes what @main prints, returns, and leaves in its arguments. It fails if a tracked buffer leaks.
func runMain(t *testing.T, module *ir.Op, x int64) (string, error) {
	var out strings.Builder
	var allocated []*interp.Buffer
	in := &interp.Interpreter{Output: &out, Outside: map[string]interp.Outside{}}
	for _, f := range fn.Funcs(module) {
		if f.Body() != nil {
			continue
		}
		in.Outside[f.SymbolName()] = func(_ *interp.Frame, _ *ir.Type, args []interp.Value) []interp.Value {
			if allocated = append(allocated, args[0].Array.Buffer); strings.HasPrefix(f.SymbolName(), memref.Alloc.Name) {
				soil(args[0].Array)
			}
			return nil
		}
	}
	main := module.Lookup("main")
	args := addBuffers(main, counting(4, 4), counting(4), interp.Int(x))
	results, err := in.Call(t.Context(), main, args...)
	if err != nil {
		return "", err
	}
	for _, buffer := range allocated {
		if !buffer.IsFreed() && !slices.ContainsFunc(results, func(v interp.Value) bool { return v.Array.Buffer == buffer }) {
			return "", fmt.Errorf("a buffer of %d bytes leaks", len(buffer.Data))
		}
	}
	for i, arg := range args {
		if position, ok := fn.ArgAttrs(main, i).Get(kilnattr.Result).(ir.IntAttr); ok {
			results = slices.Insert(results, int(position.Value), arg)
		}
	}
	for _, v := range append(results, args[:2]...) {
		if v.Array.Buffer.IsFreed() {
			return "", fmt.Errorf("a result or argument is freed")
		}
		fmt.Fprintf(&out, "%v %x\n", v.Array.Shape, v.Array.Clone().Buffer.Data)
	}
	return out.String(), nil
}

// addBuffers appends the results and the workspace that @main takes, whose symbols are the sizes of a square.
func addBuffers(main *ir.Op, args ...interp.Value) []interp.Value {
	for _, arg := range main.Body().Args()[len(args):] {
		attrs := fn.ArgAttrs(main, arg.Index())
		sizes, ok := attrs.Get(kilnattr.Shape).(*ir.AffineMap)
		if !ok {
			sizes = attrs.Get(kilnattr.Workspace).(*ir.AffineMap)
		}
		shape := make([]int64, len(sizes.Results))
		for d, e := range sizes.Results {
			shape[d], _ = e.Eval(nil, []int64{4, 4})
		}
		args = append(args, interp.Value{Array: soil(interp.NewArray(arg.Type().Elem(), shape...))})
	}
	return args
}
