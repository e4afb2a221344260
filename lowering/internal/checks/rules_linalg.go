package checks

import (
	"slices"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/ir"
)

// checkStructured requires that the operands agree on the size of each loop, and
// that every other subscript stays within its operand. It checks no iteration by itself.
func checkStructured(c *checker, op *ir.Op) {
	s, _ := linalg.View(op)
	var loops []number
	isStatic := !slices.ContainsFunc(op.Operands(), func(v *ir.Value) bool { return !v.Type().IsStatic() })
	for i, m := range s.Maps {
		for d, e := range m.Results {
			loop, isLoop := e.AsDim()
			if isLoop && isStatic {
				continue // the verifier has compared them
			}
			for len(loops) < s.NumLoops() {
				loops = append(loops, c.loopSize(s, len(loops)))
			}
			if size := c.dim(op.Operand(i), d); isLoop {
				c.equal(size, loops[loop], because("the size of operand # in dimension # differs from that of the other operands", i, d))
			} else {
				c.ifPositive(loops, func() { c.subscript(e, loops, size, because("operand # is out of bounds in dimension #", i, d)) })
			}
		}
	}
}

// subscript requires 0 <= e < size at each point of a nest of loops.
func (c *checker) subscript(e *ir.AffineExpr, loops []number, size number, why cause) {
	first, last, anywhere := make([]number, len(loops)), make([]number, len(loops)), make([]number, len(loops))
	used, isMonotonic := slices.Repeat([]number{constant(1)}, len(loops)), true
	for d, count := range loops {
		switch trendOf(e, d) {
		case 0:
			continue
		case rises:
			last[d] = c.pred(count)
		case falls:
			first[d] = c.pred(count)
		default:
			isMonotonic = false
		}
		used[d] = count
		anywhere[d] = c.fresh(symbol{interval: interval{0, count.interval().high - 1}, atMost: []number{c.pred(count)}})
	}
	if isMonotonic {
		c.atLeast(c.expression(e, first, nil), 0, why)
		c.below(c.expression(e, last, nil), size, why)
	} else if x := c.expression(e, anywhere, nil); !atMost(number{}, x, 0) || !atMost(x, size, -1) {
		c.forEach(used, func(at []*ir.Value) { c.below(c.expression(e, c.all(at), nil), size, why) })
	}
}

// trend is the set of the ways in which an expression may move when a dimension grows.
type trend uint8

const (
	rises trend = 1 << iota
	falls
)

func trendOf(e *ir.AffineExpr, d int) trend {
	switch {
	case !e.Uses(ir.AffineDim, d):
		return 0
	case e.Kind == ir.AffineDim:
		return rises
	case e.Kind == ir.AffineAdd:
		return trendOf(e.Left, d) | trendOf(e.Right, d)
	case e.Kind == ir.AffineMod:
		return rises | falls
	}
	inner := trendOf(e.Left, d)
	if e.Right.Value < 0 {
		return inner&rises<<1 | inner&falls>>1
	}
	return inner
}

func checkPack(c *checker, op *ir.Op) {
	plain, packed := op.Operand(0), op.Operand(1)
	if op.Def == linalg.Unpack {
		plain, packed = packed, plain
	}
	counts := slices.Clone(c.shape(plain))
	for i, d := range op.IntsAttr("inner_dims_pos") {
		tile := c.size(linalg.TileSizes(op)[i])
		c.atLeast(tile, 1, because("a tile size is not positive"))
		c.equal(c.dim(packed, len(counts)+i), tile, sizesDiffer(len(counts)+i))
		if op.Def == linalg.Pack && len(op.Group(2)) == 0 {
			c.equal(c.divided(ir.AffineMod, counts[d], tile), number{}, because("tiles do not divide dimension #, and there is no padding value", int(d)))
		}
		counts[d] = c.divided(ir.AffineCeilDiv, counts[d], tile)
	}
	for d, order := 0, op.IntsAttr("outer_dims_perm"); d < len(counts); d++ {
		from := d
		if len(order) > 0 {
			from = int(order[d])
		}
		c.equal(c.dim(packed, d), counts[from], sizesDiffer(d))
	}
}
