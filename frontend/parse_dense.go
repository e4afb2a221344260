package frontend

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/ir"
)

// denseAttr reads dense<…> or dense_resource<…>, and then ": type" if t is nil.
func (p *parser) denseAttr(t *ir.Type) ir.Attr {
	loc, keyword := p.Loc(), p.OneOf("dense", "dense_resource", "sparse")
	if keyword == "sparse" {
		p.Failf(loc, "sparse constants are not supported; write the elements out with dense<…>")
	}
	if !p.At("<") {
		p.expected("'<'")
	}
	// The elements can be read only once their type is known, which comes after them.
	literal := p.lexer
	if p.skipBracketed(nil); t == nil {
		p.Expect(":")
		t = p.Type()
	}
	if !t.IsShaped() || t.IsMemRef() || !t.IsStatic() || !t.Elem().IsScalar() {
		p.Failf(loc, "a dense constant must be a tensor or vector of numbers with a static shape, but has type %s", t)
	}
	literal.Expect("<")
	if keyword == "dense_resource" {
		return p.resource(loc, literal.name("a resource's name"), t)
	}
	dense := literal.elements(t)
	literal.Expect(">")
	return dense
}

func (l *lexer) elements(t *ir.Type) *ir.DenseAttr {
	switch {
	case l.At(">") && t.NumElements() == 0:
		return ir.Dense(t, nil)
	case l.At(`"`):
		return l.hexElements(t)
	case l.At("["):
		return ir.DenseFromBits(t, l.nested(t, 0, nil))
	}
	return ir.DenseFromBits(t, []uint64{l.scalarBits(t.Elem())})
}

// nested appends the elements of the bracketed list for dimension d.
func (l *lexer) nested(t *ir.Type, d int, elements []uint64) []uint64 {
	if d == t.Rank() {
		return append(elements, l.scalarBits(t.Elem()))
	}
	loc, n := l.Loc(), int64(0)
	l.Expect("[")
	for more := !l.At("]"); more; more = l.Accept(",") {
		elements = l.nested(t, d+1, elements)
		n++
	}
	if l.Expect("]"); n != t.Dim(d) {
		l.Failf(loc, "this list has %d element(s), but dimension %d of %s has %d", n, d, t, t.Dim(d))
	}
	return elements
}

func (l *lexer) hexElements(t *ir.Type) *ir.DenseAttr {
	loc, data := l.Loc(), l.hexString()
	n, size := t.NumElements(), t.Elem().Bytes()
	if t.Elem().Bits() == 1 && int64(len(data)) == (n+7)/8 && n > 1 {
		data = unpackBits(data, n)
	}
	if len(data) != size && int64(len(data)) != n*int64(size) {
		l.Failf(loc, "this string has %d bytes, but %s takes %d", len(data), t, n*int64(size))
	}
	if t.Elem().Bits() < 8 {
		for i := range data {
			data[i] &= 1<<t.Elem().Bits() - 1
		}
	}
	if len(data) > size && bytes.Equal(data[size:], data[:len(data)-size]) {
		data = bytes.Clone(data[:size])
	}
	return ir.Dense(t, data)
}

func unpackBits(packed []byte, n int64) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = packed[i/8] >> (i % 8) & 1
	}
	return data
}

// hexString reads "0x…".
func (l *lexer) hexString() []byte {
	digits, ok := strings.CutPrefix(strings.TrimSuffix(l.token.text, `"`), `"0x`)
	data := make([]byte, len(digits)/2)
	// The digits may be hundreds of megabytes, and Decode only reads them.
	if _, err := hex.Decode(data, unsafe.Slice(unsafe.StringData(digits), len(digits))); !ok || err != nil {
		l.expected(`pairs of hexadecimal digits in a string that starts with "0x"`)
	}
	l.advance()
	return data
}

// resourceUse is a constant whose data is given at the end of the file.
type resourceUse struct {
	loc  ir.Loc
	attr *ir.DenseAttr
}

func (p *parser) blob(name string) *ir.Blob {
	if p.blobs == nil {
		p.blobs = map[string]*ir.Blob{}
	}
	if p.blobs[name] == nil {
		p.blobs[name] = &ir.Blob{Name: name}
	}
	return p.blobs[name]
}

func (p *parser) resource(loc ir.Loc, name string, t *ir.Type) ir.Attr {
	if name == "" {
		p.Failf(loc, "a resource needs a name")
	}
	attr := ir.DenseResource(t, p.blob(name))
	p.resources = append(p.resources, resourceUse{loc, attr})
	return attr
}

// resourceSection reads {-# section: { group: { name: value } } #-}, and keeps the builtin dialect's blobs.
func (p *parser) resourceSection() {
	entries := func(open, close string, entry func(key string)) {
		p.List(open, close, func() {
			key := p.name("a name")
			p.Expect(":")
			entry(key)
		})
	}
	entries("{-#", "#-}", func(section string) {
		entries("{", "}", func(group string) {
			entries("{", "}", func(name string) {
				if section != "dialect_resources" || group != "builtin" {
					p.advance()
					return
				}
				loc, data := p.Loc(), p.hexString()
				if len(data) < 4 {
					p.Failf(loc, "a resource starts with four bytes that give its alignment")
				}
				blob := p.blob(name)
				blob.Alignment, blob.Data = binary.LittleEndian.Uint32(data), data[4:]
			})
		})
	})
}

func (p *parser) checkResources() {
	for _, use := range p.resources {
		t, have := use.attr.Type(), int64(len(use.attr.Data()))
		if want := t.NumElements() * int64(t.Elem().Bytes()); use.attr.Data() != nil && have != want {
			p.Failf(use.loc, "this resource has %d bytes, but %s takes %d", have, t, want)
		}
	}
}
