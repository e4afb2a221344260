package frontend

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/ir"
)

var scalarTypes = map[string]*ir.Type{
	"i1": ir.I1, "i8": ir.I8, "i16": ir.I16, "i32": ir.I32, "i64": ir.I64, "index": ir.Index,
	"f16": ir.F16, "bf16": ir.BF16, "f32": ir.F32, "f64": ir.F64,
}

// opaqueTypes are the builtin types that Kiln only reads and prints.
var opaqueTypes = strings.Fields(`none complex tuple tf32 f80 f128 f4E2M1FN f6E2M3FN f6E3M2FN
	f8E3M4 f8E4M3 f8E4M3FN f8E4M3FNUZ f8E4M3B11FNUZ f8E5M2 f8E5M2FNUZ f8E8M0FNU`)

func (p *parser) Type() *ir.Type {
	t := p.optionalType()
	if t == nil {
		known := append(slices.Collect(maps.Keys(scalarTypes)), "tensor", "memref", "vector")
		if hint := ir.DidYouMean(p.token.text, known); hint != "" && p.token.kind == tokenWord {
			p.Failf(p.Loc(), "unknown type '%s'%s", p.token.text, hint)
		}
		p.expected("a type")
	}
	return t
}

func (p *parser) Types() []*ir.Type {
	types := []*ir.Type{p.Type()}
	for {
		// A comma that no type follows belongs to the op's own syntax.
		saved := p.lexer
		if !p.Accept(",") {
			return types
		}
		t := p.optionalType()
		if t == nil {
			if p.token.kind == tokenWord {
				p.Type()
			}
			p.lexer = saved
			return types
		}
		types = append(types, t)
	}
}

func (p *parser) ResultTypes() []*ir.Type {
	if p.At("(") {
		return p.typeList()
	}
	return []*ir.Type{p.Type()}
}

func (p *parser) typeList() []*ir.Type {
	types := []*ir.Type{}
	p.List("(", ")", func() { types = append(types, p.Type()) })
	return types
}

// optionalType reads a type, or returns nil having read nothing.
func (p *parser) optionalType() *ir.Type {
	word := p.token.text
	if t := scalarTypes[word]; t != nil {
		p.advance()
		return t
	}
	p.enter()
	defer p.leave()
	switch {
	case word == "tensor" || word == "memref" || word == "vector":
		return p.shapedType()
	case word == "(":
		inputs := p.typeList()
		p.Expect("->")
		return ir.FuncType(inputs, p.ResultTypes())
	case p.At("!"):
		return p.dialectType()
	case slices.Contains(opaqueTypes, word):
		return ir.OpaqueType(p.opaque())
	}
	return p.integerType()
}

func (p *parser) integerType() *ir.Type {
	sign, digits, _ := strings.Cut(p.token.text, "i")
	bits, err := strconv.Atoi(digits)
	if p.token.kind != tokenWord || err != nil || sign != "" && sign != "s" && sign != "u" {
		return nil
	}
	if bits < 1 || bits > 64 {
		p.Failf(p.Loc(), "integers have 1 to 64 bits in Kiln, but this one has %d", bits)
	}
	p.advance()
	switch sign {
	case "s":
		return ir.SignedType(bits)
	case "u":
		return ir.UnsignedType(bits)
	}
	return ir.IntType(bits)
}

func (p *parser) dialectType() *ir.Type {
	loc, name := p.Loc(), p.token.text[1:]
	if def := p.ctx.Registry.Type(name); def != nil {
		return def.With(p.params(def.Params)...)
	}
	if p.atAlias() {
		return p.useAlias().(ir.TypeAttr).Type
	}
	if name == "pdl.operation" && p.op != nil && ir.DialectOf(p.op.name) == "transform" {
		p.Failf(loc, "'!%s' is from an older MLIR; in MLIR 22 a handle is a !transform.any_op", name)
	}
	if p.ctx.Registry.Dialect(ir.DialectOf(name)) != nil {
		p.Failf(loc, "unknown type '!%s'", name)
	}
	return ir.OpaqueType(p.opaque())
}

func (p *parser) shapedType() *ir.Type {
	loc, kind := p.Loc(), p.advance()
	p.Expect("<")
	unranked := kind != "vector" && p.Accept("*")
	var shape []int64
	var scalable uint64
	if unranked {
		p.times()
	} else {
		shape, scalable = p.dimensions(kind == "vector")
	}
	elemLoc, elem := p.Loc(), p.Type()
	if elem.IsTensor() || elem.Kind() == ir.KindFunction || kind == "vector" && elem.IsShaped() {
		p.Failf(elemLoc, "a %s cannot have elements of type %s", kind, elem)
	}
	p.checkShape(loc, kind, shape)

	var t *ir.Type
	switch kind {
	case "vector":
		t = ir.VectorType(elem, shape...)
		if scalable != 0 {
			t = t.WithScalable(scalable)
		}
	case "tensor":
		t = ir.TensorType(elem, shape...)
		if !unranked && p.Accept(",") {
			t = t.WithEncoding(p.Attr())
		}
	default:
		t = p.layoutAndSpace(ir.MemRefType(elem, shape...))
	}
	p.Expect(">")
	if unranked {
		return t.Unranked()
	}
	return t
}

// dimensions reads 4x?x[8]x, which the lexer sees as numbers and words in odd places.
func (p *parser) dimensions(vector bool) (shape []int64, scalable uint64) {
	shape = make([]int64, 0, 4)
	for {
		switch {
		case p.token.kind == tokenInteger && strings.HasPrefix(p.token.text, "0x"):
			shape = append(shape, 0)
			p.advanceBy(1)
		case p.token.kind == tokenInteger:
			shape = append(shape, p.Int())
		case !vector && p.Accept("?"):
			shape = append(shape, ir.Dynamic)
		case vector && p.Accept("["):
			scalable |= 1 << len(shape)
			shape = append(shape, p.Int())
			p.Expect("]")
		default:
			return shape, scalable
		}
		p.times()
		if len(shape) > ir.MaxRank {
			p.Failf(p.Loc(), "this type has more dimensions than the limit of %d", ir.MaxRank)
		}
	}
}

func (p *parser) times() {
	if p.token.kind != tokenWord || p.token.text[0] != 'x' {
		p.expected("'x' after a size")
	}
	p.advanceBy(1)
}

func (p *parser) checkShape(loc ir.Loc, kind string, shape []int64) {
	room := int64(ir.MaxElements)
	for _, size := range shape {
		switch {
		case kind == "vector" && size <= 0:
			p.Failf(loc, "a vector's sizes must be positive")
		case size > room:
			p.Failf(loc, "this %s has more elements than the limit of %d", kind, int64(ir.MaxElements))
		case size > 0:
			room /= size
		}
	}
}

func (p *parser) layoutAndSpace(t *ir.Type) *ir.Type {
	for t.Space() == nil && p.Accept(",") {
		loc, attr := p.Loc(), p.Attr()
		rank := t.Rank()
		switch layout := attr.(type) {
		case ir.StridedAttr:
			rank, t = len(layout.Strides), t.WithLayout(layout)
		case *ir.AffineMap:
			rank, t = layout.Dims, t.WithLayout(layout)
		default:
			t = t.WithSpace(attr)
		}
		if rank != t.Rank() {
			p.Failf(loc, "this layout is for %d dimension(s), but the memref has %d", rank, t.Rank())
		}
	}
	return t
}
