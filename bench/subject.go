package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/clock"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/flops"
	"github.com/kiln/kiln/internal/values"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/schedule"
	"github.com/kiln/kiln/lowering/schedule/store"
	"github.com/kiln/kiln/transform"
)

// A subject is a kernel, with what all of its variants share.
type subject struct {
	Kernel
	Setup
	cpu     CPU
	flops   float64
	ops     []*op // heaviest first
	scalar  []Remark
	checker checker
	// steps are those of its transform script that can be swept, if it has one.
	hasScript bool
	steps     []tilingStep
	// operands are the results and arguments of every timed call. Sharing them gives
	// each variant the same alignment and the same pages.
	operands []kiln.Value
}

// An op stands for the nests of a kernel that share a schedule.
type op struct {
	id     string
	nests  []schedule.Nest // with Kiln's own choice
	cycles float64         // the model's estimate for them all
}

func withScheduler(edit func(*schedule.Nest) error) kiln.Option {
	return func(s *compile.Settings) { s.EditSchedule = edit }
}

// newSubject compiles the kernel once, to learn its target and its ops.
func newSubject(ctx context.Context, k Kernel, setup Setup) (*subject, error) {
	s := &subject{Kernel: k, Setup: setup}
	s.Threads, s.Options = cmp.Or(s.Threads, runtime.GOMAXPROCS(0)), append(slices.Clip(s.Options), transform.WithScript())
	if err := s.chooseFunc(); err != nil {
		return nil, err
	}
	byID := map[string]*op{}
	module, f, err := s.compile(s.noteScalarLoops, withScriptEditor(s.noteScript), withScheduler(func(n *schedule.Nest) error {
		id := store.ID(n)
		if byID[id] == nil {
			byID[id] = &op{id: id}
			s.ops = append(s.ops, byID[id])
		}
		byID[id].nests = append(byID[id].nests, *n)
		byID[id].cycles += n.Cycles
		return nil
	}))
	if err != nil {
		return nil, err
	}
	defer module.Close()
	if module.Target() == "" {
		return nil, errors.Join(errors.New("only native code is timed"), module.Fallback())
	}
	slices.SortStableFunc(s.ops, func(a, b *op) int { return cmp.Compare(b.cycles, a.cycles) })
	if s.cpu, err = hostCPU(module.Target()); err != nil {
		return nil, err
	}
	args := values.Clone(k.Args)
	results, err := f.CallContext(ctx, args...)
	if err != nil {
		return nil, err
	}
	var shapes [][]int
	for _, arg := range args {
		shapes = append(shapes, arg.Shape())
	}
	s.operands, s.flops = slices.Concat(results, args), flops.Count(s.Source, s.Func, shapes, append(slices.Clip(s.Options), withoutScript)...)
	s.checker = s.newChecker()
	return s, nil
}

// noteScalarLoops is an option that collects the remarks on loops that stay scalar.
func (s *subject) noteScalarLoops(settings *compile.Settings) {
	s.scalar = []Remark{}
	settings.Remark = func(r ir.Remark) {
		if r.Topic == ir.ScalarTopic {
			s.scalar = append(s.scalar, Remark{Position: r.Loc.String(), Text: r.Text})
		}
	}
}

func (s *subject) chooseFunc() error {
	if s.Func != "" {
		return nil
	}
	module, err := kiln.Compile(s.Source, append(slices.Clip(s.Options), kiln.WithInterpreter())...)
	if err != nil {
		return err
	}
	names := module.FuncNames()
	if len(names) != 1 {
		return fmt.Errorf("set Kernel.Func to one of the program's public functions, which are %q", names)
	}
	s.Func = names[0]
	return nil
}

// options returns the user's options, then those that every compilation has, and then more.
func (s *subject) options(more ...kiln.Option) []kiln.Option {
	always := []kiln.Option{kiln.WithFuncs(s.Func), kiln.WithThreads(s.Threads), kiln.WithSchedules(nil)}
	return slices.Concat([]kiln.Option{kiln.WithOutput(io.Discard)}, s.Options, always, more)
}

func (s *subject) compile(options ...kiln.Option) (*kiln.Module, *kiln.Func, error) {
	module, err := kiln.Compile(s.Source, s.options(options...)...)
	if err != nil {
		return nil, nil, err
	}
	f, err := module.Func(s.Func)
	if err != nil {
		module.Close()
		return nil, nil, err
	}
	return module, f, nil
}

// heavyShare is the least part of the model's estimate that makes an op heavy.
const heavyShare = 0.02

// heavyOps returns the ops that are worth sweeping or tuning, heaviest first.
func (s *subject) heavyOps() ([]*op, error) {
	if len(s.ops) == 0 {
		return nil, fmt.Errorf("@%s has no linalg op that takes a schedule", s.Func)
	}
	heavy, least := 1, heavyShare*cyclesOf(s.ops)
	for heavy < len(s.ops) && s.ops[heavy].cycles >= least {
		heavy++
	}
	return s.ops[:heavy], nil
}

func cyclesOf(ops []*op) (cycles float64) {
	for _, o := range ops {
		cycles += o.cycles
	}
	return cycles
}

func (s *subject) bytes() (total float64) {
	for _, v := range s.operands {
		total += float64(len(v.Bytes()))
	}
	return total
}

// arithmetic returns the type whose peak the kernel is measured against, if it has floats and a known amount of work.
func (s *subject) arithmetic() (dtype kiln.DType, ok bool) {
	for _, v := range s.operands {
		switch v.DType() {
		case kiln.F64:
			return kiln.F64, s.flops > 0
		case kiln.F16, kiln.BF16, kiln.F32:
			ok = s.flops > 0
		}
	}
	return kiln.F32, ok
}

func (s *subject) progress(done float64) {
	if s.Progress != nil {
		s.Progress(min(done, 1))
	}
}

// A build is one variant of the kernel: compiled, checked and warm.
type build struct {
	*timer
	module  *kiln.Module
	compile time.Duration
}

func (b *build) close() { b.module.Close() }

func (s *subject) prepare(ctx context.Context, options ...kiln.Option) (*build, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	start := clock.Now()
	module, f, err := s.compile(options...)
	if err != nil {
		return nil, err
	}
	b := &build{module: module, compile: clock.Since(start)}
	err = s.verify(ctx, f)
	if err == nil {
		b.timer, err = newTimer(ctx, func(ctx context.Context) error {
			if ctx.Done() == nil {
				return f.CallInto(s.operands...) // which has a shorter way in for small kernels
			}
			return f.CallIntoContext(ctx, s.operands...)
		})
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}
