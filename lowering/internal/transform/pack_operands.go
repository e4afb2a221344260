package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
)

// PackOperands splits each loop that has a size into blocks, and has every operand hold its blocks side by side.
// Unlike [Pack], it works on whole tensors, and the new loops come last:
//
//	c[m, n] += a[m, k] * b[k, n]   =>   unpack(c[M, n, m] += pack(a)[M, k, m] * b[k, n])
func PackOperands(op *ir.Op, sizes []int64) (*ir.Op, error) {
	s, _ := linalg.View(op)
	if len(op.Results()) == 0 {
		return nil, errors.New("it must work on tensors")
	}
	b, loops := ir.Before(op), linalg.Nest{Reduction: slices.Clone(s.Reduction)}
	var split, padded []int
	for loop, size := range sizes {
		if size == 0 {
			continue
		} else if slices.ContainsFunc(s.Maps, func(m *ir.AffineMap) bool { return hasCompound(m, loop) }) {
			return nil, fmt.Errorf("loop %d cannot be packed, since it is not a subscript by itself", loop)
		}
		split, loops.Reduction = append(split, loop), append(loops.Reduction, s.Reduction[loop])
		if total := s.StaticSize(loop); total == ir.Dynamic || total%size != 0 {
			padded = append(padded, loop)
		}
	}
	zeros := make([]*ir.Value, len(s.Maps))
	var values []ir.Attr
	for i, v := range op.Operands() {
		// A term of -0 leaves every sum as it is.
		if zeros[i] = arith.Zero(b, v.Type().Elem()); i == 0 && v.Type().Elem().IsFloat() {
			zeros[i] = arith.BuildConstant(b, arith.CombinerOf(arith.AddF).Identity(v.Type().Elem()))
		}
		values = append(values, ir.ConstantOf(zeros[i]))
	}
	if err := checkPadding(s, padded, values); err != nil {
		return nil, err
	}
	operands, layouts := slices.Clone(op.Operands()), make([]linalg.Packing, len(s.Maps))
	for i, m := range s.Maps {
		subscripts := slices.Clone(m.Results)
		for k, loop := range split {
			if dim := m.Position(loop); dim >= 0 {
				subscripts = append(subscripts, ir.DimExpr(s.NumLoops()+k))
				layouts[i].Dims, layouts[i].Tiles = append(layouts[i].Dims, int64(dim)), append(layouts[i].Tiles, ir.StaticSize(sizes[loop]))
			}
		}
		if !slices.ContainsFunc(padded, m.UsesDim) {
			zeros[i] = nil
		}
		if loops.Maps = append(loops.Maps, ir.Map(loops.NumLoops(), subscripts...)); layouts[i].Dims != nil {
			operands[i] = linalg.BuildPack(b, operands[i], zeros[i], layouts[i]).Result(0)
		}
	}
	for _, index := range s.IndexOps() {
		if k := slices.Index(split, linalg.IndexLoop(index)); k >= 0 {
			in := ir.Before(index)
			start := in.Value(arith.MulI, linalg.BuildIndex(in, split[k]), arith.Index(in, sizes[split[k]]))
			index.ReplaceWith(in.Value(arith.AddI, start, linalg.BuildIndex(in, s.NumLoops()+k)))
		}
	}
	packed := linalg.BuildGenericWith(b, operands[:len(s.Inputs)], operands[len(s.Inputs):], loops, op.Region(0).TakeBlocks()[0])
	results := slices.Clone(packed.Results())
	for i, output := range s.Outputs {
		if layout := layouts[len(s.Inputs)+i]; layout.Dims != nil {
			results[i] = linalg.BuildUnpack(b, results[i], output, layout).Result(0)
		}
	}
	op.ReplaceWith(results...)
	return packed, nil
}

// TransposePacking reorders the outer and the inner dimensions of a packed operand of a generic. An empty order keeps them.
// It returns the new generic and linalg.pack, and for an output the new linalg.unpack.
func TransposePacking(use *ir.Use, outer, inner []int64) (generic, pack, unpack *ir.Op, err error) {
	s, _ := linalg.View(use.Op())
	old, result := use.Value().Op(), use.Index()-len(s.Inputs)
	layout, rank := linalg.PackingOf(old), old.Operand(0).Type().Rank()
	if outer, err = CompleteOrder(outer, rank); err == nil {
		inner, err = CompleteOrder(inner, len(layout.Dims))
	}
	if err != nil {
		return nil, nil, nil, err
	} else if result >= 0 && (s.Op.Result(result).OnlyUse() == nil || s.Op.Result(result).OnlyUse().Op().Def != linalg.Unpack) {
		return nil, nil, nil, errors.New("its result must go to a linalg.unpack alone")
	}
	layout.Order, _ = CompleteOrder(layout.Order, rank)
	layout = linalg.Packing{Order: picked(layout.Order, outer), Dims: picked(layout.Dims, inner), Tiles: picked(layout.Tiles, inner)}
	var padding *ir.Value
	if values := old.Group(2); len(values) > 0 {
		padding = values[0]
	}
	pack = linalg.BuildPack(ir.Before(old), old.Operand(0), padding, layout)

	operands, loops := slices.Clone(s.Op.Operands()), linalg.Nest{Maps: slices.Clone(s.Maps), Reduction: s.Reduction}
	subscripts := s.Maps[use.Index()].Results
	operands[use.Index()] = pack.Result(0)
	loops.Maps[use.Index()] = ir.Map(s.NumLoops(), slices.Concat(picked(subscripts, outer), picked(subscripts[rank:], inner))...)
	generic = linalg.BuildGenericWith(ir.Before(s.Op), operands[:len(s.Inputs)], operands[len(s.Inputs):], loops, s.Op.Region(0).TakeBlocks()[0])
	if result >= 0 {
		reader := s.Op.Result(result).OnlyUse().Op()
		unpack = linalg.BuildUnpack(ir.Before(reader), generic.Result(result), reader.Operand(1), layout)
		reader.ReplaceWith(tensor.BuildCast(ir.Before(reader), unpack.Result(0), reader.Result(0).Type()))
	}
	s.Op.ReplaceWith(generic.Results()...)
	if !old.IsUsed() {
		old.Erase()
	}
	return generic, pack, unpack, nil
}

// picked returns the elements of a list at some positions.
func picked[T any](list []T, positions []int64) (elements []T) {
	for _, at := range positions {
		elements = append(elements, list[at])
	}
	return elements
}
