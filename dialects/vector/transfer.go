package vector

import (
	"slices"

	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/ir"
)

const permutationAttr, inBoundsAttr = "permutation_map", "in_bounds"

var (
	transferAttrs    = []ir.AttrSpec{{Name: inBoundsAttr, Is: ir.ArrayOf(ir.BoolKind)}, {Name: permutationAttr, Is: ir.MapKind}}
	optionalMaskPort = ir.Port{Name: "mask", Is: anyMask, Optional: true}
	transferMasking  = []ir.Implementation{maskable.By(func(op *ir.Op) *ir.Type { return TransferOf(op).maskType() })}
)

// The ops that move a vector of any shape to and from any dimensions of a tensor or memref.
var (
	TransferRead = Dialect.Op(ir.OpDef{
		Name:    "vector.transfer_read",
		Summary: "Reads a vector along any dimensions of a tensor or memref, padding the lanes that are out of bounds or masked off.",
		Operands: []ir.Port{
			{Name: "base", Is: ir.TensorOrMemRef, Effect: ir.Read}, shapes.Indices("indices"), {Name: "padding", Type: ir.ElemOf("base")}, optionalMaskPort,
		},
		Results:    []ir.Port{{Name: "vector", Is: ir.AnyVector}},
		Attrs:      transferAttrs,
		Parse:      parseTransferRead,
		Print:      printTransfer,
		Verify:     verifyTransfer,
		Implements: transferMasking,
	})
	TransferWrite = Dialect.Op(ir.OpDef{
		Name:    "vector.transfer_write",
		Summary: "Writes a vector along any dimensions of a tensor or memref, but for the lanes that are out of bounds or masked off.",
		Operands: []ir.Port{
			{Name: "value", Is: ir.AnyVector}, {Name: "base", Is: ir.TensorOrMemRef, Effect: ir.Write, Destination: true}, shapes.Indices("indices"), optionalMaskPort,
		},
		Results:    []ir.Port{{Name: "result", Is: ir.RankedTensor, Type: ir.SameAs("base"), Optional: true}},
		Attrs:      transferAttrs,
		Parse:      parseTransferWrite,
		Print:      printTransfer,
		Verify:     verifyTransfer,
		Implements: transferMasking,
	})
)

// Transfer describes a vector.transfer_read or a vector.transfer_write.
type Transfer struct {
	Base    *ir.Value
	Indices []*ir.Value
	Vector  *ir.Value // what is read or written
	Padding *ir.Value // nil for a write
	Mask    *ir.Value // the op's own, or nil
	// Map gives the dimension of Base that each leading dimension of the vector runs along, or 0 for a broadcast.
	Map *ir.AffineMap
	// InBounds promises, for each result of Map, that no lane leaves Base along it.
	InBounds []bool
}

// Build creates the transfer: a read of a vector of the given type if it has a padding, or else a write.
func (t Transfer) Build(b *ir.Builder, read *ir.Type) *ir.Op {
	s := ir.State{Def: TransferRead, Types: []*ir.Type{read}}
	if t.Padding == nil {
		s = ir.State{Def: TransferWrite, Types: []*ir.Type{}}
		if s.AddGroup(t.Vector); t.Base.Type().IsTensor() {
			s.Types = []*ir.Type{t.Base.Type()}
		}
	}
	s.AddGroup(t.Base)
	s.AddGroup(t.Indices...)
	if t.Padding != nil {
		s.AddGroup(t.Padding)
	}
	if t.Mask == nil {
		s.AddGroup()
	} else {
		s.AddGroup(t.Mask)
	}
	promises := make(ir.ArrayAttr, len(t.InBounds))
	for i, promise := range t.InBounds {
		promises[i] = ir.Bool(promise)
	}
	s.SetAttr(permutationAttr, t.Map)
	s.SetAttr(inBoundsAttr, promises)
	return b.Create(s)
}

// TransferOf describes a transfer op.
func TransferOf(op *ir.Op) Transfer {
	t := Transfer{Map: op.Attr(permutationAttr).(*ir.AffineMap)}
	if op.Def.Operands[0].Name == "base" {
		t.Base, t.Indices, t.Vector, t.Padding = op.Operand(0), op.Group(1), op.Result(0), op.Group(2)[0]
	} else {
		t.Base, t.Indices, t.Vector = op.Operand(1), op.Group(2), op.Operand(0)
	}
	if mask := op.Group(3); len(mask) > 0 {
		t.Mask = mask[0]
	}
	for _, promise := range op.Attr(inBoundsAttr).(ir.ArrayAttr) {
		t.InBounds = append(t.InBounds, promise == ir.Bool(true))
	}
	return t
}

// SetInBounds promises that no lane of a transfer leaves its base along one dimension of the vector.
func SetInBounds(op *ir.Op, dim int) {
	promises := slices.Clone(op.Attr(inBoundsAttr).(ir.ArrayAttr))
	promises[dim] = ir.Bool(true)
	op.SetAttr(inBoundsAttr, promises)
}

// maskDims returns the dimensions of the vector that a mask has. It has them in the order of memory, and lacks the broadcast ones.
func maskDims(m *ir.AffineMap) (dims []int64) {
	for d := range m.Dims {
		if position := m.Position(d); position >= 0 {
			dims = append(dims, int64(position))
		}
	}
	return dims
}

func transferMaskType(vector *ir.Type, m *ir.AffineMap) *ir.Type {
	if dims := maskDims(m); len(dims) > 0 {
		return maskTypeFor(keepDims(vector, dims))
	}
	return ir.VectorType(ir.I1, 1)
}

func (t Transfer) maskType() *ir.Type { return transferMaskType(t.Vector.Type(), t.Map) }

// defaultMap returns the map along the innermost dimensions of base, or nil if it has too few.
func defaultMap(base, vector *ir.Type) *ir.AffineMap {
	switch rank := vector.Rank() - base.Elem().Rank(); {
	case base.Rank() == 0 && slices.Equal(vector.Shape(), []int64{1}):
		return ir.Map(0, ir.ConstExpr(0))
	case rank < 0 || rank > base.Rank():
		return nil
	default:
		return ir.Map(base.Rank(), ir.IdentityMap(base.Rank()).Results[base.Rank()-rank:]...)
	}
}

func parseTransferRead(p ir.Parser, s *ir.State) {
	base, indices := parseSubscripted(p)
	p.Expect(",")
	padding := p.Operand()
	baseType, vectorType, mask := parseTransferTail(p, s, 0)
	s.AddGroup(p.Resolve(base, baseType))
	s.AddGroup(indices...)
	s.AddGroup(p.Resolve(padding, baseType.Elem()))
	s.AddGroup(mask...)
	s.Types = []*ir.Type{vectorType}
}

func parseTransferWrite(p ir.Parser, s *ir.State) {
	value := p.Operand()
	p.Expect(",")
	base, indices := parseSubscripted(p)
	baseType, vectorType, mask := parseTransferTail(p, s, 1)
	s.AddGroup(p.Resolve(value, vectorType))
	s.AddGroup(p.Resolve(base, baseType))
	s.AddGroup(indices...)
	s.AddGroup(mask...)
	if baseType.IsTensor() {
		s.Types = []*ir.Type{baseType}
	}
}

func parseSubscripted(p ir.Parser) (base ir.Name, indices []*ir.Value) {
	base = p.Operand()
	p.List("[", "]", func() { indices = append(indices, p.Resolve(p.Operand(), ir.Index)) })
	return base, indices
}

// parseTransferTail reads the optional mask, the attributes and the two types, and supplies the attributes that are left out.
func parseTransferTail(p ir.Parser, s *ir.State, basePosition int) (base, vector *ir.Type, mask []*ir.Value) {
	var maskName []ir.Name
	if p.Accept(",") {
		maskName = append(maskName, p.Operand())
	}
	p.AttrDict(s)
	p.Expect(":")
	loc, types := p.Loc(), p.Types()
	if len(types) != 2 || !ir.TensorOrMemRef.Holds(types[basePosition]) || !types[1-basePosition].IsVector() {
		p.Failf(loc, "expected the types of a vector and of a ranked tensor or memref, in the order of the transfer")
	}
	base, vector = types[basePosition], types[1-basePosition]
	m, given := s.Attr(permutationAttr).(*ir.AffineMap)
	if !given {
		m = defaultMap(base, vector)
	}
	if m == nil || len(m.Results) > vector.Rank() {
		p.Failf(loc, "needs a permutation_map with a result for each dimension of %s", vector)
	}
	if s.Attr(permutationAttr) == nil {
		s.SetAttr(permutationAttr, m)
	}
	if s.Attr(inBoundsAttr) == nil {
		s.SetAttr(inBoundsAttr, slices.Repeat(ir.ArrayAttr{ir.Bool(false)}, len(m.Results)))
	}
	for _, name := range maskName {
		mask = append(mask, p.Resolve(name, transferMaskType(vector, m)))
	}
	return base, vector, mask
}

func printTransfer(p *ir.Printer, op *ir.Op) {
	t := TransferOf(op)
	from, to := t.Base, t.Vector
	p.Text(" ")
	if t.Padding == nil {
		from, to = to, from
		p.Value(t.Vector)
		p.Text(", ")
	}
	p.Value(t.Base)
	p.Text("[")
	p.Value(t.Indices...)
	p.Text("]")
	for _, v := range [...]*ir.Value{t.Padding, t.Mask} {
		if v != nil {
			p.Text(", ")
			p.Value(v)
		}
	}
	var implied []string
	if m := defaultMap(t.Base.Type(), t.Vector.Type()); m != nil && m.Equal(t.Map) {
		implied = append(implied, permutationAttr)
	}
	if !slices.Contains(t.InBounds, true) {
		implied = append(implied, inBoundsAttr)
	}
	p.AttrDict(op, implied...)
	p.Text(" : ")
	p.TypeOf(from, to)
}

func verifyTransfer(op *ir.Op) error {
	t := TransferOf(op)
	base, vector := t.Base.Type(), t.Vector.Type()
	rank := vector.Rank() - base.Elem().Rank()
	if t.Map.Symbols > 0 || t.Map.Dims != base.Rank() || len(t.Map.Results) != rank || len(t.InBounds) != rank {
		return op.Errorf("needs a permutation_map from %d to %d dimension(s), and in_bounds for each result", base.Rank(), rank)
	}
	for i, e := range t.Map.Results {
		d, isDim := e.AsDim()
		broadcasts := e.Equal(ir.ConstExpr(0)) && (t.Padding != nil || vector.Dim(i) == 1)
		isOwnDim := isDim && t.Map.Position(d) == i
		if !broadcasts && !isOwnDim {
			return op.Errorf("needs a permutation_map whose results are distinct dimensions, or 0 in a read, but has %s", t.Map)
		}
	}
	switch {
	case !slices.Equal(vector.Shape()[rank:], base.Elem().Shape()):
		return op.Errorf("needs a vector whose last sizes are those of the elements of %s, but has %s", base, vector)
	case t.Mask != nil && t.Mask.Type() != t.maskType():
		return op.Errorf("needs a mask of type %s, but has %s", t.maskType(), t.Mask.Type())
	case t.Mask != nil && MaskAround(op) != nil:
		return op.Errorf("has a mask of its own, so it cannot be in a vector.mask")
	case base.IsTensor() && len(op.Results()) == 0:
		return op.Errorf("must return the tensor that it writes")
	}
	if err := verifyIndices(op, t.Base, t.Indices); err != nil {
		return err
	}
	return verifySameElem(op, base.Elem(), vector)
}
