package transform

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/ir"
)

// packConstant packs all of input i at compile time, and has the core read its block of that.
// It declines unless the input is a constant whose blocks are whole panels and whole words.
func (p *packer) packConstant(i int) bool {
	b, whole := ir.Before(p.Op), p.operands[i]
	constant := memref.ConstantOf(whole.Value)
	if constant == nil || whole.HasWindow() || p.splitsPanels() {
		return false
	}
	l := p.layoutOf(b, whole, p.sizes, p.panelWidth(constant))
	block := func(value *ir.DenseAttr, subscripts *ir.AffineMap) nest.Operand {
		return sliceOperand(b, l.within(p.n, nest.Operand{Value: constantLike(whole.Value, value), Map: subscripts}), p.Spans, nil)
	}
	if p.dot == noDot {
		p.n.Core.Operands[i] = block(l.arrange(b, constant), l.subscripts)
		return true
	}

	// The core's last loop now counts words, but the spans still count terms.
	perWord := make([]*ir.AffineExpr, len(l.loops))
	perWord[len(perWord)-1] = ir.DimExpr(len(perWord) - 1).FloorDiv(p.dot.Group)
	words := l
	words.subscripts = l.subscripts.Replace(perWord, nil, len(perWord), 0)
	part := block(words.arrangeWords(b, p.fields(constant, i), p.dot.Group), words.subscripts)
	p.n.Core.Operands[i] = l.within(p.n, nest.Operand{Value: part.Value, Map: l.subscripts})
	if p.dot.flipped == 1-i {
		sums := p.sumConstant(b, l, constant, i)
		if len(p.n.Start) == 0 {
			p.n.First = p.isFirst(b, p.n)
		}
		p.n.Start = append(p.n.Start, p.subtract(block(sums, ir.IdentityMap(sums.Type().Rank()))))
	}
	return true
}

// splitsPanels reports whether a block may end within a panel or a word.
func (p *packer) splitsPanels() bool {
	return slices.ContainsFunc(p.Spans, func(sp Span) bool {
		return sp.Loop == p.n.Schedule.Vector && sp.Multiple%p.tileWidth() != 0 || sp.Loop == len(p.sizes)-1 && sp.Multiple%p.dot.Group != 0
	})
}

// sourceOf returns all of input i, as a copy is to read it. Weights that are prepared at run time
// lie as they would if they were not, so that they too are shared with the kernel for one row.
func (p *packer) sourceOf(i int) nest.Operand {
	whole := p.operands[i]
	constant := memref.ConstantOf(whole.Value)
	if constant == nil || !whole.Moves(p.n.Schedule.Vector) || whole.HasWindow() || p.splitsPanels() || !p.isShared(constant) {
		return whole
	}
	b := ir.Before(p.Op)
	l := p.layoutOf(b, whole, p.sizes, p.panelWidth(constant))
	return l.within(p.n, nest.Operand{Value: constantLike(whole.Value, l.arrange(b, constant)), Map: l.subscripts})
}

// panelWidth gives the weights of a product panels of one vector, which tiles of any width can read side by side.
// So the kernel for one row and the kernel for many have the same bytes, and share them.
func (p *packer) panelWidth(constant *ir.DenseAttr) int64 {
	if p.isShared(constant) {
		return p.n.Schedule.Lanes
	}
	return p.tileWidth()
}

func (p *packer) isShared(constant *ir.DenseAttr) bool {
	return constant.Len() >= fewestShared && p.tileWidth()%p.n.Schedule.Lanes == 0 && !slices.ContainsFunc(p.operands, nest.Operand.HasWindow)
}

// fewestShared elements are a few pages, the least that sharing could give back.
const fewestShared = 1 << 12

// fields returns the elements of a constant input as they are within words: extended, or flipped.
func (p *packer) fields(constant *ir.DenseAttr, i int) *ir.DenseAttr {
	t := constant.Type().WithElem(ir.IntType(32 / int(p.dot.Group)))
	unsigned, flip := p.isUnsigned(i), byte(0)
	if p.dot.flipped == i {
		flip = 0x80
	}
	if t == constant.Type() && flip == 0 {
		return constant
	}
	convert := func(to, from []byte) {
		for k := range t.NumElements() {
			if element := byteAt(from, k); t.Elem() == ir.I16 {
				binary.LittleEndian.PutUint16(to[2*k:], uint16(extended(element, unsigned)))
			} else {
				to[k] = element ^ flip
			}
		}
	}
	return constant.Derived(t, fmt.Sprint("fields ", t, unsigned, flip), convert)
}

// byteAt returns element k of a constant's stored bytes, which are one if it is a splat.
func byteAt(stored []byte, k int64) byte { return stored[min(k, int64(len(stored)-1))] }

func extended(element byte, unsigned bool) int32 {
	if unsigned {
		return int32(element)
	}
	return int32(int8(element))
}

// sumConstant is [packer.sumBlock] for the whole of a constant y, at compile time.
func (p *packer) sumConstant(b *ir.Builder, l layout, y *ir.DenseAttr, i int) *ir.DenseAttr {
	t := int32(-128)
	if p.dot.unsigned == p.dot.flipped {
		t = 128
	}
	l.subscripts = ir.IdentityMap(len(l.loops))
	rows, unsigned := l.arrange(b, y), p.isUnsigned(i)
	parallel, _ := slices.BinarySearch(l.loops, p.n.Parallel())
	sumsType := ir.TensorType(ir.I32, rows.Type().Shape()[:parallel]...)
	terms := rows.Len() / sumsType.NumElements()
	return rows.Derived(sumsType, fmt.Sprint("sums ", rows.Type(), terms, t, unsigned), func(sums, elements []byte) {
		for row := range sumsType.NumElements() {
			var sum int32
			for k := range terms {
				sum += extended(byteAt(elements, row*terms+k), unsigned)
			}
			binary.LittleEndian.PutUint32(sums[4*row:], uint32(t*sum))
		}
	})
}

// arrangeWords is [layout.arrange] for a layout whose last loop is divided by the group. The members of each group make a word.
func (l layout) arrangeWords(b *ir.Builder, fields *ir.DenseAttr, group int64) *ir.DenseAttr {
	shape, _ := ir.SplitSizes(l.shape(b))
	member := ir.DimExpr(len(l.loops) - 1).Mod(group)
	l.subscripts = ir.Map(len(l.loops), append(slices.Clone(l.subscripts.Results), member)...)
	return l.permuted(b, fields, ir.TensorType(ir.I32, shape...))
}

// arrange returns a constant's elements in the layout. The unused lanes of the last panel are zero.
func (l layout) arrange(b *ir.Builder, constant *ir.DenseAttr) *ir.DenseAttr {
	shape, _ := ir.SplitSizes(l.shape(b))
	t := ir.TensorType(constant.Type().Elem(), shape...)
	if constant.IsSplat() {
		return constant.Reshape(t)
	}
	return l.permuted(b, constant, t)
}

func (l layout) permuted(b *ir.Builder, constant *ir.DenseAttr, t *ir.Type) *ir.DenseAttr {
	shape, _ := ir.SplitSizes(l.shape(b))
	c := permutation{size: int64(constant.Type().Elem().Bytes())}
	c.left, _ = ir.SplitSizes(l.sizes)
	strides, start := l.source.Strides(len(l.loops)), int64(0)
	for dim, stride := range ir.RowMajorStrides(constant.Type().Shape()) {
		if e := l.source.Map.Results[dim]; e.Kind == ir.AffineConst {
			start += e.Value * stride
		}
	}
	if constant.IsSplat() {
		strides, start = make([]int64, len(strides)), 0
	}
	packedStrides := ir.RowMajorStrides(shape)
	for dim, e := range l.subscripts.Results {
		a := axis{loop: int(e.Value), steps: 1, count: shape[dim], to: packedStrides[dim] * c.size}
		if e.Kind != ir.AffineDim {
			a.loop = int(e.Left.Value)
		}
		if e.Kind == ir.AffineFloorDiv {
			a.steps = e.Right.Value
		}
		a.from = strides[a.loop] * a.steps * c.size
		c.axes = append(c.axes, a)
	}
	return c.of(constant, start, t)
}

// permutation fills a dense array, in order, from strided positions of another.
type permutation struct {
	from []byte
	size int64 // of an element
	axes []axis
	left []int64 // the steps of each loop from the present position on
}

// axis is one dimension of the array that is filled. Each of its positions is so many steps of a loop, and so many bytes on either side.
type axis struct {
	loop         int
	count, steps int64
	from, to     int64
}

// of returns the constant of type t that the permutation makes of another, from an element on.
func (c permutation) of(constant *ir.DenseAttr, start int64, t *ir.Type) *ir.DenseAttr {
	return constant.Derived(t, fmt.Sprint("permute ", t, start, c), func(to, from []byte) {
		run := permutation{from: from, size: c.size, left: slices.Clone(c.left)}
		run.copy(c.axes, to, start*c.size)
	})
}

func (c *permutation) copy(axes []axis, to []byte, from int64) {
	a := &axes[0]
	left := c.left[a.loop]
	if len(axes) > 1 {
		for i := int64(0); i < a.count && i*a.steps < left; i++ {
			c.left[a.loop] = left - i*a.steps
			c.copy(axes[1:], to[i*a.to:], from+i*a.from)
		}
		c.left[a.loop] = left
		return
	}
	count := min(a.count, left)
	if a.from == c.size {
		copy(to[:count*c.size], c.from[from:])
		return
	}
	for i := range count {
		switch c.size {
		case 1:
			to[i] = c.from[from+i*a.from]
		case 4:
			*(*[4]byte)(to[4*i:]) = [4]byte(c.from[from+i*a.from:])
		default:
			copy(to[i*c.size:][:c.size], c.from[from+i*a.from:])
		}
	}
}
