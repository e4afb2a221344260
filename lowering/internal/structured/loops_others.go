package structured

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/ir"
)

// The pipeline has no use for the other kinds of loops, but MLIR's users ask for them.

// ToAffineLoops gives an op plain loops if its sizes could not be the symbols of affine ones.
func ToAffineLoops(s linalg.Structured) {
	if s.Op.Parent().Def != fn.Func && slices.Contains(s.StaticSizes(), ir.Dynamic) {
		ToLoops(s)
		return
	}
	b := ir.Before(s.Op)
	var ivs []*ir.Value
	for _, size := range s.Sizes(b) {
		body := affine.BuildFor(b, size).Body()
		b, ivs = ir.Before(body.Last()), append(ivs, body.Arg(0))
	}
	elements := slices.Clone(s.Op.Operands())
	for i, operand := range elements {
		if operand.Type().IsMemRef() && s.Body.Arg(i).IsUsed() {
			elements[i] = affine.BuildLoad(b, operand, s.Maps[i], ivs...)
		}
	}
	replaceIndices(s, func(_ *ir.Builder, loop int) *ir.Value { return ivs[loop] })
	for i, element := range b.Inline(s.Body, elements...) {
		affine.BuildStore(b, element, s.Outputs[i], s.OutputMap(i), ivs...)
	}
	s.Op.Erase()
}

// ToParallelLoops puts outermost the parallel loops that have elements of their own in each output.
func ToParallelLoops(s linalg.Structured) {
	b := ir.Before(s.Op)
	point := s.Sizes(b)
	var loops [2][]int // the parallel ones, and the others
	var sizes [2][]ir.Size
	for loop, size := range point {
		kind := 0
		if bodyEffects(s) != 0 || slices.ContainsFunc(s.Maps[len(s.Inputs):], func(m *ir.AffineMap) bool { return m.Position(loop) < 0 }) {
			kind = 1
		}
		loops[kind], sizes[kind] = append(loops[kind], loop), append(sizes[kind], size)
	}
	if loops[0] == nil {
		ToLoops(s)
		return
	}
	scf.BuildParallel(b, scf.UpTo(sizes[0]...), nil, nil, func(b *ir.Builder, outer []*ir.Value) []*ir.Value {
		return scf.BuildNest(b, scf.UpTo(sizes[1]...), nil, func(b *ir.Builder, inner, _ []*ir.Value) []*ir.Value {
			for i, iv := range slices.Concat(outer, inner) {
				point[slices.Concat(loops[0], loops[1])[i]] = ir.Size{Value: iv}
			}
			buildIteration(b, s, point)
			return nil
		})
	})
	s.Op.Erase()
}
