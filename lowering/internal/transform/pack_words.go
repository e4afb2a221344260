package transform

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/target"
)

// A sum of products of small integers is packed, along its last loop, into the
// 32-bit words that [nest.Dot] takes. Nothing saturates: the sums wrap just as i32 arithmetic does.
//
// Arm multiplies signed bytes by signed ones, and x86 by unsigned ones. An input of the wrong
// kind has the top bit of each byte flipped, which adds the value of that bit, t = ±128:
//
//	Σ x·y  =  Σ (x + t)·y  −  Σ t·y
//
// The last sum does not depend on x, and is taken once, as y is packed.

// DotForm says how a CPU multiplies the two inputs of a sum of products.
type DotForm struct {
	Group int64 // the terms that it takes at once
	// These are inputs, or [nest.None]: the one that the instruction takes as unsigned, and the one that is flipped.
	unsigned, flipped int
	// small says that a constant's range keeps the sum of two products within an i16.
	small bool
}

var (
	noDot     = DotForm{Group: 1, unsigned: nest.None, flipped: nest.None}
	halfWords = DotForm{Group: 2, unsigned: nest.None, flipped: nest.None} // which hold any byte
)

// topBits has the top bit of each byte of a word.
const topBits = 0x80808080

// DotFormOf returns a form with a group of one if the core is not a sum of products of small integers.
// Where either input could be flipped, it is the one that does not move along the vector loop.
func DotFormOf(core nest.Stage, cpu target.CPU, vector int) DotForm {
	c, _ := core.Structured().Contraction()
	if c.Product == nil || c.Product.Result(0).Type() != ir.I32 || core.Inputs != 2 || len(lookups(core)) > 0 {
		return noDot
	}
	bytes, unsigned := true, []int(nil)
	for i, arg := range core.Body.Args()[:2] {
		use := arg.OnlyUse()
		if use == nil || len(use.Op().Results()) != 1 || !slices.Contains(c.Product.Operands(), use.Op().Result(0)) {
			return noDot
		}
		switch extend, bits := use.Op().Def, arg.Type().Bits(); {
		case extend == arith.ExtSI && bits == 8:
		case extend == arith.ExtSI && bits == 16:
			bytes = false
		case extend == arith.ExtUI && bits == 8:
			unsigned = append(unsigned, i)
		default:
			return noDot
		}
	}
	broadcast := 0
	if core.Operands[0].Moves(vector) {
		broadcast = 1
	}
	dot, hasBytes := cpu.Dot(8)
	for i := 0; bytes && cpu.HasSmallDot() && i < 2; i++ {
		if isSmall(core.Operands[i], slices.Contains(unsigned, i)) {
			form := DotForm{Group: 4, unsigned: 1 - i, flipped: 1 - i, small: true}
			if slices.Contains(unsigned, 1-i) {
				form.flipped = nest.None
			}
			return form
		}
	}
	if !bytes || !hasBytes {
		return halfWords
	}
	switch group := int64(dot.Terms()); {
	case dot.FirstUnsigned && len(unsigned) == 0:
		return DotForm{Group: group, unsigned: broadcast, flipped: broadcast}
	case dot.FirstUnsigned && len(unsigned) == 1:
		return DotForm{Group: group, unsigned: unsigned[0], flipped: nest.None}
	case dot.FirstUnsigned:
		return DotForm{Group: group, unsigned: 1 - broadcast, flipped: broadcast}
	case len(unsigned) == 0:
		return DotForm{Group: group, unsigned: nest.None, flipped: nest.None}
	case len(unsigned) == 1:
		return DotForm{Group: group, unsigned: nest.None, flipped: unsigned[0]}
	}
	return halfWords
}

// isSmall reports whether an operand is a constant with whose elements two bytes can be multiplied and added in an i16.
func isSmall(o nest.Operand, unsigned bool) bool {
	const most = 64
	constant := memref.ConstantOf(ir.Root(o.Value))
	if constant == nil || constant.Type().Elem() != ir.I8 {
		return false
	}
	least, greatest := constant.ByteRange()
	return greatest <= most && least >= -most && (!unsigned || least >= 0)
}

// build is the body that multiplies words.
func (f DotForm) build(b *ir.Builder, elements []*ir.Value) []*ir.Value {
	sum := nest.BuildDot(b, elements[0], elements[1], elements[2], f.Group, f.unsigned)
	if f.small {
		sum.Op().SetAttr(nest.Small, ir.UnitAttr{})
	}
	return []*ir.Value{sum}
}

// isUnsigned reports whether the core takes its input i as unsigned.
func (p *packer) isUnsigned(i int) bool {
	return p.n.Core.Body.Arg(i).OnlyUse().Op().Def == arith.ExtUI
}

// packWords is [packer.packElements] into words. A last group that is not full is completed with zeros.
func (p *packer) packWords(at level, i int, l layout) {
	b, last := at.Builder, len(l.loops)-1
	terms, group := l.sizes[last], ir.StaticSize(p.dot.Group)
	l.sizes[last] = affine.CeilDiv(b, terms, group)
	packed := nest.Operand{Value: at.alloc(ir.I32, l.shape(b)), Map: l.subscripts}
	// If the words lie side by side in the source, and the panel runs across them, they are formed first and transposed after.
	formed, hasPanels := packed, len(l.subscripts.Results) > len(l.loops)
	if hasPanels && l.source.IsContiguous(last) {
		formed = nest.Operand{Value: at.alloc(ir.I32, l.sizes), Map: ir.IdentityMap(len(l.loops))}
	}

	// form packs the given members of each group into the words from start to end.
	form := func(start, end ir.Size, members ...int64) {
		words := Span{Loop: last, Offset: start, Size: affine.Sub(b, end, start)}
		if words.Size.Is(0) {
			return
		}
		offset := affine.Mul(b, start, group)
		left := append(slices.Clone(l.sizes[:last]), affine.Sub(b, terms, offset))
		source := sliceOperand(b, l.source, []Span{{Loop: last, Offset: offset, Size: left[last]}}, left)
		var operands []nest.Operand
		for _, member := range members {
			to := make([]*ir.AffineExpr, len(l.loops))
			to[last] = ir.DimExpr(last).Times(group.Const).Plus(member)
			operands = append(operands, nest.Operand{Value: source.Value, Map: source.Map.Replace(to, nil, len(to), 0)})
		}
		operands = append(operands, sliceOperand(b, formed, []Span{words}, nil))
		p.emit(at, l, &nest.Nest{Core: nest.NewStage(b, operands, p.joinMembers(i, members))})
	}
	full, members := affine.FloorDiv(b, terms, group), []int64{0, 1, 2, 3}[:group.Const]
	form(ir.StaticSize(0), full, members...)
	if terms.IsStatic() {
		form(full, l.sizes[last], members[:terms.Const%group.Const]...)
	} else {
		for member := range group.Const - 1 {
			form(full, affine.CeilDiv(b, affine.Sub(b, terms, ir.StaticSize(member)), group), member)
		}
	}
	if formed != packed {
		p.emit(at, l, &nest.Nest{Core: nest.Copy(b, formed, packed)})
	}
	p.n.Core.Operands[i] = l.within(p.n, packed)
	if p.dot.flipped == 1-i {
		p.n.Adjust = append(p.n.Adjust, p.subtract(l.within(p.n, p.sumBlock(at, l, packed))))
	}
}

// joinMembers returns the body that makes a word of some elements of input i. Unless they start a group, they join what the word holds.
func (p *packer) joinMembers(i int, members []int64) linalg.BodyFunc {
	return func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		fields := slices.Repeat([]*ir.Value{arith.Int(b, elements[0].Type(), 0)}, int(p.dot.Group))
		flips := int64(0)
		for k, member := range members {
			fields[member] = elements[k]
			flips |= 0x80 << (8 * member)
		}
		word := nest.BuildWord(b, p.isUnsigned(i), fields...)
		if i == p.dot.flipped {
			word = b.Value(arith.XOrI, word, arith.Int(b, ir.I32, flips))
		}
		if members[0] > 0 {
			word = b.Value(arith.OrI, word, elements[len(members)])
		}
		return []*ir.Value{word}
	}
}

// sumBlock sums t·y over the packed block of y.
func (p *packer) sumBlock(at level, l layout, y nest.Operand) nest.Operand {
	b := at.Builder
	parallel, _ := slices.BinarySearch(l.loops, p.n.Parallel())
	sums := nest.Operand{Value: at.alloc(ir.I32, l.sizes[:parallel]), Map: ir.IdentityMap(parallel)}
	operands := []nest.Operand{y, y, sums.Over(len(l.loops))}
	operands[p.dot.flipped] = nest.Operand{Value: arith.Int(b, ir.I32, topBits), Map: ir.Map(len(l.loops))}
	zero := nest.Operand{Value: arith.Int(b, ir.I32, 0), Map: ir.Map(parallel)}
	p.emit(at, l, &nest.Nest{Start: []nest.Stage{nest.Copy(b, zero, sums)}, Core: nest.NewStage(b, operands, p.dot.build)})
	return sums
}

// subtract returns the stage that takes some sums off the core's output.
func (p *packer) subtract(sums nest.Operand) nest.Stage {
	parallel := p.n.Parallel()
	operands := []nest.Operand{sums.Over(parallel), p.n.Core.Outputs()[0].Over(parallel)}
	return nest.NewStage(ir.Before(p.Op), operands, func(b *ir.Builder, elements []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Value(arith.SubI, elements[1], elements[0])}
	})
}
