package kiln

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// An interpreter runs the functions of one module, one call at a time.
type interpreter struct {
	interp.Interpreter
	turn   chan struct{} // a lock that a cancelled call can stop waiting for
	closed atomic.Bool
}

type interpretedFunc struct {
	*Func
	interpreter *interpreter
	op          *ir.Op
}

func compileInterpreted(load loader, s *settings) (*Module, error) {
	program, err := s.load(load)
	if err != nil {
		return nil, err
	}
	in := &interpreter{Interpreter: interp.Interpreter{Output: s.output}, turn: make(chan struct{}, 1)}
	m := newModule(program)
	m.close = func() { in.closed.Store(true) }
	for name, f := range m.funcs {
		f.interpreted = &interpretedFunc{f, in, program.Lookup(name)}
	}
	return m, nil
}

func (f *interpretedFunc) call(ctx context.Context, results, args []Value) error {
	if f.interpreter.closed.Load() {
		return ErrClosed
	}
	select {
	case f.interpreter.turn <- struct{}{}:
		defer func() { <-f.interpreter.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	inputs, passed := make([]interp.Value, len(args)), make([]*array, len(args))
	for i, v := range args {
		var err error
		if passed[i], err = f.params[i].adapt(v.untyped()); err != nil {
			return f.argumentError(i, err)
		}
		inputs[i] = interpreterValue(f.params[i].mlir, passed[i])
	}
	outputs, err := f.interpreter.Call(ctx, f.op, inputs...)
	if err != nil && err == ctx.Err() {
		err = context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	for i, v := range args {
		if a := v.untyped(); passed[i] != a && f.params[i].IsMemRef() {
			copyArray(a, passed[i])
		}
	}
	for i, output := range outputs {
		if err := f.deliver(results, i, fromInterpreter(&f.results[i], output)); err != nil {
			return err
		}
	}
	return nil
}

// adapt returns a, or a dense copy if t's layout asks for one.
func (t *Type) adapt(a *array) (*array, error) {
	if t.allowsLayoutOf(a) {
		return a, nil
	}
	if err := t.checkDenseCopy(a); err != nil {
		return nil, err
	}
	dense := newArray(a.dtype, a.shape)
	if dense.err == nil {
		copyArray(&dense, a)
	}
	return &dense, dense.err
}

func interpreterValue(t *ir.Type, a *array) interp.Value {
	data := unsafe.Slice((*byte)(a.at(a.low)), (a.high-a.low)*a.dtype.Size())
	if t.IsScalar() {
		return interp.Decode(t, data)
	}
	view := interp.ArrayOf(data, t.Elem(), widen(a.shape)...)
	if t.Layout() != nil {
		view.Strides, view.Offset = widen(a.strides), int64(a.offset-a.low)
	}
	return interp.Value{Array: view}
}

func fromInterpreter(t *Type, v interp.Value) *array {
	if t.IsScalar() {
		a := newArray(t.dtype, nil)
		interp.Encode(t.mlir, unsafe.Slice((*byte)(a.data), t.dtype.Size()), v)
		return &a
	}
	data := v.Array.Buffer.Data
	a := stridedArray(t.dtype, unsafe.Pointer(unsafe.SliceData(data)), len(data)/t.dtype.Size(),
		int(v.Array.Offset), narrow(v.Array.Shape), narrow(v.Array.Strides))
	return &a
}

func widen(values []int) []int64 {
	wide := make([]int64, len(values))
	for i, v := range values {
		wide[i] = int64(v)
	}
	return wide
}

func narrow(values []int64) []int {
	narrowed := make([]int, len(values))
	for i, v := range values {
		narrowed[i] = int(v)
	}
	return narrowed
}
