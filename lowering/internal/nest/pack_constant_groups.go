package nest

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
)

// A constant is packed into words at compile time, but the core cannot read words until its other
// input is packed as well. Meanwhile they are spare inputs, which the body ignores and tile-caches slices:
//
//	matmul(%a, %b[k, n])   =>   matmul(%a, %b[k, n], %words[n floordiv 16, k floordiv 4, n mod 16], %sums[n, k floordiv 256])
//
// The sums, one for each block of the reduction, are there if the other input is flipped.

// packConstantGroups gives the core the spare inputs for input i, if that is a constant.
func (n *nest) packConstantGroups(b *ir.Builder, i int, form dotForm) bool {
	core := &n.stages[n.core]
	constant := memref.ConstantOf(core.operands[i].value)
	if !isVaried(constant) || n.plan.BlockSize(len(n.sizes)-1)%form.group != 0 {
		return false
	}
	l := n.packedLayout(b, core.operands[i])
	last := len(l.loops) - 1
	grouped, blocks := make([]*ir.AffineExpr, len(l.loops)), make([]*ir.AffineExpr, len(l.loops))
	grouped[last] = ir.DimExpr(last).FloorDiv(form.group)
	for d, loop := range l.loops {
		if blocks[d] = ir.DimExpr(d); loop >= n.parallel() {
			blocks[d] = ir.DimExpr(d).FloorDiv(cmp.Or(n.plan.BlockSize(loop), l.sizes[d].Const))
		}
	}
	words, sums := l, l
	words.index, sums.index = l.index.Replace(grouped, nil, len(l.loops), 0), ir.Map(len(l.loops), blocks...)
	wordTable, sumTable := newTable(b, words), newTable(b, sums)

	bits, isUnsigned := 32/form.group, core.body.Arg(i).OnlyUse().Op().Def == arith.ExtUI
	flip, t := uint32(0), uint32(128)
	if form.flipped == i {
		flip = 0x80
	} else if form.unsigned != form.flipped {
		t = -t
	}
	var visit func(d int, at [3]int64)
	steps := [3][][]int64{l.steps(l.source.index, constant.Type().Shape()), wordTable.steps, sumTable.steps}
	visit = func(d int, at [3]int64) {
		for j := range l.sizes[d].Const {
			from, word, sum := at[0]+steps[0][d][j], at[1]+steps[1][d][j], at[2]+steps[2][d][j]
			if d < last {
				visit(d+1, [3]int64{from, word, sum})
				continue
			}
			element := uint32(constant.Int(from))
			if isUnsigned {
				element &= 0xFF
			}
			wordTable.values[word] |= (element ^ flip) & (1<<bits - 1) << (j % form.group * bits)
			sumTable.values[sum] += t * element
		}
	}
	visit(0, [3]int64{})

	n.addSpare(words.in(n, wordTable.build(b)))
	if form.flipped == 1-i {
		n.addSpare(sums.in(n, sumTable.build(b)))
	}
	return true
}

// isVaried reports whether a constant is known, and is no splat, which would only grow by being packed.
func isVaried(constant *ir.DenseAttr) bool { return isKnown(constant) && !constant.IsSplat() }

// steps returns, for each step of each loop, what it adds to the position in a dense array with the given subscripts.
func (l layout) steps(index *ir.AffineMap, shape []int64) [][]int64 {
	steps, point, strides := make([][]int64, len(l.loops)), make([]int64, len(l.loops)), ir.RowMajorStrides(shape)
	for d := range steps {
		steps[d] = make([]int64, l.sizes[d].Const)
		for point[d] = range int64(len(steps[d])) {
			for dim, e := range index.Results {
				if e.Uses(ir.AffineDim, d) || e.Kind == ir.AffineConst && d == 0 {
					subscript, _ := e.Eval(point, nil)
					steps[d][point[d]] += subscript * strides[dim]
				}
			}
		}
	}
	return steps
}

// table is a constant of i32 in the making.
type table struct {
	shape  []int64
	steps  [][]int64
	values []uint32
}

func newTable(b *ir.Builder, l layout) table {
	shape, _ := ir.SplitSizes(l.shape(b))
	return table{shape, l.steps(l.index, shape), make([]uint32, ir.TensorType(ir.I32, shape...).NumElements())}
}

func (t table) build(b *ir.Builder) *ir.Value {
	data, _ := binary.Append(nil, binary.LittleEndian, t.values) // which fails only for other types
	return memref.BuildConstantGlobal(b, ir.Dense(ir.TensorType(ir.I32, t.shape...), data))
}

// addSpare appends an input to the core. The nest's op is about to be replaced, so its body may be changed in place.
func (n *nest) addSpare(o operand) {
	core := &n.stages[n.core]
	core.body.InsertArg(core.inputs, o.value.Type().Elem())
	core.operands, core.inputs = slices.Insert(core.operands, core.inputs, o), core.inputs+1
}

// takeSpares removes the core's inputs after its first two, and returns them.
func (n *nest) takeSpares() []operand {
	core := &n.stages[n.core]
	spares := slices.Clone(core.operands[2:core.inputs])
	core.body.EraseArgs(func(arg *ir.Value) bool { return arg.Index() >= 2 && arg.Index() < core.inputs })
	core.operands, core.inputs = slices.Delete(core.operands, 2, core.inputs), 2
	return spares
}

// useConstantGroups is [nest.packGroups] for an input whose words, and sums if it needs them, are the first spares. It returns the others.
func (n *nest) useConstantGroups(b *ir.Builder, i int, form dotForm, spares []operand) []operand {
	words, last := spares[0], len(n.sizes)-1
	subscripts := slices.Clone(words.index.Results)
	subscripts[slices.IndexFunc(subscripts, func(e *ir.AffineExpr) bool { return e.Uses(ir.AffineDim, last) })] = ir.DimExpr(last)
	n.stages[n.core].operands[i] = operand{words.value, ir.Map(len(n.sizes), subscripts...)}
	if form.flipped != 1-i {
		return spares[1:]
	}
	thisBlock := make([]*ir.AffineExpr, len(n.sizes))
	for loop := n.parallel(); loop <= last; loop++ {
		thisBlock[loop] = ir.ConstExpr(0)
	}
	n.subtractSums(b, operand{spares[1].value, spares[1].index.Replace(thisBlock, nil, n.parallel(), 0)})
	return spares[2:]
}
