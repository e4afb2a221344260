package ir

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kiln/kiln/internal/clock"
)

// Pass is a named transformation of a module.
type Pass struct {
	Name    string // its flag in `kiln opt`, without the dashes
	Summary string
	Options []PassOption
	// Ignores lists further options that it accepts, as MLIR's pass of its name does.
	Ignores []string
	Run     func(module *Op, options Options) error
}

// PassOption describes one option of a pass.
type PassOption struct{ Name, Summary string }

// Options holds the text of the options that a pass was given. A flag without a value is "true".
type Options map[string]string

// Bool returns the named option, which is false if absent.
func (o Options) Bool(name string) bool { return o[name] == "true" || o[name] == "1" }

// Ints returns the named option as a list of integers, which is empty if absent.
func (o Options) Ints(name string) ([]int64, error) {
	var values []int64
	for _, field := range strings.FieldsFunc(o[name], func(r rune) bool { return r == ',' }) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("option '%s' takes integers separated by commas, but has %q", name, field)
		}
		values = append(values, n)
	}
	return values, nil
}

// Step is a pass with its options.
type Step struct {
	Pass    *Pass
	Options Options
}

// With reads options written as in MLIR: "name=value flag".
func (p *Pass) With(text string) (Step, error) {
	step := Step{p, Options{}}
	known := map[string]bool{}
	for _, option := range p.Options {
		known[option.Name] = true
	}
	for _, name := range p.Ignores {
		known[name] = true
	}
	for _, field := range strings.Fields(strings.Trim(text, `"'`)) {
		name, value, hasValue := strings.Cut(field, "=")
		if !known[name] {
			return step, fmt.Errorf("pass '%s' has no option '%s'%s", p.Name, name, DidYouMean(name, slices.Collect(maps.Keys(known))))
		}
		if !hasValue {
			value = "true"
		}
		step.Options[name] = strings.Trim(value, "{}")
	}
	return step, nil
}

// PassManager runs passes in order. Its zero value does just that.
type PassManager struct {
	// VerifyEach checks the module after every pass.
	VerifyEach bool
	// After, if set, sees the module after every pass. An error from it stops the run.
	After func(pass *Pass, module *Op, took time.Duration) error
}

// Run applies the steps to the module. A pass that panics gives an error.
func (m PassManager) Run(module *Op, steps ...Step) error {
	if len(steps) == 0 {
		return nil
	}
	if err := refuseOversized(module); err != nil {
		return err
	}
	c := module.ctx
	defer func(outer int32) { c.maxOps = outer }(c.maxOps)
	c.maxOps = int32(min(maxGrowthBase+maxGrowthFactor*int64(c.numOps), math.MaxInt32))
	for _, step := range steps {
		start := clock.Now()
		if err := step.run(module); err != nil {
			return err
		}
		took := clock.Since(start)
		if m.VerifyEach {
			if fault := (*Error)(nil); errors.As(Verify(module), &fault) {
				return fault.Loc.Errorf("internal fault: after pass '%s', %s", step.Pass.Name, fault.Message)
			}
		}
		if m.After != nil {
			if err := m.After(step.Pass, module, took); err != nil {
				return err
			}
		}
	}
	return nil
}

// tooLarge unwinds a pass that has made more ops than the limit.
type tooLarge struct{ loc Loc }

func (s Step) run(module *Op) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case LendingError:
			err = cause
		case tooLarge:
			err = cause.loc.Errorf("the program grows past the limit of %d ops here; use loops in place of huge vectors or unrolling", module.ctx.maxOps)
		default:
			err = fmt.Errorf("internal fault in pass '%s': %v\n%s", s.Pass.Name, cause, debug.Stack())
		}
	}()
	return s.Pass.Run(module, s.Options)
}

// Remarkf passes an explanation about op to the context's listener, if there is one.
func (op *Op) Remarkf(topic, format string, args ...any) {
	ctx := op.ctx
	if ctx.Remark == nil || topic == ScalarTopic && op.IsRemarkedScalar() {
		return
	}
	if topic == ScalarTopic && op.Loc.Source != nil {
		if ctx.remarkedScalar == nil {
			ctx.remarkedScalar = map[Loc]bool{}
		}
		ctx.remarkedScalar[op.Loc] = true
	}
	ctx.Remark(Remark{topic, op.Loc, fmt.Sprintf(format, args...)})
}

// IsRemarkedScalar reports whether a remark on [ScalarTopic] was made at op's position.
func (op *Op) IsRemarkedScalar() bool { return op.ctx.remarkedScalar[op.Loc] }
