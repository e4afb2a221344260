package affine

import (
	"slices"

	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/internal/shapes"
	"github.com/kiln/kiln/dialects/internal/syntax"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/check"
)

// Accessed returns the memref of a load, store or prefetch, and the inputs of its map.
func Accessed(op *ir.Op) (buffer *ir.Value, inputs []*ir.Value) {
	last := len(op.Def.Operands) - 1
	return op.Group(last - 1)[0], op.Group(last)
}

// BuildLoad reads the element that a map of some dimensions locates.
func BuildLoad(b *ir.Builder, buffer *ir.Value, m *ir.AffineMap, dims ...*ir.Value) *ir.Value {
	return b.Create(ir.State{Def: Load, Operands: append([]*ir.Value{buffer}, dims...), Attrs: []ir.NamedAttr{{Name: mapAttr, Value: m}}}).Result(0)
}

// BuildStore writes that element.
func BuildStore(b *ir.Builder, value, buffer *ir.Value, m *ir.AffineMap, dims ...*ir.Value) {
	b.Create(ir.State{Def: Store, Operands: append([]*ir.Value{value, buffer}, dims...), Attrs: []ir.NamedAttr{{Name: mapAttr, Value: m}}})
}

// transferred returns the value that a load gives or a store takes.
func transferred(op *ir.Op) *ir.Value {
	if len(op.Results()) > 0 {
		return op.Result(0)
	}
	return op.Operand(0)
}

func defineAccesses() {
	element, vector := ir.Port{Name: "value", Type: ir.ElemOf("memref")}, ir.Port{Name: "value", Is: ir.AnyVector}
	Load = defineTransfer("affine.load", "Reads the element that an affine map locates.", "memref.load", ir.Read, element)
	Store = defineTransfer("affine.store", "Writes the element that an affine map locates.", "memref.store", ir.Write, element)
	VectorLoad = defineTransfer("affine.vector_load", "Reads a vector from where an affine map locates.", "vector.load", ir.Read, vector)
	VectorStore = defineTransfer("affine.vector_store", "Writes a vector to where an affine map locates.", "vector.store", ir.Write, vector)

	// A prefetch declares no effect, since one that only read would be erased as dead.
	def := access("affine.prefetch", "Hints that the element that an affine map locates will soon be used.", memref.Prefetch.Name, 0)
	def.Attrs = append(def.Attrs, memref.Prefetch.Attrs...)
	def.Parse, def.Print = parsePrefetch, printPrefetch
	def.Implements = []ir.Implementation{check.By(checkMap)}
	Prefetch = Dialect.Op(def)
}

// access describes an op that does what the op named plain does, at the results of a map.
func access(name, summary, plain string, effect ir.Effect) ir.OpDef {
	return ir.OpDef{
		Name:         name,
		Summary:      summary,
		Operands:     []ir.Port{{Name: "memref", Is: ir.RankedMemRef, Effect: effect}, shapes.Indices("indices")},
		Attrs:        []ir.AttrSpec{{Name: mapAttr, Is: ir.MapKind}},
		Verify:       verifyAccess,
		Canonicalize: canonicalizeAccess,
		Lower: func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
			_, inputs := Accessed(op)
			return b.Create(ir.State{
				Def:      op.Context().Registry.Op(plain),
				Operands: slices.Concat(op.Operands()[:len(op.Operands())-len(inputs)], arith.ValuesOf(b, expandMap(b, MapOf(op), inputs))),
				Types:    ir.TypesOf(op.Results()),
				Attrs:    op.Attrs().With(mapAttr, nil),
			}).Results(), true
		},
	}
}

func defineTransfer(name, summary, plain string, effect ir.Effect, value ir.Port) *ir.OpDef {
	def, isVector := access(name, summary, plain, effect), value.Is.Holds != nil
	if effect == ir.Write {
		def.Operands = slices.Insert(def.Operands, 0, value)
	} else {
		def.Results = []ir.Port{value}
	}
	def.Implements = []ir.Implementation{check.By(checkTransfer)}
	if !isVector {
		def.Implements = meaning(runScalarAccess, def.Implements...)
	}
	def.Parse = func(p ir.Parser, s *ir.State) { parseTransfer(p, s, effect == ir.Write, isVector) }
	def.Print = func(p *ir.Printer, op *ir.Op) {
		p.Text(" ")
		if effect == ir.Write {
			p.Value(op.Operand(0))
			p.Text(", ")
		}
		printElement(p, op)
		printBufferType(p, op)
		if isVector {
			p.Text(", ")
			p.TypeOf(transferred(op))
		}
	}
	return Dialect.Op(def)
}

func parseTransfer(p ir.Parser, s *ir.State, stores, isVector bool) {
	var stored ir.Name
	if stores {
		stored = p.Operand()
		p.Expect(",")
	}
	t := parseAccess(p, s, func() {}).Elem()
	if isVector {
		p.Expect(",")
		t = p.Type()
	}
	if stores {
		s.Operands = slices.Insert(s.Operands, 0, p.Resolve(stored, t))
	} else {
		s.Types = []*ir.Type{t}
	}
}

// parseAccess reads "%m[%i + 1]", whatever hints reads, and "attributes : type". It returns the type.
func parseAccess(p ir.Parser, s *ir.State, hints func()) *ir.Type {
	name := p.Operand()
	m, inputs := p.AffineOperands("[", "]")
	hints()
	p.AttrDict(s)
	p.Expect(":")
	t := p.Type()
	s.SetAttr(mapAttr, m)
	s.Operands = append([]*ir.Value{p.Resolve(name, t)}, inputs...)
	return t
}

func printElement(p *ir.Printer, op *ir.Op) {
	buffer, inputs := Accessed(op)
	p.Value(buffer)
	p.Text("[")
	p.AffineOperands(MapOf(op), inputs)
	p.Text("]")
}

func printBufferType(p *ir.Printer, op *ir.Op) {
	var shown []string
	for _, spec := range op.Def.Attrs {
		shown = append(shown, spec.Name)
	}
	buffer, _ := Accessed(op)
	p.AttrDict(op, shown...)
	p.Text(" : ")
	p.TypeOf(buffer)
}

func parsePrefetch(p ir.Parser, s *ir.State) {
	parseAccess(p, s, func() { syntax.ParsePrefetchHints(p, s) })
}

func printPrefetch(p *ir.Printer, op *ir.Op) {
	p.Text(" ")
	printElement(p, op)
	syntax.PrintPrefetchHints(p, op)
	printBufferType(p, op)
}

func verifyAccess(op *ir.Op) error {
	buffer, inputs := Accessed(op)
	t := buffer.Type()
	if n := len(MapOf(op).Results); n != t.Rank() {
		return op.Errorf("needs %d indices for %s, but has %d", t.Rank(), t, n)
	}
	if op.Def == VectorLoad || op.Def == VectorStore {
		if v := transferred(op).Type(); v.Elem() != t.Elem() || v.Rank() > t.Rank() {
			return op.Errorf("cannot find a %s in %s", v, t)
		}
	}
	return verifyInputs(op, MapOf(op), inputs)
}

func canonicalizeAccess(_ *ir.Builder, op *ir.Op) bool {
	_, old := Accessed(op)
	m, inputs := compose(MapOf(op), sizesOf(old), op.Def)
	if m.Equal(MapOf(op)) && slices.Equal(inputs, old) {
		return false
	}
	op.SetAttr(mapAttr, m)
	op.SetGroup(len(op.Def.Operands)-1, inputs...)
	return true
}
