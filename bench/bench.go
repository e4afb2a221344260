// Package bench times compiled kernels. It checks a kernel's result first,
// since a wrong kernel can be as fast as it likes.
package bench

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/flops"
	"github.com/kiln/kiln/internal/values"
)

// A Kernel is a function of a program, with arguments to time it on.
type Kernel struct {
	Source string // MLIR text
	Func   string
	Args   []kiln.Value
	// Check judges the outcome of one call on args: the results, and then the
	// memref arguments as the call left them. If it is nil, the outcome is compared
	// with the interpreter's or, where that would take long, with that of plain loops.
	Check func(args, outcome []kiln.Value) error
}

// Result is what [Run] measured.
type Result struct {
	Func   string      `json:"func"`
	Target kiln.Target `json:"target"`
	// Compile is the time from text to callable code, in seconds.
	Compile float64 `json:"compile_seconds"`
	// Flops is the arithmetic in one call's linalg ops, or 0 if that is not known.
	Flops  float64 `json:"flops"`
	GFLOPS float64 `json:"gflops"`
	Timing
}

// Run compiles a kernel to native code, checks it, and times it for about the
// given time. It leaves the kernel's arguments as they are.
func Run(k Kernel, budget time.Duration, options ...kiln.Option) (Result, error) {
	options = slices.Concat([]kiln.Option{kiln.WithOutput(io.Discard)}, options, []kiln.Option{kiln.WithFuncs(k.Func)})
	start := time.Now()
	module, err := kiln.Compile(k.Source, options...)
	if err != nil {
		return Result{}, err
	}
	defer module.Close()
	result := Result{Func: k.Func, Target: module.Target(), Compile: time.Since(start).Seconds()}
	if result.Target == "" {
		return Result{}, errors.Join(errors.New("only native code is timed"), module.Fallback())
	}
	f, err := module.Func(k.Func)
	if err != nil {
		return Result{}, err
	}
	args := values.Clone(k.Args)
	results, err := f.Call(args...)
	if err != nil {
		return Result{}, err
	}
	result.Flops = k.flops()
	if err := k.check(slices.Concat(results, values.MemRefs(f, args)), result.Flops, options); err != nil {
		return Result{}, fmt.Errorf("the check of @%s failed, so it is not timed: %w", k.Func, err)
	}
	operands := slices.Concat(results, args)
	if result.Timing, err = Measure(func() error { return f.CallInto(operands...) }, budget); err != nil {
		return Result{}, err
	}
	result.GFLOPS = result.Flops / result.Median / 1e9
	return result, nil
}

func (k Kernel) flops() float64 {
	var shapes [][]int
	for _, arg := range k.Args {
		shapes = append(shapes, arg.Shape())
	}
	return flops.Count(k.Source, k.Func, shapes)
}

// interpreterLimit is the work that the interpreter does in a fraction of a second.
const interpreterLimit = 4e6

func (k Kernel) check(outcome []kiln.Value, flops float64, options []kiln.Option) error {
	if k.Check != nil {
		return k.Check(k.Args, outcome)
	}
	reference := kiln.WithPlainLoops()
	if flops > 0 && flops <= interpreterLimit {
		reference = kiln.WithInterpreter()
	}
	return values.CheckAgainst(k.Source, k.Func, values.Clone(k.Args), outcome, append(options, reference)...)
}
