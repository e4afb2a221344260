package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/vectorize"
)

// takeProducer moves into the core of a matrix product the elementwise op that widens input i, and returns that op:
//
//	dequantize(%q, %scale, %w); matmul(%a, %w, %c)   =>   matmul(%a, dequantize(%q, %scale), %c)
//
// Packing takes the arithmetic out of the core again, a block at a time, so the wide matrix never exists in full.
func (f *former) takeProducer(n *nest, i int) *ir.Op {
	core := n.stages[n.core]
	wide := core.operands[i]
	if !n.multiplies() || !core.touches(i) || wide.value.DefinedBy(memref.Alloc) == nil || !wide.isPackable(n.parallel()) {
		return nil
	}
	op := lastWriter(n.op, wide.value, func(*ir.Op) bool { return false })
	if op == nil || f.single.Get(op) == nil || f.single.Get(op).reduces() {
		return nil
	}
	s := f.single.Get(op).stages[0]
	output := s.outputs()[0]
	narrow := slices.IndexFunc(s.operands[:s.inputs], func(o operand) bool {
		return o.isBuffer() && o.value.Type().Elem().Bytes() < min(4, wide.value.Type().Elem().Bytes()) && o.index.IsPermutation()
	})
	isOwn := func(user *ir.Op) bool { return user == op || user == n.op }
	reads := slices.DeleteFunc(core.accesses(), func(a access) bool { return ir.Root(a.buffer) != wide.value })
	if narrow < 0 || len(s.outputs()) != 1 || output.value != wide.value || s.reads(s.inputs) || !output.index.IsPermutation() ||
		s.positions != nil || !vectorize.IsMaskable(s.body) || !onlyUsedBy(wide.value, isOwn) || len(reads) != 1 ||
		anyConflict(s.accesses()[:len(s.accesses())-1], core.accesses()) {
		return nil
	}

	toProducer := output.index.Inverse().Compose(wide.index)
	var sources []operand
	for _, o := range s.operands[:s.inputs] {
		sources = append(sources, operand{o.value, o.index.Compose(toProducer)})
	}
	fused := core
	fused.operands = slices.Concat(core.operands[:core.inputs], slices.Delete(slices.Clone(sources), narrow, narrow+1), core.outputs())
	fused.operands[i], fused.inputs, fused.body = sources[narrow], core.inputs+s.inputs-1, op.Context().NewBlock()
	for _, o := range fused.operands {
		fused.body.AddArg(o.value.Type().Elem())
	}
	args, b := fused.body.Args(), ir.AtEnd(fused.body, core.loc)
	elements := slices.Insert(slices.Clone(args[core.inputs:fused.inputs]), narrow, args[i])
	widened := b.CloneBody(s.body, append(elements, nil)...)
	coreArgs := slices.Concat(args[:core.inputs], args[fused.inputs:])
	coreArgs[i] = widened[0]
	b.Op(linalg.Yield, b.CloneBody(core.body, coreArgs...)...)
	n.stages[n.core] = fused
	return op
}

// preparation is the part of a body that can be done while one input is packed: all that
// happens to the input before it meets a value that changes along other loops.
type preparation struct {
	ops    []*ir.Op  // in order
	result *ir.Value // the input's own argument, if there are no ops
	others []int     // the further inputs that the ops read, such as a scale
}

func (s stage) preparation(i int) preparation {
	var isLocal func(v *ir.Value) bool
	isLocal = func(v *ir.Value) bool {
		switch op := v.Op(); {
		case v.Block() != s.body:
			return true
		case op != nil:
			// An op with several uses is left alone, so that this search visits a tree.
			return op.Has(ir.ConstantLike) || op.Has(ir.Elementwise) && len(op.Results()) == 1 && v.OnlyUse() != nil &&
				!slices.ContainsFunc(op.Operands(), func(v *ir.Value) bool { return !isLocal(v) })
		}
		return v.Index() == i || v.Index() < s.inputs && s.operands[v.Index()].isWithin(s.operands[i])
	}
	p := preparation{result: s.body.Arg(i)}
	for v := p.result; v.OnlyUse() != nil && len(v.OnlyUse().Op().Results()) == 1; {
		if v = v.OnlyUse().Op().Result(0); !isLocal(v) {
			break
		}
		if v.Type().Bits() >= 32 {
			p.result = v
		}
	}
	p.collect(s, i, p.result)
	return p
}

func (p *preparation) collect(s stage, i int, v *ir.Value) {
	switch op := v.Op(); {
	case v.Block() != s.body || slices.Contains(p.ops, op):
	case op != nil:
		for _, operand := range op.Operands() {
			p.collect(s, i, operand)
		}
		p.ops = append(p.ops, op)
	case v.Index() != i && !slices.Contains(p.others, v.Index()):
		p.others = append(p.others, v.Index())
	}
}

// isWithin reports whether o moves along some of the other's loops, but not along all, and along no others.
func (o operand) isWithin(other operand) bool {
	fewer := false
	for loop := range o.index.Dims {
		uses, otherUses := o.index.UsesDim(loop), other.index.UsesDim(loop)
		if uses && !otherUses {
			return false
		}
		fewer = fewer || otherUses && !uses
	}
	return fewer && isLinear(o.index) && !o.hasWindow()
}
