package onnx

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// Quantizers leave a model's float operators as they are, between pairs of QuantizeLinear and DequantizeLinear.
// A product of two tensors that were just dequantized is computed on their bytes, which is exact, and is scaled once:
//
//	Σ (x − a)·s · (w − b)·t   =   s·t · Σ (x − a)·(w − b)

// A quantized tensor is (bytes − zero)·scale. The other two broadcast to the bytes, and zero is nil if it is 0.
type quantized struct {
	bytes, zero, scale tensor
	// grid is set if the whole tensor has one scale and one zero point, and they are known.
	grid *grid
}

// A grid is the floats that the bytes of a type stand for. They rise with the bytes, and none is a denormal or infinite.
type grid struct {
	elem        *ir.Type
	scale, zero float64
}

// gridOf returns the grid of a QuantizeLinear or a DequantizeLinear, or nil.
func (n *node) gridOf(elem *ir.Type) *grid {
	isOneNumber := func(c *Constant) bool { return c != nil && c.Elem != nil && c.len() == 1 }
	scale := n.value(1).known
	if !isOneNumber(scale) || scale.Elem != ir.F32 || n.has(2) && !isOneNumber(n.value(2).known) {
		return nil
	}
	g := &grid{elem: elem, scale: scale.floats()[0]}
	if n.has(2) {
		g.zero = n.value(2).known.floats()[0]
	}
	if !(g.scale > 0x1p-100 && g.scale < 0x1p100) {
		return nil
	}
	return g
}

// value returns the floats that the bytes stand for.
func (q quantized) value(n *node) *value {
	return &value{tensor: n.mul(n.Cast(q.centred(n), ir.F32), q.scale), dequantized: &q}
}

// picking lists the operators whose first output is some of the elements of their first input.
var picking = []string{"MaxPool", "GlobalMaxPool", "Gather", "Slice", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "DepthToSpace", "SpaceToDepth"}

// pickBytes builds such an operator on the bytes that its input was dequantized from. It returns nil if it cannot.
func (n *node) pickBytes(op operator) []*value {
	if n.def.domain != "" || !slices.Contains(picking, n.def.name) || !n.has(0) || n.in[0].dequantized == nil || n.in[0].dequantized.grid == nil {
		return nil
	}
	q, other := *n.in[0].dequantized, *n
	other.in = replaced(n.in, 0, &value{tensor: q.bytes})
	results := op(&other)
	q.bytes = n.tensorOf(results[0])
	return replaced(results, 0, q.value(n))
}

// quantizedInput returns an input with its zero point, and no scale.
func (n *node) quantizedInput(i, zero int, axis int64) *quantized {
	q := &quantized{bytes: n.x(i)}
	isZero := func(c *Constant) bool {
		return c != nil && c.Elem != nil && !slices.ContainsFunc(c.Data, func(b byte) bool { return b != 0 })
	}
	if n.has(zero) && !isZero(n.in[zero].known) {
		q.zero = n.parameter(zero, q.bytes, axis)
	}
	return q
}

func (n *node) quantizedImage(zero int) *quantized {
	n.image(0)
	return n.quantizedInput(0, zero, 1)
}

// centred returns the bytes less the zero point, in 32 bits.
func (q quantized) centred(n *node) tensor {
	x := n.Cast(q.bytes, ir.I32)
	if q.zero == nil {
		return x
	}
	return n.sub(x, n.Cast(q.zero, ir.I32))
}

// mostByteTerms is how many products of two bytes less their zero points an i32 can sum.
const mostByteTerms = (1<<31 - 1) / (255 * 255)

// quantizedFactors returns the first two inputs if they are dequantized, with one scale for the
// first, and for the second one or one for each along the axis that the product keeps.
func (n *node) quantizedFactors(kept int) (x, w *quantized, ok bool) {
	x, w = n.value(0).dequantized, n.value(1).dequantized
	if x == nil || w == nil || x.scale.Rank() > 0 || x.zero != nil && x.zero.Rank() > 0 || w.bytes.Rank() < 2 {
		return nil, nil, false
	}
	terms, isStatic := elementCount(replaced(w.bytes.Shape(), kept))
	isPerResult := func(p tensor) bool {
		if p == nil || p.Rank() == 0 {
			return true
		}
		axis := kept - (w.bytes.Rank() - p.Rank())
		count, isStatic := elementCount(p.Shape())
		return isStatic && axis >= 0 && p.Shape()[axis] == count
	}
	return x, w, isStatic && terms <= mostByteTerms && isPerResult(w.scale) && isPerResult(w.zero)
}

// rescaled returns the floats that some sums stand for, whose channels lie along an axis.
func (n *node) rescaled(sums tensor, x, w *quantized, axis int) tensor {
	n.hasRescaled = true
	scale := w.scale
	if scale.Rank() > 0 {
		scale = n.along(n.flat(scale), axis, sums.Rank())
	}
	return n.mul(n.Cast(sums, ir.F32), n.mul(x.scale, scale))
}

// convolveBytes pads the image while it is still bytes.
func (n *node) convolveBytes(image, filter *quantized) tensor {
	if image.zero != nil && image.zero.Rank() > 0 {
		return n.convolve(image.centred(n), filter.centred(n))
	}
	w, padding := n.filterWindow(image.bytes, filter.bytes), integer(0)
	if image.zero != nil {
		padding = image.zero
	}
	padded := quantized{bytes: n.padded(image.bytes, w, padding, padding), zero: image.zero}
	return n.Conv(padded.centred(n), filter.centred(n), int(n.int("group", 1)), w.unpadded())
}
