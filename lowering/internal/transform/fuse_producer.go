package transform

import (
	"errors"
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/alias"
)

// addProducer moves into the core of a matrix product the elementwise op that widens one of its inputs:
//
//	dequantize(%q, %scale, %w); matmul(%a, %w, %c)   =>   matmul(%a, dequantize(%q, %scale), %c)
//
// Packing takes the arithmetic out of the core again, a block at a time, so the wide matrix never exists in full.
func addProducer(n, producer *nest.Nest) error {
	core, s := n.Core, producer.Core
	output := s.Outputs()[0]
	i := slices.IndexFunc(core.Operands[:core.Inputs], func(o nest.Operand) bool { return o.Value == output.Value })
	narrow := slices.IndexFunc(s.Operands[:s.Inputs], func(o nest.Operand) bool {
		return o.IsBuffer() && o.Elem().Bytes() < min(4, output.Elem().Bytes()) && o.Map.IsPermutation()
	})
	contraction, _ := core.Structured().Contraction()
	switch {
	case i < 0 || !contraction.OfMatrices || !core.IsPackable(i) || core.Operands[i].HasWindow():
		return errors.New("its result is not a factor of a matrix product")
	case narrow < 0:
		return errors.New("it does not widen a narrow input")
	case len(s.Outputs()) != 1 || s.Reads(s.Inputs) || !output.Map.IsPermutation():
		return errors.New("it does not simply overwrite one result")
	case s.Indices != nil || !s.IsMaskable():
		return errors.New("its body looks at more than its elements")
	case !IsLocal(output.Value, producer.Op, n.Op) || Mentions(n, output.Value) != 1:
		return errors.New("something else needs its result")
	case overwritesInputs(n, s):
		return errors.New("the product may overwrite what it reads")
	}

	toProducer := output.Map.Inverse().Compose(core.Operands[i].Map)
	var sources []nest.Operand
	for _, o := range s.Operands[:s.Inputs] {
		sources = append(sources, nest.Operand{Value: o.Value, Map: o.Map.Compose(toProducer)})
	}
	// The narrow input takes the wide one's place, and the producer's others come after the core's own.
	operands := slices.Concat(core.Operands[:core.Inputs], sources[:narrow], sources[narrow+1:], core.Outputs())
	operands[i] = sources[narrow]
	inputs := len(operands) - len(core.Outputs())
	n.Core = nest.NewStage(ir.Before(n.Op), operands, func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		read := slices.Insert(slices.Clone(elements[core.Inputs:inputs]), narrow, elements[i])
		elements[i] = b.CloneBody(s.Body, append(read, nil)...)[0]
		return b.CloneBody(core.Body, slices.Concat(elements[:core.Inputs], elements[inputs:])...)
	})
	n.Core.Indices = core.Indices
	return nil
}

func overwritesInputs(n *nest.Nest, s nest.Stage) bool {
	reads := slices.DeleteFunc(Accesses(s), func(a alias.Access) bool { return a.Writes })
	return alias.AnyConflict(reads, alias.AccessesOf(n.Op))
}

// Preparation is the part of a body that can be done while one input is packed: all that
// happens to the input before it meets a value that changes along other loops.
type Preparation struct {
	Ops    []*ir.Op  // in order
	result *ir.Value // the input's own argument, if there are no ops
	others []int     // the further inputs that the ops read, such as a scale
	// Fields are the short loops along which it changes though its input does not, as when it unpacks integers.
	Fields []int
}

// PreparationOf finds the preparation of a stage's input i. It reads none of the other inputs that are packed.
func PreparationOf(s nest.Stage, i int, packed []int) Preparation {
	isAtHand := func(input int) bool {
		return input == i || input < s.Inputs && !slices.Contains(packed, input) && isWithin(s.Operands[input], s.Operands[i])
	}
	if p, ok := unpackingOf(s, i, isAtHand); ok {
		return p
	}
	p := Preparation{result: s.Body.Arg(i)}
	for v := p.result; v.OnlyUse() != nil && len(v.OnlyUse().Op().Results()) == 1; {
		v = v.OnlyUse().Op().Result(0)
		if !isComputedFrom(s, v, isAtHand) {
			break
		}
		if v.Type().Bits() >= 32 {
			p.result = v
		}
	}
	p.collect(s, i, p.result)
	return p
}

// unpackingOf finds a preparation that also reads small tables, such as of shifts, along reductions that input i does not move along.
func unpackingOf(s nest.Stage, i int, isAtHand func(input int) bool) (p Preparation, ok bool) {
	const mostFields = 8
	fieldOf := func(input int) int {
		o := s.Operands[input]
		loops, _ := o.OwnLoops()
		if len(loops) != 1 || loops[0] < s.Parallel() || s.Operands[i].Moves(loops[0]) || memref.ConstantOf(o.Value) == nil || o.Value.Type().NumElements() > mostFields {
			return nest.None
		}
		return loops[0]
	}
	// known has the values that could be computed while packing, and says of each whether it comes from input i.
	known := map[*ir.Value]bool{}
	for input := range s.Inputs {
		if isTable := fieldOf(input) != nest.None; isTable || isAtHand(input) {
			known[s.Body.Arg(input)], ok = input == i, ok || isTable
		}
	}
	if !ok || !s.Operands[i].Elem().IsInteger() {
		return p, false
	}
	for op := range s.Body.Ops() {
		isKnown, isFromInput := op.Has(ir.Elementwise|ir.ConstantLike) && len(op.Results()) == 1, false
		for _, v := range op.Operands() {
			from, found := known[v]
			isKnown, isFromInput = isKnown && (found || v.Block() != s.Body), isFromInput || from
		}
		if isKnown {
			known[op.Result(0)] = isFromInput
			continue
		}
		for _, v := range op.Operands() {
			if known[v] && p.result != nil && p.result != v {
				return p, false
			} else if known[v] {
				p.result = v
			}
		}
	}
	if p.result == nil || p.result.Type().Bits() < 32 {
		return p, false
	}
	p.collect(s, i, p.result)
	for _, other := range p.others {
		if loop := fieldOf(other); loop != nest.None && !slices.Contains(p.Fields, loop) {
			p.Fields = append(p.Fields, loop)
		}
	}
	return p, p.Fields != nil
}

// isComputedFrom reports whether a value of the body needs only the inputs that are at hand.
func isComputedFrom(s nest.Stage, v *ir.Value, isAtHand func(input int) bool) bool {
	switch op := v.Op(); {
	case v.Block() != s.Body:
		return true
	case op == nil:
		return isAtHand(v.Index())
	case op.Has(ir.ConstantLike):
		return true
	case !op.Has(ir.Elementwise) || len(op.Results()) != 1 || v.OnlyUse() == nil:
		return false // an op with several uses is left alone, so that this search visits a tree
	}
	return !slices.ContainsFunc(v.Op().Operands(), func(v *ir.Value) bool { return !isComputedFrom(s, v, isAtHand) })
}

func (p *Preparation) collect(s nest.Stage, i int, v *ir.Value) {
	switch op := v.Op(); {
	case v.Block() != s.Body || slices.Contains(p.Ops, op):
	case op != nil:
		for _, operand := range op.Operands() {
			p.collect(s, i, operand)
		}
		p.Ops = append(p.Ops, op)
	case v.Index() != i && !slices.Contains(p.others, v.Index()):
		p.others = append(p.others, v.Index())
	}
}

// isWithin reports whether o moves along some of the other's loops, but not along all, and along no others.
func isWithin(o, other nest.Operand) bool {
	fewer := false
	for loop := range o.Map.Dims {
		if o.Moves(loop) && !other.Moves(loop) {
			return false
		}
		fewer = fewer || other.Moves(loop) && !o.Moves(loop)
	}
	return fewer && o.IsRising() && !o.HasWindow()
}
