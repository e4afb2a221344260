package nest

import (
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
)

// packConstants does the work of pack-operands at compile time, for the whole of a
// constant. The blocks that tile-caches then takes of it must be whole panels.
func packConstants(b *ir.Builder, n *nest) bool {
	p, core := n.edit(), &n.stages[n.core]
	if p.Vector >= 0 && p.BlockSize(p.Vector)%p.Tile[p.Vector] != 0 {
		return false
	}
	before, form := len(p.Pack), n.plannedForm()
	p.Pack = slices.DeleteFunc(slices.Clone(p.Pack), func(i int) bool {
		if p.group > 1 {
			return form.group > 1 && n.packConstantGroups(b, i, form)
		}
		constant := memref.ConstantOf(core.operands[i].value)
		if !isKnown(constant) {
			return false
		}
		l := n.packedLayout(b, core.operands[i])
		shape, _ := ir.SplitSizes(l.shape(b))
		core.operands[i] = l.in(n, memref.BuildConstantGlobal(b, l.apply(constant, shape)))
		return true
	})
	if len(p.Pack) == before {
		return false
	}
	n.emit(b)
	return true
}

// apply returns the constant's elements in the layout. The unused lanes of the last panel are zero.
func (l layout) apply(constant *ir.DenseAttr, shape []int64) *ir.DenseAttr {
	t := ir.TensorType(constant.Type().Elem(), shape...)
	if constant.IsSplat() {
		return constant.Reshape(t)
	}
	size := int64(t.Elem().Bytes())
	c := permutation{from: constant.Data(), to: make([]byte, t.NumElements()*size), size: size, shape: shape, panelDim: -1}
	sourceStrides := l.source.strides(len(l.loops))
	for dim, e := range l.index.Results {
		switch e.Kind {
		case ir.AffineDim:
			c.strides = append(c.strides, sourceStrides[e.Value])
		case ir.AffineFloorDiv:
			c.strides, c.panelDim, c.columns = append(c.strides, sourceStrides[e.Left.Value]*e.Right.Value), dim, l.sizes[e.Left.Value].Const
		default:
			c.strides = append(c.strides, sourceStrides[e.Left.Value])
		}
	}
	start := int64(0)
	for dim, stride := range ir.RowMajorStrides(constant.Type().Shape()) {
		if e := l.source.index.Results[dim]; e.Kind == ir.AffineConst {
			start += e.Value * stride
		}
	}
	c.copy(0, start, shape[len(shape)-1])
	return ir.Dense(t, c.to)
}

// permutation fills a dense array, in order, from strided positions of another.
type permutation struct {
	from, to       []byte
	filled, size   int64 // in bytes
	shape, strides []int64
	panelDim       int   // the dimension that counts panels, or -1
	columns        int64 // in all the panels together
}

// copy fills one subarray. Only the first lanes of each innermost row exist in the source.
func (c *permutation) copy(dim int, source, lanes int64) {
	width := c.shape[len(c.shape)-1]
	if dim < len(c.shape)-1 {
		for i := range c.shape[dim] {
			if dim == c.panelDim {
				lanes = min(width, c.columns-i*width)
			}
			c.copy(dim+1, source+i*c.strides[dim], lanes)
		}
		return
	}
	row, step := c.to[c.filled:], c.strides[dim]*c.size
	c.filled += width * c.size
	for i, at := int64(0), source*c.size; i < lanes; i, at = i+1, at+step {
		if c.size == 4 {
			*(*[4]byte)(row[4*i:]) = [4]byte(c.from[at:])
		} else {
			copy(row[i*c.size:], c.from[at:at+c.size])
		}
	}
}
