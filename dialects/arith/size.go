package arith

import "github.com/kiln/kiln/ir"

// ValueOf returns a size as an index value, creating a constant if it is static.
func ValueOf(b *ir.Builder, s ir.Size) *ir.Value {
	if s.IsStatic() {
		return Index(b, s.Const)
	}
	return s.Value
}

// ValuesOf is [ValueOf] for each size.
func ValuesOf(b *ir.Builder, sizes []ir.Size) []*ir.Value {
	values := make([]*ir.Value, len(sizes))
	for i, s := range sizes {
		values[i] = ValueOf(b, s)
	}
	return values
}

// Add returns x + y. Like the other functions on sizes, it creates no op where the outcome is known.
func Add(b *ir.Builder, x, y ir.Size) ir.Size {
	switch {
	case x.IsStatic() && y.IsStatic():
		return ir.StaticSize(x.Const + y.Const)
	case x.IsStatic():
		return Add(b, y, x)
	case y.Is(0):
		return x
	}
	return sizeOp(b, AddI, x, y)
}

// Sub returns x - y.
func Sub(b *ir.Builder, x, y ir.Size) ir.Size {
	if y.IsStatic() {
		return Add(b, x, ir.StaticSize(-y.Const))
	}
	if x == y {
		return ir.StaticSize(0)
	}
	return sizeOp(b, SubI, x, y)
}

// Mul returns x * y.
func Mul(b *ir.Builder, x, y ir.Size) ir.Size {
	switch {
	case x.IsStatic() && y.IsStatic():
		return ir.StaticSize(x.Const * y.Const)
	case x.IsStatic():
		return Mul(b, y, x)
	case y.Is(0):
		return y
	case y.Is(1):
		return x
	}
	return sizeOp(b, MulI, x, y)
}

// Product multiplies any number of sizes.
func Product(b *ir.Builder, sizes ...ir.Size) ir.Size {
	static, dynamic := ir.StaticSize(1), ir.StaticSize(1)
	for _, s := range sizes {
		if s.IsStatic() {
			static.Const *= s.Const
		} else {
			dynamic = Mul(b, dynamic, s)
		}
	}
	return Mul(b, dynamic, static)
}

// Div returns x / y rounded down, for x >= 0 and y > 0.
func Div(b *ir.Builder, x, y ir.Size) ir.Size {
	switch {
	case y.Is(1):
		return x
	case x.IsStatic() && y.Static() > 0:
		return ir.StaticSize(x.Const / y.Const)
	}
	return sizeOp(b, DivUI, x, y)
}

// CeilDiv returns x / y rounded up, for x >= 0 and y > 0.
func CeilDiv(b *ir.Builder, x, y ir.Size) ir.Size {
	return Div(b, Add(b, x, Sub(b, y, ir.StaticSize(1))), y)
}

// Rem returns the remainder of [Div].
func Rem(b *ir.Builder, x, y ir.Size) ir.Size {
	switch {
	case y.Is(1):
		return ir.StaticSize(0)
	case x.IsStatic() && y.Static() > 0:
		return ir.StaticSize(x.Const % y.Const)
	}
	return sizeOp(b, RemUI, x, y)
}

// Min returns the lesser size.
func Min(b *ir.Builder, x, y ir.Size) ir.Size {
	if x.IsStatic() && y.IsStatic() {
		return ir.StaticSize(min(x.Const, y.Const))
	}
	return sizeOp(b, MinSI, x, y)
}

// Max returns the greater size.
func Max(b *ir.Builder, x, y ir.Size) ir.Size {
	if x.IsStatic() && y.IsStatic() {
		return ir.StaticSize(max(x.Const, y.Const))
	}
	return sizeOp(b, MaxSI, x, y)
}

// CompareSizes returns the i1 that tells whether an integer predicate holds for two sizes.
func CompareSizes(b *ir.Builder, p Predicate, x, y ir.Size) *ir.Value {
	if x.IsStatic() && y.IsStatic() {
		return Bool(b, p.Kernel(ir.Index)(uint64(x.Const), uint64(y.Const), 0) != 0)
	}
	return Compare(b, p, ValueOf(b, x), ValueOf(b, y))
}

func sizeOp(b *ir.Builder, def *ir.OpDef, x, y ir.Size) ir.Size {
	return ir.SizeOf(b.Value(def, ValueOf(b, x), ValueOf(b, y)))
}
