package vector

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

func init() {
	Extract.Attach(interp.Eval1(evalExtract))
	Insert.Attach(interp.Eval1(evalInsert))
	Bitcast.Attach(interp.Eval1(evalBitcast))
	Step.Attach(interp.Eval1(func(op *ir.Op, _ []interp.Value) interp.Value {
		return valueOf(op.Result(0).Type(), func(i int) uint64 { return uint64(i) })
	}))
	Extract.Fold, Bitcast.Fold = foldExtract, foldBitcast
	Extract.Canonicalize, Insert.Canonicalize = makePositionStatic, makePositionStatic
}

// firstLane returns the number of the first lane of the part at a position. Any part may stand for a poisoned one.
func firstLane(t *ir.Type, position []int64) int {
	lanes, lane := t.NumElements(), int64(0)
	for d, i := range position {
		if i < poison || i >= t.Dim(d) {
			interp.Failf("is out of bounds: position %d in dimension %d of %s", i, d, t)
		}
		lanes /= t.Dim(d)
		lane += max(i, 0) * lanes
	}
	return int(lane)
}

func evalExtract(op *ir.Op, in []interp.Value) interp.Value {
	first := firstLane(op.Operand(0).Type(), interp.Sizes(op.IntsAttr(positionAttr), in[1:]))
	return valueOf(op.Result(0).Type(), func(i int) uint64 { return in[0].Array.At(int64(first + i)).Bits })
}

func evalInsert(op *ir.Op, in []interp.Value) interp.Value {
	first, result := firstLane(op.Operand(1).Type(), interp.Sizes(op.IntsAttr(positionAttr), in[2:])), in[1].Array.Clone()
	for i, lane := range lanesOf(in[0]) {
		result.Set(int64(first+i), interp.Value{Bits: lane})
	}
	return interp.Value{Array: result}
}

// evalBitcast regroups the bits of the lanes, counting from the least significant bit of the first.
func evalBitcast(op *ir.Op, in []interp.Value) interp.Value {
	from, to, lanes := op.Operand(0).Type().Elem().Bits(), op.Result(0).Type().Elem(), lanesOf(in[0])
	return valueOf(op.Result(0).Type(), func(i int) (lane uint64) {
		for bit := range to.Bits() {
			source := i*to.Bits() + bit
			lane |= lanes[source/from] >> (source % from) & 1 << bit
		}
		return lane
	})
}

func foldBitcast(op *ir.Op) ir.Folded {
	if inner := op.Operand(0).DefinedBy(Bitcast); inner != nil && inner.Operand(0).Type() == op.Result(0).Type() {
		return ir.Folded{Value: inner.Operand(0)}
	}
	return ir.Folded{Value: op.Operand(0)}
}

// foldExtract finds a part of a constant, or of a vector that was just put together.
func foldExtract(op *ir.Op) ir.Folded {
	source, t, position := op.Operand(0), op.Result(0).Type(), op.IntsAttr(positionAttr)
	if broadcast := source.DefinedBy(Broadcast); broadcast != nil && broadcast.Operand(0).Type() == t {
		return ir.Folded{Value: broadcast.Operand(0)}
	}
	if len(op.Operands()) > 1 || isScalable(op) {
		return ir.Folded{}
	}
	first := firstLane(source.Type(), position)
	if dense, ok := ir.ConstantOf(source).(*ir.DenseAttr); ok && dense.HasData() {
		lanes := make([]uint64, numLanes(t))
		for i := range lanes {
			lanes[i] = dense.Bits(int64(first + i))
		}
		return ir.Folded{Constant: constantOf(t, lanes)}
	}
	if elements := source.DefinedBy(FromElements); elements != nil {
		return ir.Folded{Value: elements.Operand(first)}
	}
	if insert := source.DefinedBy(Insert); insert != nil && slices.Equal(insert.IntsAttr(positionAttr), position) {
		return ir.Folded{Value: insert.Operand(0)}
	}
	return ir.Folded{Value: source}
}

// makePositionStatic moves constant positions that are in bounds into the attribute.
func makePositionStatic(_ *ir.Builder, op *ir.Op) (changed bool) {
	group := len(op.Def.Operands) - 1
	if len(op.Group(group)) == 0 {
		return false
	}
	position, shape := Position(op), op.Operand(group-1).Type().Shape()
	for d, i := range position {
		if i.IsStatic() {
			continue
		}
		if n, ok := ir.ConstantInt(i.Value); ok && n >= 0 && n < shape[d] {
			position[d], changed = ir.StaticSize(n), true
		}
	}
	if changed {
		static, dynamic := ir.SplitSizes(position)
		op.SetGroup(group, dynamic...)
		op.SetAttr(positionAttr, ir.Ints(static...))
	}
	return changed
}

// offsetIndices returns the indices with a point added to the last of them.
func offsetIndices(b *ir.Builder, indices []*ir.Value, point ...int64) []*ir.Value {
	indices = slices.Clone(indices)
	for i, offset := range point {
		if d := len(indices) - len(point) + i; offset != 0 {
			indices[d] = b.Value(arith.AddI, indices[d], arith.Index(b, offset))
		}
	}
	return indices
}
