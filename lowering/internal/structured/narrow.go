package structured

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/ir"
)

// narrowPass halves the weights that a product of floats has to read, if they are a constant whose range fits 4 bits:
//
//	y[n] += x[k] * float(w[k, n])   =>   y[n] += x[k] * float(least + (packed[k floordiv 2, n] >> shifts[k mod 2] & 15))
var narrowPass = &ir.Pass{
	Name:    "pack-small-weights",
	Summary: "Keeps a product's constant integers two to a byte, if their range allows.",
	Run: func(module *ir.Op, _ ir.Options) error {
		eachGeneric(module, func(s linalg.Structured) {
			if c, _ := s.Contraction(); c.Product != nil && c.Product.Result(0).Type().IsFloat() {
				narrowWeights(s)
			}
		})
		return nil
	},
}

// fewestNarrowed is the size of the smallest data cache. Fewer weights cost nothing to read again.
const fewestNarrowed = 32 << 10

func narrowWeights(s linalg.Structured) {
	for _, input := range s.Inputs {
		producer, ok := producerOf(input)
		if ok && isElementwise(producer) && input.OnlyUse() != nil && canFuse(producer, s) && slices.ContainsFunc(producer.Inputs, isSmallConstant) {
			fuse(producer, s.Op)
			s, _ = linalg.View(s.Op)
			break
		}
	}
	i := slices.IndexFunc(s.Inputs, isSmallConstant)
	if i < 0 {
		return
	}
	loop := s.NumLoops() - 1
	for loop >= 0 && (!s.Reduction[loop] || s.Maps[i].Position(loop) < 0) {
		loop--
	}
	if _, isPlain := s.Maps[i].Projection(); !isPlain || loop < 0 || s.StaticSize(loop)%2 != 0 {
		return
	}
	weights, dim := ir.ConstantOf(s.Inputs[i]).(*ir.DenseAttr), s.Maps[i].Position(loop)
	subscripts := slices.Clone(s.Maps[i].Results)
	subscripts[dim] = subscripts[dim].FloorDiv(2)

	list := editInputs(s)
	if !list.canRemove(i) {
		return
	}
	s.Op.Remarkf("fusion", "reads its weights two to a byte")
	least, _ := weights.ByteRange()
	both := list.element(arith.BuildConstant(ir.Before(s.Op), packPairs(weights, dim, least)), ir.Map(s.NumLoops(), subscripts...))
	shifts := arith.BuildConstant(ir.Before(s.Op), ir.Dense(ir.TensorType(ir.I8, 2), []byte{0, 4}))
	b, shift := ir.AtStart(s.Body, s.Op.Loc), list.element(shifts, ir.Map(s.NumLoops(), ir.DimExpr(loop).Mod(2)))
	half := b.Value(arith.AndI, b.Value(arith.ShRUI, both, shift), arith.Int(b, ir.I8, 15))
	s.Body.Arg(i).ReplaceUses(arith.Convert(b, b.Value(arith.AddI, half, arith.Int(b, ir.I8, int64(least))), weights.Type().Elem(), false))
	list.commit()
	s, _ = linalg.View(s.Op)
	splitDivisions(s)
}

func isSmallConstant(v *ir.Value) bool {
	c, _ := ir.ConstantOf(v).(*ir.DenseAttr)
	if c == nil || !c.HasData() || c.IsSplat() || c.Len() < fewestNarrowed || c.Type().Elem() != ir.I8 && c.Type().Elem() != ir.IntType(4) {
		return false
	}
	least, greatest := c.ByteRange()
	return int(greatest)-int(least) < 1<<4
}

// packPairs returns the bytes that hold neighbours along a dimension, less the least of all.
func packPairs(weights *ir.DenseAttr, dim int, least int8) *ir.DenseAttr {
	shape := slices.Clone(weights.Type().Shape())
	shape[dim] /= 2
	t, stride := ir.TensorType(ir.I8, shape...), ir.RowMajorStrides(shape)[dim]
	return weights.Derived(t, fmt.Sprint("pairs ", t, dim, least), func(to, from []byte) {
		for at := int64(0); at < int64(len(to)); at += stride {
			low, high := from[2*at:][:stride], from[2*at+stride:][:stride]
			for k := range stride {
				to[at+k] = (low[k]-byte(least))&15 | (high[k]-byte(least))<<4
			}
		}
	})
}
