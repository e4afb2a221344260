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
	spans, err := spansOf(result, slice)
	if err != nil {
		return nil, err
	}
	uses := slices.Collect(slice.Result(0).Uses())
	b := ir.After(slice)
	whole := b.Clone(result.Op(), nil)
	var divisions []Division
	for _, sp := range spans {
		divisions = append(divisions, Division{Loop: sp.Loop})
	}
	part := Slice(b, divisible(whole, divisions), spans...).Core
	if output := &part.Outputs()[result.Index()]; slice.Operand(0) != result {
		output.Value = shapedLike(b, slice.Result(0), output.Value)
	}
	fused := part.Build(b)
	tile := shapedLike(b, fused.Result(result.Index()), slice.Result(0))
	for _, use := range uses {
		use.Set(tile)
	}
	whole.Erase()
	if !slice.IsUsed() {
		slice.Erase()
	}
	return fused, nil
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
		isWhole := box.Offsets[dim].Is(0) && box.Strides[dim].Is(1) && box.Sizes[dim].Is(result.Type().Dim(dim))
		isRepeated := slices.ContainsFunc(spans, func(sp Span) bool { return sp.Loop == loop })
		switch {
		case isWhole:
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
