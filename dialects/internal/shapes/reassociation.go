package shapes

import (
	"slices"

	"github.com/kiln/kiln/ir"
)

// Reassociation lists, for each dimension of a collapsed array, the consecutive
// dimensions of the expanded array that it stands for. It is empty for rank 0.
type Reassociation [][]int64

// ReassociationAttr describes the attribute that holds a [Reassociation]: [[0, 1], [2]].
var ReassociationAttr = ir.AttrSpec{Name: "reassociation", Is: ir.ArrayOf(ir.ArrayOf(ir.IntKind(ir.I64)))}

// ReassociationOf returns the groups of an op that has a [ReassociationAttr].
func ReassociationOf(op *ir.Op) Reassociation {
	list := op.Attr(ReassociationAttr.Name).(ir.ArrayAttr)
	groups := make(Reassociation, len(list))
	for i, group := range list {
		groups[i] = ir.IntsOf(group)
	}
	return groups
}

// GroupsAttr returns the groups as an op holds them.
func GroupsAttr(r Reassociation) ir.NamedAttr {
	list := make(ir.ArrayAttr, len(r))
	for i, group := range r {
		dims := make(ir.ArrayAttr, len(group))
		for j, d := range group {
			dims[j] = ir.Int(ir.I64, d)
		}
		list[i] = dims
	}
	return ir.NamedAttr{Name: ReassociationAttr.Name, Value: list}
}

// Equal reports whether two reassociations have the same groups.
func (r Reassociation) Equal(other Reassociation) bool {
	return slices.EqualFunc(r, other, slices.Equal)
}

// Collapse returns the product of each group's sizes, which may be [ir.Dynamic].
func (r Reassociation) Collapse(expanded []int64) []int64 {
	collapsed := make([]int64, len(r))
	for i, group := range r {
		collapsed[i] = 1
		for _, d := range group {
			collapsed[i] = ir.MulDynamic(collapsed[i], expanded[d])
		}
	}
	return collapsed
}

// Compose returns the groups of collapsing by r and then by next.
func (r Reassociation) Compose(next Reassociation) Reassociation {
	composed := make(Reassociation, len(next))
	for i, group := range next {
		for _, d := range group {
			composed[i] = append(composed[i], r[d]...)
		}
	}
	return composed
}

// VerifyReassociation checks that op's groups turn the shape of expanded into that of collapsed.
func VerifyReassociation(op *ir.Op, expanded, collapsed *ir.Type) error {
	groups := ReassociationOf(op)
	if expanded.Elem() != collapsed.Elem() {
		return op.Errorf("cannot change the element type between %s and %s", expanded, collapsed)
	}
	if len(groups) != collapsed.Rank() {
		return op.Errorf("needs one group for each of the %d dimensions of %s, but has %d", collapsed.Rank(), collapsed, len(groups))
	}
	if len(groups) == 0 {
		if slices.ContainsFunc(expanded.Shape(), func(size int64) bool { return size != 1 }) {
			return op.Errorf("pairs rank 0 with %s, whose sizes must then all be 1", expanded)
		}
		return nil
	}
	if !groups.partitions(expanded.Rank()) {
		return op.Errorf("needs groups that list the %d dimensions of %s in order, but has %v", expanded.Rank(), expanded, groups)
	}
	if shape := groups.Collapse(expanded.Shape()); !slices.Equal(shape, collapsed.Shape()) {
		return op.Errorf("pairs %s with %s, but its groups give %s", expanded, collapsed, collapsed.WithShape(shape...))
	}
	return nil
}

// partitions reports whether the groups are not empty and count from 0 up to rank.
func (r Reassociation) partitions(rank int) bool {
	next := int64(0)
	for _, group := range r {
		for _, d := range group {
			if d != next {
				return false
			}
			next++
		}
		if len(group) == 0 {
			return false
		}
	}
	return next == int64(rank)
}

// The parts of an expand_shape op, whose source is $src and whose result is $result.
const (
	ExpandFormat   = "$src $reassociation `output_shape` sizes($output_shape, $static_output_shape) attr-dict `:` type($src) `into` type($result)"
	CollapseFormat = "$src $reassociation attr-dict `:` type($src) `into` type($result)"
)

// ExpandAttrs are the attributes of an expand_shape op.
var ExpandAttrs = []ir.AttrSpec{ReassociationAttr, {Name: "static_output_shape", Is: ir.IntsKind(ir.I64)}}

// OutputShape returns the result sizes of an expand_shape op.
func OutputShape(op *ir.Op) []ir.Size {
	return ir.JoinSizes(op.IntsAttr("static_output_shape"), op.Group(1))
}

// ExpandState describes an expand_shape op.
func ExpandState(def *ir.OpDef, result *ir.Type, source *ir.Value, groups Reassociation, sizes []ir.Size) ir.State {
	static, dynamic := ir.SplitSizes(sizes)
	return ir.State{
		Def: def, Operands: append([]*ir.Value{source}, dynamic...), Types: []*ir.Type{result},
		Attrs: []ir.NamedAttr{GroupsAttr(groups), {Name: "static_output_shape", Value: ir.Ints(static...)}},
	}
}

// VerifyExpand checks the groups and the output shape of an expand_shape op.
func VerifyExpand(op *ir.Op) error {
	result, static := op.Result(0).Type(), op.IntsAttr("static_output_shape")
	if err := VerifyReassociation(op, result, op.Operand(0).Type()); err != nil {
		return err
	}
	agrees := func(want, got int64) bool { return got == want || want == ir.Dynamic && got >= 0 }
	if !slices.EqualFunc(result.Shape(), static, agrees) {
		return op.Errorf("has an output_shape that differs from the sizes of %s", result)
	}
	if want, got := CountDynamic(static), len(op.Group(1)); got != want {
		return op.Errorf("needs %d dynamic sizes in its output_shape, but has %d", want, got)
	}
	return nil
}
