package kiln

import (
	"context"
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/english"
	"github.com/kiln/kiln/ir"
)

// A Func is a function of a [Module]. Many goroutines may call it at once.
type Func struct {
	name     string
	params   []Type
	results  []Type
	unusable error // why Go cannot call the function, if it cannot

	// One of these runs it. They are not behind an interface, which would force
	// every call's list of values onto the heap.
	native      *nativeFunc
	interpreted *interpretedFunc
	brief       *briefCall // a shortcut to native, if it has one
}

func newFunc(op *ir.Op) *Func {
	f := &Func{name: op.SymbolName()}
	convert := func(types []*ir.Type) []Type {
		converted := make([]Type, len(types))
		for i, t := range types {
			var ok bool
			if converted[i], ok = typeOf(t); !ok {
				f.unusable = op.Loc.Errorf("@%s cannot be called from outside the program, since no Go value stands for %v", f.name, t)
			}
		}
		return converted
	}
	signature := op.Attr(functionType).(ir.TypeAttr).Type
	f.params, f.results = convert(signature.Inputs()), convert(signature.Results())
	return f
}

// Name returns the function's name, without the "@".
func (f *Func) Name() string { return f.name }

// Params returns the types of the function's arguments.
func (f *Func) Params() []Type { return slices.Clone(f.params) }

// Results returns the types of the function's results.
func (f *Func) Results() []Type { return slices.Clone(f.results) }

// Call runs the function and returns its results in new tensors; see [As].
// It changes no argument but a memref. If a linalg op writes a memref that overlaps
// one it reads, other than element for element, the numbers are unspecified.
func (f *Func) Call(args ...Value) ([]Value, error) {
	return f.CallContext(context.Background(), args...)
}

// CallContext is [Func.Call], but stops early with the context's cause once ctx is done.
func (f *Func) CallContext(ctx context.Context, args ...Value) (_ []Value, err error) {
	defer catchFault(&err)
	if len(args) != len(f.params) {
		return nil, fmt.Errorf("@%s takes %s, but got %d", f.name, english.Count(len(f.params), "argument"), len(args))
	}
	if err := f.checkArgs(args); err != nil {
		return nil, err
	}
	results := make([]Value, len(f.results))
	if err := f.run(ctx, results, args); err != nil {
		return nil, err
	}
	return results, nil
}

// CallInto runs the function on tensors that the caller owns: first one for
// each result, and then the arguments. It allocates nothing on the Go heap.
//
// A result must have exactly the shape that the function gives it, and must not
// overlap an argument or another result. Its old contents do not matter, and
// after an error its contents are unspecified.
func (f *Func) CallInto(resultsThenArgs ...Value) error {
	if f != nil && f.brief != nil {
		if taken, err := f.brief.call(resultsThenArgs); taken {
			return err
		}
	}
	return f.CallIntoContext(context.Background(), resultsThenArgs...)
}

// CallIntoContext is [Func.CallInto], but stops early with the context's cause
// once ctx is done. Watching a context that can be cancelled allocates a little.
func (f *Func) CallIntoContext(ctx context.Context, resultsThenArgs ...Value) (err error) {
	defer catchFault(&err)
	if len(resultsThenArgs) != len(f.results)+len(f.params) {
		return fmt.Errorf("@%s takes %s and then %s, but got %s", f.name,
			english.Count(len(f.results), "result"), english.Count(len(f.params), "argument"), english.Count(len(resultsThenArgs), "value"))
	}
	results, args := resultsThenArgs[:len(f.results)], resultsThenArgs[len(f.results):]
	if err := f.checkArgs(args); err != nil {
		return err
	}
	if err := f.checkResults(results, args); err != nil {
		return err
	}
	return f.run(ctx, results, args)
}

// run calls the function on checked values. It allocates the results that are nil.
func (f *Func) run(ctx context.Context, results, args []Value) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if f.native != nil {
		return f.native.call(ctx, results, args)
	}
	return f.interpreted.call(ctx, results, args)
}

func (f *Func) checkArgs(args []Value) error {
	for i, v := range args {
		if a := arrayOf(v); !f.params[i].holds(a) {
			return f.argumentError(i, f.params[i].mismatch(a))
		}
	}
	return nil
}

func (f *Func) checkResults(results, args []Value) error {
	for i, v := range results {
		a := arrayOf(v)
		if !f.results[i].holds(a) {
			return f.resultError(i, f.results[i].mismatch(a))
		}
		// A strided result is computed apart and copied at the end, so it may lie
		// between the elements of another value.
		if !a.dense {
			if a.count() > a.high-a.low {
				return fmt.Errorf("result %d of @%s has elements that share their memory", i, f.name)
			}
			continue
		}
		if j := firstOverlap(a, args); j >= 0 {
			return fmt.Errorf("result %d of @%s overlaps argument %d: give it memory of its own", i, f.name, j)
		}
		if j := firstOverlap(a, results[:i]); j >= 0 {
			return fmt.Errorf("result %d of @%s overlaps result %d: give it memory of its own", i, f.name, j)
		}
	}
	return nil
}

func firstOverlap(a *array, values []Value) int {
	for i, v := range values {
		if a.overlaps(v.untyped()) {
			return i
		}
	}
	return -1
}

func (f *Func) argumentError(i int, err error) error {
	return fmt.Errorf("argument %d of @%s: %w", i, f.name, err)
}

func (f *Func) resultError(i int, err error) error {
	return fmt.Errorf("result %d of @%s: %w", i, f.name, err)
}

// provide returns the array for result i, whose shape is now known: the
// caller's if it gave one, or else a new one.
func (f *Func) provide(results []Value, i int, shape []int) (*array, error) {
	if results[i] == nil {
		dtype := f.results[i].dtype
		results[i] = dtypes[dtype].view(newArray(dtype, shape))
	}
	a := results[i].untyped()
	if a.err != nil {
		return nil, f.resultError(i, a.err)
	}
	if !slices.Equal(a.shape, shape) {
		return nil, f.resultError(i, fmt.Errorf("these arguments give %s, but got %s", describe(shape, a.dtype), describe(a.shape, a.dtype)))
	}
	return a, nil
}

// deliver copies result i from memory that lasts only as long as the call.
func (f *Func) deliver(results []Value, i int, from *array) error {
	if from.err != nil {
		return f.resultError(i, from.err)
	}
	to, err := f.provide(results, i, from.shape)
	if err == nil {
		copyArray(to, from)
	}
	return err
}
