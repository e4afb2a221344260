package transform

import (
	"errors"
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// FuseSlice replaces a slice of a linalg op's result by an op that computes just that part, and returns it:
//
//	%m = linalg.matmul ins(%a, %b) outs(%c)
//	%t = tensor.extract_slice %m[%i : 8, :]   =>   %t = linalg.matmul ins(%a[%i : 8, :], %b) outs(%c[%i : 8, :])
//
// That is legal because tensors are values. The slice may instead be of a tensor that holds the op's
// destination, as a loop's argument does. The new op then starts from the slice, which stays.
func FuseSlice(result *ir.Value, slice *ir.Op) (*ir.Op, error) {
	if IsBoxwise(result.Op()) {
		return fuseBoxwise(result, slice)
	}
	spans, err := spansOf(result, slice)
	if err != nil {
		return nil, err
	}
	return replaceSlice(slice, result.Index(), func(b *ir.Builder) *ir.Op {
		whole := b.Clone(result.Op(), nil)
		defer whole.Erase()
		var divisions []Division
		for _, sp := range spans {
			divisions = append(divisions, Division{Loop: sp.Loop})
		}
		part := Slice(b, divisible(whole, divisions), spans...).Core
		if output := &part.Outputs()[result.Index()]; slice.Operand(0) != result {
			output.Value = shapedLike(b, slice.Result(0), output.Value)
		}
		return part.Build(b)
	}), nil
}

// replaceSlice has the users of a slice use a result of the op that a function builds, which may itself use the slice.
func replaceSlice(slice *ir.Op, result int, build func(b *ir.Builder) *ir.Op) *ir.Op {
	uses, b := slices.Collect(slice.Result(0).Uses()), ir.After(slice)
	fused := build(b)
	tile := shapedLike(b, fused.Result(result), slice.Result(0))
	for _, use := range uses {
		use.Set(tile)
	}
	if !slice.IsUsed() {
		slice.Erase()
	}
	return fused
}

func isWhole(box tensor.Slice, dim int, t *ir.Type) bool {
	return box.Offsets[dim].Is(0) && box.Strides[dim].Is(1) && box.Sizes[dim].Is(t.Dim(dim))
}

// shapedLike gives a tensor the type of another that has the same elements, but for dimensions of size one.
func shapedLike(b *ir.Builder, v, like *ir.Value) *ir.Value {
	if v.Type().Rank() != like.Type().Rank() {
		v = tensor.BuildReshape(b, v, tensor.Sizes(b, like))
	}
	return tensor.BuildCast(b, v, like.Type())
}

// spansOf returns the parts of an op's loops that compute a slice of its result.
func spansOf(result *ir.Value, slice *ir.Op) (spans []Span, err error) {
	s, ok := linalg.View(result.Op())
	if !ok {
		return nil, errors.New("it is no linalg op")
	}
	box := tensor.SliceOf(slice)
	for dim, e := range s.OutputMap(result.Index()).Results {
		loop, isLoop := e.AsDim()
		isRepeated := slices.ContainsFunc(spans, func(sp Span) bool { return sp.Loop == loop })
		switch {
		case isWhole(box, dim, result.Type()):
		case !isLoop || isRepeated || !box.Strides[dim].Is(1):
			return nil, errors.New("the slice is not what a range of its steps computes")
		default:
			spans = append(spans, Span{Loop: loop, Offset: box.Offsets[dim], Size: box.Sizes[dim]})
		}
	}
	for op := range s.Body.Ops() {
		if op.Effects() != 0 {
			return nil, errors.New("its body has effects")
		}
	}
	for _, o := range nest.StageOf(s.Op).Outputs() {
		if _, isPlain := o.OwnLoops(); !isPlain {
			return nil, errors.New("the subscripts of its results are not plain loops")
		}
	}
	return spans, nil
}
