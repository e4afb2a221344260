package transform

import (
	"errors"
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// oneDimensional renames an op on images to that on rows.
var oneDimensional = strings.NewReplacer("_2d", "_1d", "nhwc", "nwc", "nchw", "ncw", "hwcf", "wcf", "fchw", "fcw", "_hwc", "_wc", "_chw", "_cw")

// Decompose replaces a named convolution or pooling of images by one of rows, if one side of its window and of its result has size 1.
func Decompose(op *ir.Op) (*ir.Op, error) {
	s, _ := linalg.View(op)
	def := op.Context().Registry.Op(oneDimensional.Replace(op.Name()))
	if def == nil || def == op.Def || len(s.Inputs) != 2 || len(op.Results()) == 0 {
		return nil, errors.New("it must be a named convolution or pooling of images, on tensors")
	}
	side := -1
	for _, e := range s.Maps[0].Results {
		if e.Kind == ir.AffineDim {
			continue
		}
		side++
		var loops []int
		for loop, size := range s.StaticSizes() {
			if e.Uses(ir.AffineDim, loop) && size == 1 {
				loops = append(loops, loop)
			}
		}
		if len(loops) == 2 {
			return withoutSide(s, def, side, loops)
		}
	}
	return nil, errors.New("neither side of its window has size 1 along with that of its result")
}

func withoutSide(s linalg.Structured, def *ir.OpDef, side int, loops []int) (*ir.Op, error) {
	b := ir.Before(s.Op)
	var operands []*ir.Value
	var place tensor.Slice
	for i, v := range s.Op.Operands() {
		dim := slices.IndexFunc(s.Maps[i].Results, func(e *ir.AffineExpr) bool { return e.Uses(ir.AffineDim, loops[0]) || e.Uses(ir.AffineDim, loops[1]) })
		place = tensor.Box(make([]ir.Size, v.Type().Rank()), tensor.Sizes(b, v))
		place.Sizes[dim] = ir.StaticSize(1)
		t := v.Type().WithShape(slices.Delete(slices.Clone(v.Type().Shape()), dim, dim+1)...)
		operands = append(operands, tensor.BuildReducedSlice(b, v, place, t.Shape()))
	}
	var attrs []ir.NamedAttr
	for _, name := range [...]string{"strides", "dilations"} {
		if both, ok := s.Op.Attr(name).(*ir.DenseAttr); ok {
			attrs = append(attrs, ir.NamedAttr{Name: name, Value: ir.Splat(both.Type().WithShape(1), both.At(int64(1-side)))})
		}
	}
	rows, err := linalg.BuildNamed(b, def, operands[:2], operands[2], attrs...)
	if err != nil {
		return nil, err
	}
	s.Op.ReplaceWith(tensor.BuildInsertSlice(b, rows.Result(0), s.Outputs[0], place))
	return rows, nil
}

// Img2Col rewrites a convolution of static sizes as a copy of its windows, and a product of that with the filters:
//
//	y[n, h, w, f] += x[n, h + i, w + j, c] * k[i, j, c, f]   =>   col[n, hw, ijc] = x[…];  y[n, hw, f] += col[n, hw, ijc] * k[ijc, f]
func Img2Col(op *ir.Op) (columns, product *ir.Op, err error) {
	s, _ := linalg.View(op)
	stage := nest.StageOf(op)
	if len(s.Inputs) != 2 || len(op.Results()) != 1 || !stage.Operands[0].HasWindow() || slices.Contains(s.StaticSizes(), ir.Dynamic) || stage.Indices != nil {
		return nil, nil, errors.New("it must be a convolution on tensors of static sizes")
	}
	// The loops of each kind become one, in the order in which the result or the filter has them.
	const batch, places, filters, terms = 0, 1, 2, 3
	kindOf := func(loop int) int {
		switch image := s.Maps[0]; {
		case s.Reduction[loop]:
			return terms
		case image.Position(loop) >= 0:
			return batch
		case image.UsesDim(loop):
			return places
		}
		return filters
	}
	resultKinds, resultLoops := runsOf(s.OutputMap(0), kindOf)
	filterKinds, filterLoops := runsOf(s.Maps[1], kindOf)
	if len(resultKinds) != 3 || len(filterKinds) != 2 || !slices.Contains(filterKinds, filters) || !slices.Contains(resultKinds, batch) {
		return nil, nil, errors.New("it must have a batch and filters, and no groups")
	}
	kinds, members := append(resultKinds, terms), append(resultLoops, filterLoops[slices.Index(filterKinds, terms)])
	sizes := make([]ir.Size, len(kinds))
	for k, loops := range members {
		sizes[k] = ir.StaticSize(1)
		for _, loop := range loops {
			sizes[k].Const *= s.StaticSize(loop)
		}
	}
	over := func(wanted ...int) (m *ir.AffineMap, shape []ir.Size) {
		m = ir.Map(len(kinds))
		for _, kind := range wanted {
			k := slices.Index(kinds, kind)
			m.Results, shape = append(m.Results, ir.DimExpr(k)), append(shape, sizes[k])
		}
		return m, shape
	}
	columnKinds := []int{batch, places, terms}
	if resultKinds[2] == places {
		columnKinds = []int{batch, terms, places}
	}
	point := slices.Repeat([]*ir.AffineExpr{ir.ConstExpr(0)}, s.NumLoops())
	for dim, kind := range columnKinds {
		rest := ir.DimExpr(dim)
		for i, loop := range slices.Backward(members[slices.Index(kinds, kind)]) {
			if point[loop] = rest; i > 0 {
				point[loop], rest = rest.Mod(max(s.StaticSize(loop), 1)), rest.FloorDiv(max(s.StaticSize(loop), 1))
			}
		}
	}
	b := ir.Before(op)
	columnMap, columnShape := over(columnKinds...)
	copying := linalg.ParallelNest(s.Maps[0].Compose(ir.Map(3, point...)), ir.IdentityMap(3))
	empty := tensor.BuildEmpty(b, s.Inputs[0].Type().Elem(), columnShape...)
	columns = linalg.BuildGeneric(b, s.Inputs[:1], []*ir.Value{empty}, copying, func(_ *ir.Builder, elements []*ir.Value) []*ir.Value { return elements[:1] })

	filterMap, _ := over(filterKinds...)
	resultMap, _ := over(resultKinds...)
	loops := linalg.Nest{Maps: []*ir.AffineMap{columnMap, filterMap, resultMap}, Reduction: []bool{false, false, false, true}}
	inputs := []*ir.Value{columns.Result(0), tensor.BuildCollapseShape(b, s.Inputs[1], groupsOf(filterLoops))}
	product = linalg.BuildGenericWith(b, inputs, []*ir.Value{tensor.BuildCollapseShape(b, s.Outputs[0], groupsOf(resultLoops))}, loops, op.Region(0).TakeBlocks()[0])
	op.ReplaceWith(tensor.BuildExpandShape(b, product.Result(0), groupsOf(resultLoops), tensor.Sizes(b, s.Outputs[0])))
	return columns, product, nil
}

// groupsOf numbers the members of some runs.
func groupsOf(runs [][]int) (groups tensor.Reassociation) {
	next := int64(0)
	for i, run := range runs {
		groups = append(groups, nil)
		for range run {
			groups[i], next = append(groups[i], next), next+1
		}
	}
	return groups
}

// runsOf groups the loops of a map into runs of one kind. It returns nil if a subscript is no loop.
func runsOf(m *ir.AffineMap, kindOf func(loop int) int) (kinds []int, runs [][]int) {
	loops, _ := m.Projection()
	for i, loop := range loops {
		if i == 0 || kindOf(loop) != kindOf(loops[i-1]) {
			kinds, runs = append(kinds, kindOf(loop)), append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], loop)
	}
	return kinds, runs
}
