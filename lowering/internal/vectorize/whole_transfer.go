package vectorize

import (
	"errors"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// transfer describes the access to operand i by a vector with a dimension for each of some loops.
func (w *whole) transfer(i int, loops []int) vector.Transfer {
	m, base := w.Maps[i], w.Op.Operand(i)
	t := vector.Transfer{Base: base, Map: ir.Map(len(m.Results), slices.Repeat([]*ir.AffineExpr{ir.ConstExpr(0)}, len(loops))...)}
	t.InBounds = slices.Repeat([]bool{true}, len(loops))
	box, isView := tensor.Box(make([]ir.Size, len(m.Results)), slices.Repeat([]ir.Size{ir.StaticSize(1)}, len(m.Results))), false
	for dim, e := range m.Results {
		factors, start, _ := e.Linear(m.Dims)
		if w.window != nest.None {
			start += factors[w.window] * w.offset
		}
		box.Offsets[dim] = ir.StaticSize(start)
		for at, loop := range loops {
			if factors[loop] != 0 {
				t.Map.Results[at], t.InBounds[at] = ir.DimExpr(dim), !w.isPartial[loop]
				box.Sizes[dim], box.Strides[dim] = w.sizes[loop], ir.StaticSize(factors[loop])
				isView = isView || factors[loop] > 1
			}
		}
	}
	// A transfer has no strides of its own.
	if isView && base.Type().IsTensor() {
		t.Base, box.Offsets = tensor.BuildExtractSlice(w.b, base, box), make([]ir.Size, len(m.Results))
	} else if isView {
		t.Base, box.Offsets = memref.BuildSubView(w.b, base, box), make([]ir.Size, len(m.Results))
	}
	t.Indices = arith.ValuesOf(w.b, box.Offsets)
	return t
}

// read returns operand i along some loops. Beyond its sizes the lanes hold the padding, or else zero. One that moves along none is a scalar.
func (w *whole) read(i int, loops []int, padding ir.Attr) *ir.Value {
	operand := w.Op.Operand(i)
	if !operand.Type().IsShaped() {
		return operand
	}
	t, elem := w.transfer(i, loops), operand.Type().Elem()
	switch moves := slices.ContainsFunc(loops, w.Maps[i].UsesDim); {
	case !moves && operand.Type().IsTensor():
		return tensor.BuildExtract(w.b, t.Base, t.Indices...)
	case !moves:
		return memref.BuildLoad(w.b, t.Base, t.Indices...)
	}
	if t.Padding = arith.Zero(w.b, elem); padding != nil {
		t.Padding = arith.BuildConstant(w.b, padding)
	}
	if source, value := w.unpadded(t.Base); source != nil && !slices.Contains(t.InBounds, false) && runsAlongAll(t) {
		t.Base, t.Padding = source, value
		for at, e := range t.Map.Results {
			t.InBounds[at] = e.Kind == ir.AffineConst || source.Type().Dim(int(e.Value)) == w.lanes[loops[at]]
		}
	}
	return t.Build(w.b, w.shape(loops).WithElem(elem)).Result(0)
}

// runsAlongAll reports whether a transfer starts at the origin, and has a dimension for each one of its base.
func runsAlongAll(t vector.Transfer) bool {
	for dim, index := range t.Indices {
		if !ir.SizeOf(index).Is(0) || !t.Map.UsesDim(dim) {
			return false
		}
	}
	return true
}

// unpadded returns what a tensor is made from by padding its ends with one value, which a read can do as well. Otherwise it returns nil.
func (w *whole) unpadded(v *ir.Value) (source, padding *ir.Value) {
	if !v.Type().IsTensor() {
		return nil, nil
	}
	pad := tensor.Uncast(v).DefinedBy(tensor.Pad)
	if pad == nil {
		return nil, nil
	}
	low, _ := tensor.Padding(pad)
	if padding = tensor.PadValue(w.b, pad); padding == nil || slices.ContainsFunc(low, func(size ir.Size) bool { return !size.Is(0) }) {
		return nil, nil
	}
	return pad.Operand(0), padding
}

// write stores the value of an output, and returns the tensor that results, if it is one.
func (w *whole) write(output int, v *ir.Value) *ir.Value {
	t := w.transfer(len(w.Inputs)+output, w.resultLoops(output))
	switch {
	case !v.Type().IsVector() && t.Base.Type().IsTensor():
		return tensor.BuildInsert(w.b, v, t.Base, t.Indices...)
	case !v.Type().IsVector():
		memref.BuildStore(w.b, v, t.Base, t.Indices...)
		return nil
	}
	t.Vector = v
	op := t.Build(w.b, nil)
	if len(op.Results()) == 0 {
		return nil
	}
	// If the padding is only cut off again, the write can go to what was padded.
	source, _ := w.unpadded(t.Base)
	if use := w.Op.Result(output).OnlyUse(); source != nil && use != nil && w.isCutBackTo(use.Op(), source) && runsAlongAll(t) {
		t.Base, t.InBounds = source, make([]bool, len(t.InBounds))
		use.Op().ReplaceWith(tensor.BuildCast(w.b, t.Build(w.b, nil).Result(0), use.Op().Result(0).Type()))
	}
	return op.Result(0)
}

func (w *whole) isCutBackTo(op *ir.Op, source *ir.Value) bool {
	if op.Def != tensor.ExtractSlice || op.Result(0).Type().Rank() != source.Type().Rank() {
		return false
	}
	box := tensor.SliceOf(op)
	for dim, size := range w.numbers.Sizes(box.Sizes) {
		if !box.Offsets[dim].Is(0) || !box.Strides[dim].Is(1) || !size.Equal(w.numbers.Dim(source, dim)) {
			return false
		}
	}
	return true
}

// Padding replaces a tensor.pad that adds one value at the ends by a read and a write of vectors with so many lanes.
func Padding(pad *ir.Op, lanes []int64) error {
	w, result := &whole{b: ir.Before(pad)}, pad.Result(0).Type()
	if lanes == nil {
		lanes = result.Shape()
	}
	source, value := w.unpadded(pad.Result(0))
	if source == nil || !result.IsStatic() || !slices.Equal(lanes, result.Shape()) || result.Rank() == 0 || result.NumElements() == 0 || result.NumElements() > ir.MaxVectorElements {
		return errors.New("it must add one value at the ends, up to static sizes that are those of the vector")
	}
	t := vector.Transfer{Base: source, Padding: value, Map: ir.IdentityMap(result.Rank()), InBounds: make([]bool, result.Rank())}
	t.Indices = arith.ValuesOf(w.b, make([]ir.Size, result.Rank()))
	t.Vector = t.Build(w.b, ir.VectorType(result.Elem(), lanes...)).Result(0)
	t.Base, t.Padding, t.InBounds = tensor.BuildEmptyOfType(w.b, result, ir.JoinSizes(lanes, nil)), nil, slices.Repeat([]bool{true}, result.Rank())
	pad.ReplaceWith(t.Build(w.b, nil).Result(0))
	return nil
}
