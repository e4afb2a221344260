package bench

import (
	"context"
	"fmt"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/reference"
	"github.com/kiln/kiln/lowering/schedule"
	"github.com/kiln/kiln/lowering/schedule/search"
)

// A checker judges the outcome of one call on the kernel's arguments.
type checker struct {
	against string
	check   func(context.Context, reference.Outcome) error
}

// The work that each reference does in a fraction of a second.
const (
	interpreterFlops = 4e6
	plainFlops       = 3e8
	plainCycles      = 2e7 // by the model's estimate, where the flops are not known
)

// newChecker returns the checker that all variants share.
func (s *subject) newChecker() checker {
	if s.Check != nil {
		return checker{"plain Go", func(_ context.Context, outcome reference.Outcome) error { return s.Check(s.Args, outcome.Values()) }}
	}
	against, options := s.referenceOptions()
	r := &reference.Reference{Source: s.Source, Func: s.Func, Args: s.Args, Options: s.options(append(options, withoutScript)...)}
	return checker{against, r.Check}
}

// referenceOptions returns the way of running the kernel that has least in common with tuned code, and is still quick.
func (s *subject) referenceOptions() (name string, options []kiln.Option) {
	switch {
	case s.flops > 0 && s.flops <= interpreterFlops:
		return "the interpreter", []kiln.Option{kiln.WithInterpreter()}
	case s.flops <= plainFlops && (s.flops > 0 || cyclesOf(s.ops) <= plainCycles):
		return "plain loops", []kiln.Option{kiln.WithPlainLoops()}
	}
	// No variant shares these tiles, so a fault at the edge of a tile does not hide in both.
	return "a simple schedule", []kiln.Option{kiln.WithThreads(1), withScheduler(func(n *schedule.Nest) error {
		search.DropPacking(n)
		search.SetTiles(n, 0, 13*32, 61)
		return nil
	})}
}

// verify calls one variant, and checks what it gives.
func (s *subject) verify(ctx context.Context, f *kiln.Func) error {
	outcome, err := reference.Call(ctx, f, s.Args)
	if err != nil {
		return err
	}
	err = s.checker.check(ctx, outcome)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("@%s disagrees with %s, so it is not timed: %w", s.Func, s.checker.against, err)
}
