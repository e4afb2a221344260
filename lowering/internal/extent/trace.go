package extent

import (
	"slices"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/lifetime"
)

// Of returns the extent of a size.
func (s *Solver) Of(size ir.Size) Extent {
	if size.IsStatic() {
		return s.constant(size.Const)
	}
	known := s.values.At(size.Value)
	if *known == nil {
		x := s.trace(size.Value)
		*known = &x
	}
	return **known
}

func (s *Solver) of(v *ir.Value) Extent { return s.Of(ir.SizeOf(v)) }

func (s *Solver) trace(v *ir.Value) Extent {
	op := v.Op()
	switch n, constant := ir.ConstantInt(v); {
	case v.Type() != ir.Index && v.Type() != ir.I64: // narrower arithmetic may wrap
		return Extent{}
	case constant:
		return s.constant(n)
	case op == nil:
		return s.traceArgument(v)
	}
	switch op.Def {
	case memref.Dim:
		source := memref.Uncast(op.Operand(0))
		if d, ok := ir.ConstantInt(op.Operand(1)); ok && uint64(d) < uint64(source.Type().Rank()) {
			return s.SizesOf(source)[d]
		}
	case affine.Apply, affine.Min, affine.Max:
		return s.traceMap(affine.MapOf(op), op.Operands(), op.Def == affine.Max)
	case arith.IndexCast, arith.IndexCastUI:
		return s.of(op.Operand(0))
	case arith.Select:
		return either(s.of(op.Operand(1)), s.of(op.Operand(2)))
	default:
		if op.Has(ir.Elementwise) && len(op.Operands()) == 2 {
			return s.traceArithmetic(op.Def, s.of(op.Operand(0)), s.of(op.Operand(1)))
		}
	}
	return Extent{}
}

func (s *Solver) traceArithmetic(def *ir.OpDef, x, y Extent) Extent {
	switch natural := x.Natural && y.Natural; {
	case def == arith.AddI:
		return s.combine(ir.AffineAdd, x, y)
	case def == arith.SubI:
		return s.combine(ir.AffineAdd, x, s.multiply(y, s.constant(-1)))
	case def == arith.MulI:
		return s.multiply(x, y)
	case def == arith.FloorDivSI, natural && (def == arith.DivSI || def == arith.DivUI):
		return s.combine(ir.AffineFloorDiv, x, y)
	case def == arith.CeilDivSI, natural && def == arith.CeilDivUI:
		return s.combine(ir.AffineCeilDiv, x, y)
	case def == arith.DivSI:
		return Extent{Upper: s.combine(ir.AffineFloorDiv, x, y).Upper}
	case natural && (def == arith.RemSI || def == arith.RemUI):
		return s.combine(ir.AffineMod, x, y)
	case def == arith.MinSI, natural && def == arith.MinUI:
		return least(x, y)
	case def == arith.MaxSI, natural && def == arith.MaxUI:
		return s.greatest(x, y)
	}
	return Extent{}
}

// multiply also knows that a natural number times a negative constant is not positive.
func (s *Solver) multiply(x, y Extent) Extent {
	z := s.combine(ir.AffineMul, x, y)
	if n, ok := y.Exact.AsConstant(); ok && n < 0 && x.Natural {
		z.Upper = Constant(0)
	}
	return z
}

// traceMap returns the extent of the least, or else the greatest, of a map's results.
func (s *Solver) traceMap(m *ir.AffineMap, operands []*ir.Value, greatest bool) (x Extent) {
	for i, e := range m.Results {
		y := s.traceExpr(e, func(leaf *ir.AffineExpr) Extent {
			if leaf.Kind == ir.AffineSymbol {
				return s.of(operands[m.Dims+int(leaf.Value)])
			}
			return s.of(operands[leaf.Value])
		})
		switch {
		case i == 0:
			x = y
		case greatest:
			x = s.greatest(x, y)
		default:
			x = least(x, y)
		}
	}
	return x
}

func (s *Solver) traceExpr(e *ir.AffineExpr, leaf func(*ir.AffineExpr) Extent) Extent {
	switch {
	case e.Kind == ir.AffineConst:
		return s.constant(e.Value)
	case e.Left == nil:
		return leaf(e)
	case e.Kind == ir.AffineMul:
		return s.multiply(s.traceExpr(e.Left, leaf), s.traceExpr(e.Right, leaf))
	}
	return s.combine(e.Kind, s.traceExpr(e.Left, leaf), s.traceExpr(e.Right, leaf))
}

func (s *Solver) symbol(symbol kilnattr.Symbol) Extent {
	i := slices.Index(s.symbols, symbol)
	if i < 0 {
		return Extent{}
	}
	return s.tighten(Extent{Exact: s.atom(ir.SymbolExpr(i), symbol.Dim >= 0)})
}

// traceArgument handles an index argument of the function, and an induction variable.
func (s *Solver) traceArgument(v *ir.Value) Extent {
	var r scf.Range
	switch loop := v.Block().Parent(); {
	case v.Block() == s.function.Body():
		return s.symbol(kilnattr.Symbol{Arg: v.Index(), Dim: -1})
	case loop.Def == scf.For && v.Index() == 0 && !(scf.ForOp{Op: loop}).IsUnsigned():
		r = scf.Range{Lower: ir.SizeOf(loop.Operand(0)), Upper: ir.SizeOf(loop.Operand(1))}
	case loop.Def == scf.Forall:
		r = scf.ForallOp{Op: loop}.Ranges()[v.Index()]
	case loop.Def == scf.Parallel:
		r = scf.ParallelOp{Op: loop}.Ranges()[v.Index()]
	default:
		return Extent{}
	}
	return Extent{Upper: s.Of(r.Upper).Upper, Natural: s.Of(r.Lower).Natural}
}

// SizesOf returns the extent of each size of a ranked memref.
func (s *Solver) SizesOf(v *ir.Value) []Extent {
	known := s.sizes.At(v)
	if *known == nil {
		sizes := make([]Extent, v.Type().Rank())
		for d := range sizes {
			sizes[d] = s.traceSize(v, d)
			sizes[d].Natural = true
		}
		*known = sizes
	}
	return *known
}

func (s *Solver) traceSize(v *ir.Value, d int) Extent {
	if size, ok := memref.KnownSize(v, d); ok {
		return s.Of(size)
	}
	switch op := v.Op(); {
	case op == nil && v.Block() == s.function.Body():
		if shape, ok := fn.ArgAttrs(s.function, v.Index()).Get(kilnattr.Shape).(*ir.AffineMap); ok {
			return s.traceExpr(shape.Results[d], func(leaf *ir.AffineExpr) Extent { return s.symbol(s.symbols[leaf.Value]) })
		}
		return s.symbol(kilnattr.Symbol{Arg: v.Index(), Dim: d})
	case op == nil:
	case op.Def == memref.CollapseShape:
		product := s.constant(1)
		for _, inner := range memref.ReassociationOf(op)[d] {
			product = s.multiply(product, s.SizesOf(op.Operand(0))[inner])
		}
		return product
	case (op.Def == memref.Cast || op.Def == bufferization.Clone) && !op.Operand(0).Type().IsUnranked():
		return s.SizesOf(op.Operand(0))[d]
	case op.Def == arith.Select:
		return either(s.SizesOf(op.Operand(1))[d], s.SizesOf(op.Operand(2))[d])
	case lifetime.IsChoice(op):
		return s.CommonSize(lifetime.Exits(op), v.Index(), d)
	}
	return Extent{}
}

// CommonSize returns the extent of size d of operand i of whichever of the ops runs.
func (s *Solver) CommonSize(ops []*ir.Op, i, d int) (x Extent) {
	for n, op := range ops {
		if size := s.SizesOf(op.Operand(i))[d]; n == 0 {
			x = size
		} else {
			x = either(x, size)
		}
	}
	return x
}

// Elements returns the extent of the number of elements of a ranked memref.
func (s *Solver) Elements(v *ir.Value) Extent {
	count := s.constant(1)
	for _, size := range s.SizesOf(v) {
		count = Extent{count.Exact.Times(size.Exact), count.Upper.Times(size.Upper), true}
	}
	return count
}
