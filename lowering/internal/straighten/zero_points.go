package straighten

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
)

// A factor of a quantized product is a small integer, extended, less a zero point that is the same for all terms of a result.
type factor struct {
	input     int
	extended  *ir.Value
	zeroPoint *ir.Value // or nil
}

// takeOutZeroPoints leaves a plain product of small integers, which the CPU's dot instructions can take. With K terms:
//
//	Σ (x − a)·(y − b)  =  Σ x·y  −  a·Σ y  −  b·Σ x  +  K·a·b
//
// The two sides have the same bits, since integers wrap around. The new sums have fewer loops than the product.
func takeOutZeroPoints(op *ir.Op) {
	c, _ := nest.StageOf(op).Structured().Contraction()
	if c.Product == nil || c.Product.Result(0).Type() != ir.I32 || !nest.StageOf(op).IsMaskable() {
		return
	}
	s := sourceOf(op)
	x, isX := s.factorOf(c.Product.Operand(0))
	y, isY := s.factorOf(c.Product.Operand(1))
	if !isX || !isY || x.input == y.input || x.zeroPoint == nil && y.zeroPoint == nil {
		return
	}
	op.Remarkf("schedule", "multiplies its inputs as they are, and corrects the sums for the zero points afterwards")
	b, output := ir.Before(op), s.Outputs()
	correction := excerpt{loops: s.running &^ s.reductions(), outputs: output}
	for _, pair := range [...][2]factor{{x, y}, {y, x}} {
		if point, other := pair[0].zeroPoint, pair[1]; point != nil {
			correction.values = append(correction.values, point, other.extended)
			correction.stored = append(correction.stored, storedValue{other.extended, s.sumOf(b, other)})
		}
	}
	terms := arith.Product(b, s.sizesOf(s.reductions())...)
	count := arith.Convert(b, arith.ValueOf(b, terms), ir.I32, false)
	correction.yield = func(b *ir.Builder, values, old []*ir.Value) []*ir.Value {
		sum := old[0]
		for pair := range slices.Chunk(values, 2) {
			sum = b.Value(arith.SubI, sum, b.Value(arith.MulI, pair[0], pair[1]))
		}
		if x.zeroPoint != nil && y.zeroPoint != nil {
			sum = b.Value(arith.AddI, sum, b.Value(arith.MulI, count, b.Value(arith.MulI, values[0], values[2])))
		}
		return []*ir.Value{sum}
	}
	product := s.build(b, excerpt{loops: s.running, values: []*ir.Value{x.extended, y.extended}, outputs: output,
		yield: func(b *ir.Builder, values, old []*ir.Value) []*ir.Value {
			return []*ir.Value{b.Value(arith.AddI, old[0], b.Value(arith.MulI, values[0], values[1]))}
		}})
	linalg.CopyNotes(op, product)
	unlessEmpty(b, s.sizesOf(s.reductions()), func(b *ir.Builder) { s.build(b, correction) })
	op.Erase()
}

// factorOf describes a factor that moves along every reduction, and is a constant or is read often enough to repay a pass of its own.
func (s source) factorOf(v *ir.Value) (f factor, ok bool) {
	if difference := v.DefinedBy(arith.SubI); difference != nil {
		v, f.zeroPoint = difference.Operand(0), difference.Operand(1)
	} else if sum := v.DefinedBy(arith.AddI); sum != nil {
		if offset, isConstant := ir.ConstantInt(sum.Operand(1)); isConstant {
			v, f.zeroPoint = sum.Operand(0), arith.Int(ir.Before(s.Op), ir.I32, int64(-int32(offset)))
		}
	}
	extend := v.Op()
	if extend == nil || extend.Def != arith.ExtSI && extend.Def != arith.ExtUI {
		return f, false
	}
	f.extended, f.input = v, slices.Index(s.Body.Args()[:s.Inputs], extend.Operand(0))
	if bits := extend.Operand(0).Type().Bits(); f.input < 0 || bits != 8 && bits != 16 {
		return f, false
	}
	isPaid := s.constantOf(f.input) != nil || s.reuse(s.loops[v]) == leastReuse
	return f, isPaid && s.reductions()&^s.loops[v] == 0 && s.reductions()&s.loops[f.zeroPoint] == 0
}

// constantOf returns the elements of an input that is a constant, if each of its subscripts is a loop.
func (s source) constantOf(input int) *ir.DenseAttr {
	o := s.Operands[input]
	if loops, ok := o.OwnLoops(); !ok || !o.IsBuffer() || len(loops) < len(o.Map.Results) {
		return nil
	}
	return memref.ConstantOf(o.Value)
}

// sumOf returns the sums of a factor along the reductions. Those of a constant are taken here and now.
func (s source) sumOf(b *ir.Builder, f factor) nest.Operand {
	constant := s.constantOf(f.input)
	if constant == nil {
		return s.sum(b, excerpt{loops: s.loops[f.extended], values: []*ir.Value{f.extended}}, s.reductions(), arith.AddI, arith.Int(b, ir.I32, 0))
	}
	loops, _ := s.Operands[f.input].OwnLoops()
	shape := constant.Type().Shape()
	var kept []int
	var keptShape []int64
	for dim, l := range loops {
		if (s.running &^ s.reductions()).has(l) {
			kept, keptShape = append(kept, l), append(keptShape, shape[dim])
		}
	}
	t, elem, unsigned := ir.TensorType(ir.I32, keptShape...), constant.Type().Elem(), f.extended.Op().Def == arith.ExtUI
	sums := constant.Derived(t, fmt.Sprint("sums along ", constant.Type(), loops, kept, unsigned), func(to, from []byte) {
		elements, next, mask := ir.Dense(constant.Type(), from), int64(0), int64(-1)
		if unsigned {
			mask = 1<<elem.Bits() - 1
		}
		var add func(dim int, at int64)
		add = func(dim int, at int64) {
			if dim == len(shape) {
				binary.LittleEndian.PutUint32(to[4*at:], binary.LittleEndian.Uint32(to[4*at:])+uint32(elements.Int(next)&mask))
				next++
				return
			}
			step := int64(0)
			if slices.Contains(kept, loops[dim]) {
				at, step = at*shape[dim], 1
			}
			for i := range shape[dim] {
				add(dim+1, at+i*step)
			}
		}
		add(0, 0)
	})
	return nest.Operand{Value: memref.BuildConstantGlobal(b, sums), Map: ir.ProjectionMap(len(s.sizes), kept...)}
}
