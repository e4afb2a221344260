package scripts

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/ir"
)

type interpreter struct {
	module    *ir.Op
	lookup    Lookup
	sequences map[string]*ir.Op
	handles   map[*ir.Value]*handle
	// tilings has the loops that steps have made, whose tiles are known to cover their tensors.
	tilings map[*ir.Op]bool
	running []*ir.Block
	steps   int
}

// mostSteps ends a script whose sequences multiply one another.
const mostSteps = 1 << 20

// A mismatch is the error of a step that does not apply to its ops. A sequence may be told to go on after one.
type mismatch struct{ error }

func (m mismatch) Unwrap() error { return m.error }

// A step is one op of a script while it runs.
type step struct {
	*interpreter
	*ir.Op
	in, out []*handle
}

// A meaning says what the steps of one kind do. It has one of two functions.
type meaning struct {
	// whole does all of a step.
	whole func(s *step) error
	// each is called for each op of the first operand. An error says why the step does not apply to that.
	each func(s *step, target *ir.Op) error
	// consumes is the number of operands, from the first on, whose ops it replaces.
	consumes int
}

var meanings = map[*ir.OpDef]meaning{}

func init() {
	maps.Copy(meanings, map[*ir.OpDef]meaning{
		script.Sequence: {whole: sequence}, script.Include: {whole: include}, script.Foreach: {whole: foreach}, script.CollectMatching: {whole: collectMatching},
	})
	for _, table := range [...]map[*ir.OpDef]meaning{finding, tiling, rewriting, passes} {
		maps.Copy(meanings, table)
	}
	for _, def := range script.Left {
		meanings[def] = meaning{whole: func(*step) error { return nil }}
	}
}

// runBody runs the steps of a block on some arguments, and returns what it yields. The owner says what a mismatch does.
func (in *interpreter) runBody(owner *ir.Op, body *ir.Block, args []*handle) ([]*handle, error) {
	if slices.Contains(in.running, body) {
		return nil, owner.Errorf("runs a sequence from within itself")
	}
	in.running = append(in.running, body)
	defer func() { in.running = in.running[:len(in.running)-1] }()
	if err := in.bind(owner, body.Args(), args); err != nil {
		return nil, err
	}
	for op := body.First(); op.Def != script.Yield; op = op.Next() {
		err := in.run(op)
		if _, isMismatch := errors.AsType[mismatch](err); !isMismatch || owner.Attr(script.FailureMode) != ir.Int(ir.I32, script.Suppress) {
			if err != nil {
				return nil, err
			}
			continue
		}
		for _, result := range op.Results() {
			in.handles[result] = new(handle)
		}
	}
	return in.operands(body.Last())
}

func (in *interpreter) run(op *ir.Op) (err error) {
	m, isStep := meanings[op.Def]
	if in.steps++; !isStep {
		return op.Errorf("is no step of a script")
	} else if in.steps > mostSteps {
		return op.Errorf("is past the limit of %d steps that a script may run", mostSteps)
	}
	s := &step{interpreter: in, Op: op}
	if s.in, err = in.operands(op); err != nil {
		return err
	}
	for range op.Results() {
		s.out = append(s.out, new(handle))
	}
	for i := range m.consumes {
		in.consume(op, i)
	}
	if m.whole != nil {
		err = m.whole(s)
	} else {
		err = s.forEach(m.each)
	}
	if err != nil {
		return err
	}
	return in.bind(op, op.Results(), s.out)
}

func (s *step) forEach(apply func(s *step, target *ir.Op) error) error {
	for _, target := range s.in[0].ops() {
		if !s.isInPayload(target) {
			return s.Errorf("has replaced an op already, since its handle has it twice or within another%s", about(target))
		}
		if err := apply(s, target); err != nil {
			if _, isLocated := errors.AsType[*ir.Error](err); isLocated {
				return s.Errorf("has failed%s:\n%v", about(target), err)
			}
			return s.refuse(target, "%v", err)
		}
	}
	return nil
}

// refuse returns the mismatch of a step and an op, which may be nil.
func (s *step) refuse(target *ir.Op, format string, args ...any) error {
	return mismatch{s.Errorf("does not apply: %s%s", fmt.Sprintf(format, args...), about(target))}
}

// give adds an op to each result.
func (s *step) give(ops ...*ir.Op) error {
	if len(ops) != len(s.out) {
		return fmt.Errorf("it gives %d handle(s) here, but is written with %d", len(ops), len(s.out))
	}
	for i, op := range ops {
		s.out[i].add(op)
	}
	return nil
}

// gather appends what a body has yielded to the results.
func (s *step) gather(yielded []*handle, err error) error {
	if err == nil && len(yielded) != len(s.out) {
		return s.Errorf("has %d result(s), but its sequence yields %d", len(s.out), len(yielded))
	}
	for i, h := range yielded {
		s.out[i].items = append(s.out[i].items, h.items...)
	}
	return err
}

func sequence(s *step) error {
	if len(s.in) == 0 {
		return s.Errorf("needs a root within another sequence")
	}
	return s.gather(s.runBody(s.Op, s.Body(), s.in))
}

func (s *step) callee(attr string) (*ir.Block, error) {
	if callee := s.sequences[s.StringAttr(attr)]; callee != nil && callee.Body() != nil {
		return callee.Body(), nil
	}
	return nil, s.Errorf("names @%s, which is no sequence of this file", s.StringAttr(attr))
}

func include(s *step) error {
	body, err := s.callee("target")
	if err != nil {
		return err
	}
	return s.gather(s.runBody(s.Op, body, s.in))
}

func foreach(s *step) error {
	if len(s.in) == 0 {
		return s.Errorf("needs a handle")
	}
	count := len(s.in[0].items)
	for _, h := range s.in {
		if len(h.items) != count && s.Attr("with_zip_shortest") == nil {
			return s.refuse(nil, "its handles have %d and %d elements", count, len(h.items))
		}
		count = min(count, len(h.items))
	}
	for i := range count {
		var args []*handle
		for _, h := range s.in {
			args = append(args, &handle{items: h.items[i : i+1]})
		}
		if err := s.gather(s.runBody(s.Op, s.Body(), args)); err != nil {
			return err
		}
	}
	return nil
}

func collectMatching(s *step) error {
	body, err := s.callee("matcher")
	for _, op := range within(s.in[0].ops()...) {
		if err != nil {
			break
		}
		err = s.gather(s.runBody(s.Op, body, []*handle{opsHandle(op)}))
		if _, isMismatch := errors.AsType[mismatch](err); isMismatch {
			err = nil
		}
	}
	return err
}

// sizes returns the numbers of an attribute, with those of a group of parameters in the place of the dynamic ones. None is negative.
func (s *step) sizes(attr string, group int) ([]int64, error) {
	sizes := slices.Clone(s.IntsAttr(attr))
	next, end := s.GroupRange(group)
	for i, size := range sizes {
		if size == ir.Dynamic && next < end {
			if items := s.in[next].items; len(items) == 1 {
				if number, isInt := items[0].param.(ir.IntAttr); isInt {
					sizes[i] = number.Value
				}
			}
			next++
		}
		if sizes[i] < 0 || sizes[i] > ir.MaxElements {
			return nil, fmt.Errorf("size %d must be one integer from 0 to %d", i, int64(ir.MaxElements))
		}
	}
	return sizes, nil
}
