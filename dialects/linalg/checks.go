package linalg

import (
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/check"
	"github.com/kiln/kiln/ir/symbolic"
)

func init() {
	Pack.Attach(check.By(checkTiles))
	Unpack.Attach(check.By(checkTiles))
	Index.Attach(symbolic.Integer(func(a *symbolic.Analysis, v *ir.Value) (symbolic.Number, bool) {
		s, _ := View(enclosingNest(v.Op()))
		return a.Counter(v, symbolic.Number{}, s.loopSize(a, IndexLoop(v.Op())), symbolic.Constant(1)), true
	}))
}

// loopSize returns the trip count of a loop as a number.
func (s Structured) loopSize(a *symbolic.Analysis, loop int) symbolic.Number {
	operand, d := s.SizeSource(loop)
	return a.Dim(s.Op.Operand(operand), d)
}

// CheckNest is the rule of every op that implements [Nests]. It requires that the operands agree on the size of each
// loop, and that every other subscript stays within its operand. It checks no iteration by itself.
func CheckNest(c *check.Checker, op *ir.Op) {
	s, _ := View(op)
	var loops []symbolic.Number
	isStatic := !slices.ContainsFunc(op.Operands(), func(v *ir.Value) bool { return !v.Type().IsStatic() })
	for i, m := range s.Maps {
		for d, e := range m.Results {
			loop, isLoop := e.AsDim()
			if isLoop && isStatic {
				continue // the verifier has compared them
			}
			for len(loops) < s.NumLoops() {
				loops = append(loops, s.loopSize(c.Analysis, len(loops)))
			}
			size := c.Dim(op.Operand(i), d)
			if isLoop {
				c.Equal(size, loops[loop], check.Because("the size of operand # in dimension # differs from that of the other operands", i, d))
				continue
			}
			why := check.Because("operand # is out of bounds in dimension #", i, d)
			c.IfPositive(loops, func() { checkSubscript(c, e, loops, size, why) })
		}
	}
}

// checkSubscript requires 0 <= e < size at each point of a nest of loops. If e only rises or only falls along each, two corners tell.
func checkSubscript(c *check.Checker, e *ir.AffineExpr, loops []symbolic.Number, size symbolic.Number, why check.Cause) {
	one, n := symbolic.Constant(1), len(loops)
	least, greatest, anywhere := make([]symbolic.Number, n), make([]symbolic.Number, n), make([]symbolic.Number, n)
	used, isMonotonic := slices.Repeat([]symbolic.Number{one}, n), true
	for d, count := range loops {
		switch trendOf(e, d) {
		case 0:
			continue
		case rises:
			greatest[d] = c.Pred(count)
		case falls:
			least[d] = c.Pred(count)
		default:
			isMonotonic = false
		}
		used[d], anywhere[d] = count, c.Counter(nil, symbolic.Number{}, count, one)
	}
	switch {
	case isMonotonic:
		c.AtLeast(c.Apply(e, least, nil), 0, why)
		c.Below(c.Apply(e, greatest, nil), size, why)
	case !c.Proves(c.Apply(e, anywhere, nil), symbolic.UnsignedLess, size):
		c.ForEach(used, func(at []*ir.Value) { c.Below(c.Apply(e, c.All(at), nil), size, why) })
	}
}

// A trend is the set of the ways in which an expression may move when a dimension grows.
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

func checkTiles(c *check.Checker, op *ir.Op) {
	plain, packed := op.Operand(0), op.Operand(1)
	if op.Def == Unpack {
		plain, packed = packed, plain
	}
	counts := slices.Clone(c.Shape(plain))
	for i, d := range op.IntsAttr(tiledDimsAttr) {
		tile := c.Size(tileSizesOf(op)[i])
		c.AtLeast(tile, 1, check.Because("a tile size is not positive"))
		c.Equal(c.Dim(packed, len(counts)+i), tile, check.SizesDiffer(len(counts)+i))
		if hasPadding := op.Def == Unpack || len(op.Group(2)) > 0; !hasPadding {
			why := check.Because("tiles do not divide dimension #, and there is no padding value", int(d))
			c.Equal(c.Divide(symbolic.Mod, counts[d], tile), symbolic.Number{}, why)
		}
		counts[d] = c.Divide(symbolic.CeilDiv, counts[d], tile)
	}
	order := op.IntsAttr(outerOrderAttr)
	for d := range counts {
		from := d
		if len(order) > 0 {
			from = int(order[d])
		}
		c.Equal(c.Dim(packed, d), counts[from], check.SizesDiffer(d))
	}
}
