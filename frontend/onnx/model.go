package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/kiln/kiln/internal/mapped"
	"github.com/kiln/kiln/ir"
)

// A Model is what an ONNX file says. It refers to the file's bytes, and never changes.
type Model struct {
	// Name is what errors call the file.
	Name string
	// Inputs are those that a call must give: an input that has an initializer is a constant.
	Inputs, Outputs []Port

	graph     *graphDef
	opsets    map[string]int64
	functions map[operatorID]*functionDef
	// mapped are the files in which its large constants lie, by name. That of the model itself has none.
	mapped map[string]*mapped.File
}

// A Port describes an input or an output.
type Port struct {
	Name string
	// Elem is nil unless the port is a tensor of a type that Kiln has. Kind then says what it is instead.
	Elem *ir.Type
	Kind string
	// Axes is nil if the file does not give their number.
	Axes []Axis
	// halves is set if the tensor's bytes each hold two integers of 4 bits: the type that those are read into.
	halves *ir.Type
}

// String spells a tensor's type, such as {batch}x8xf32.
func (p Port) String() (text string) {
	for _, axis := range p.Axes {
		switch {
		case axis.Size >= 0:
			text += fmt.Sprint(axis.Size, "x")
		case axis.Name != "":
			text += "{" + axis.Name + "}x"
		default:
			text += "?x"
		}
	}
	return text + p.Elem.String()
}

// AxisName returns the name of a dynamic axis, or else one made of the port's and its position, such as "x[1]".
func (p Port) AxisName(axis int) string {
	return cmp.Or(p.Axes[axis].Name, fmt.Sprintf("%s[%d]", p.Name, axis))
}

// IsDynamic reports whether the shape of some input may vary.
func (m *Model) IsDynamic() bool {
	return slices.ContainsFunc(m.Inputs, func(p Port) bool {
		return p.Axes == nil || slices.ContainsFunc(p.Axes, func(a Axis) bool { return a.Size < 0 })
	})
}

// An Axis has a size, or else -1 and perhaps a name.
type Axis struct {
	Size int64
	Name string
}

type graphDef struct {
	nodes           []*nodeDef
	initializers    map[string]*Constant
	inputs, outputs []Port
}

type operatorID struct{ domain, name, overload string }

func (id operatorID) String() string {
	if id.domain == "" {
		return id.name
	}
	return id.domain + "." + id.name
}

type nodeDef struct {
	operatorID
	label           string
	inputs, outputs []string
	attributes      map[string]*attribute
}

// An attribute holds a single number or string as a list of one.
type attribute struct {
	ints    []int64
	floats  []float64
	strings []string
	tensor  *Constant
	graph   *graphDef
	// refersTo, within a function, names the attribute of the call that this one stands for.
	refersTo string
}

type functionDef struct {
	body     *graphDef
	opsets   map[string]int64
	defaults map[string]*attribute
}

// maxNesting bounds the graphs within graphs, and the functions that call functions.
const maxNesting = 32

// A decoder reads protobuf messages by the field numbers of onnx.proto. It stops at its first error.
type decoder struct {
	files   fs.FS // the model's folder, or nil
	mapped  map[string]*mapped.File
	size    int // of the file, to which the positions in errors refer
	nesting int
	err     error
}

// A field is one entry of a message: a number, or bytes.
type field struct {
	number protowire.Number
	kind   protowire.Type
	bits   uint64
	bytes  []byte
}

func (f field) text() string { return string(f.bytes) }

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

var errDamaged = errors.New("it is damaged, or no ONNX model")

// fields visits the fields of a message.
func (d *decoder) fields(message []byte) func(yield func(field) bool) {
	return func(yield func(field) bool) {
		for len(message) > 0 && d.err == nil {
			var f field
			tag, length := 0, -1
			if f.number, f.kind, tag = protowire.ConsumeTag(message); tag > 0 {
				length = f.consume(message[tag:])
			}
			if at := d.size - cap(message); length < 0 && cap(message) == len(message) && f.kind == protowire.BytesType {
				d.failf("it is cut off: the field at byte %d goes on past its %d bytes", at, d.size)
			} else if length < 0 {
				d.failf("%w: there is no valid field at byte %d", errDamaged, at)
			}
			if d.err != nil || !yield(f) {
				return
			}
			message = message[tag+length:]
		}
	}
}

// consume reads a field's value, and returns its length, or a negative number.
func (f *field) consume(data []byte) (length int) {
	switch f.kind {
	case protowire.VarintType:
		f.bits, length = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		f.bits, length = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		bits, n := protowire.ConsumeFixed32(data)
		f.bits, length = uint64(bits), n
	case protowire.BytesType:
		f.bytes, length = protowire.ConsumeBytes(data)
	default:
		return -1
	}
	return length
}

// numbers visits those of a repeated field, which may hold one, or many of the given kind.
func (d *decoder) numbers(f field, kind protowire.Type, visit func(bits uint64)) {
	if f.kind != protowire.BytesType {
		visit(f.bits)
	}
	for packed := f.bytes; len(packed) > 0; {
		element := field{kind: kind}
		length := element.consume(packed)
		if length < 0 {
			d.failf("%w: a list of numbers breaks off at byte %d", errDamaged, d.size-cap(packed))
			return
		}
		visit(element.bits)
		packed = packed[length:]
	}
}

// Decode reads a model. Its external data comes from files, which may be nil.
func Decode(name string, data []byte, files fs.FS) (*Model, error) {
	d := &decoder{files: files, mapped: map[string]*mapped.File{}, size: len(data), err: otherFormat(data)}
	m := &Model{Name: name, mapped: d.mapped, opsets: map[string]int64{}, functions: map[operatorID]*functionDef{}}
	for f := range d.fields(data[:len(data):len(data)]) {
		switch f.number {
		case 7:
			m.graph = d.graph(f.bytes)
		case 8:
			d.opset(f.bytes, m.opsets)
		case 25:
			id, function := d.function(f.bytes)
			m.functions[id] = function
		}
	}
	switch {
	case m.graph == nil:
		d.failf("%w: it has no graph", errDamaged)
	case len(m.opsets) == 0:
		d.failf("it is cut off, or older than opset 7: it names no opset")
	case len(m.graph.outputs) == 0:
		d.failf("its graph has no output")
	}
	if d.err != nil {
		m.Close()
		return nil, fmt.Errorf("cannot read %s: %w", name, d.err)
	}
	for _, input := range m.graph.inputs {
		if m.graph.initializers[input.Name] == nil {
			m.Inputs = append(m.Inputs, input)
		}
	}
	m.Outputs = m.graph.outputs
	return m, nil
}

func domainOf(f field) string {
	if f.text() == "ai.onnx" {
		return ""
	}
	return f.text()
}

func (d *decoder) opset(message []byte, opsets map[string]int64) {
	domain, version := "", int64(0)
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			domain = domainOf(f)
		case 2:
			version = int64(f.bits)
		}
	}
	opsets[domain] = max(opsets[domain], version)
}

func (d *decoder) graph(message []byte) *graphDef {
	g := &graphDef{initializers: map[string]*Constant{}}
	if d.nesting++; d.nesting > maxNesting {
		d.failf("its graphs lie within one another deeper than the limit of %d", maxNesting)
	}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			g.nodes = append(g.nodes, d.node(f.bytes, len(g.nodes)))
		case 5:
			name, constant := d.tensor(f.bytes)
			g.initializers[name] = constant
		case 11:
			g.inputs = append(g.inputs, d.port(f.bytes))
		case 12:
			g.outputs = append(g.outputs, d.port(f.bytes))
		case 15:
			d.failf("it has a sparse initializer, which is not supported")
		}
	}
	d.nesting--
	return g
}

func (d *decoder) function(message []byte) (id operatorID, function *functionDef) {
	function = &functionDef{body: new(graphDef), opsets: map[string]int64{}, defaults: map[string]*attribute{}}
	for f := range d.fields(message) {
		switch body := function.body; f.number {
		case 1:
			id.name = f.text()
		case 4:
			body.inputs = append(body.inputs, Port{Name: f.text()})
		case 5:
			body.outputs = append(body.outputs, Port{Name: f.text()})
		case 7:
			body.nodes = append(body.nodes, d.node(f.bytes, len(body.nodes)))
		case 9:
			d.opset(f.bytes, function.opsets)
		case 10:
			id.domain = domainOf(f)
		case 11:
			d.attribute(f.bytes, function.defaults)
		case 13:
			id.overload = f.text()
		}
	}
	return id, function
}

func (d *decoder) node(message []byte, position int) *nodeDef {
	n, name := &nodeDef{attributes: map[string]*attribute{}}, ""
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			n.inputs = append(n.inputs, f.text())
		case 2:
			n.outputs = append(n.outputs, f.text())
		case 3:
			name = f.text()
		case 4:
			n.name = f.text()
		case 5:
			d.attribute(f.bytes, n.attributes)
		case 7:
			n.domain = domainOf(f)
		case 8:
			n.overload = f.text()
		}
	}
	if n.label = fmt.Sprintf("%s node %q", n.name, name); name == "" {
		n.label = fmt.Sprintf("%s node %d", n.name, position)
	}
	return n
}

func (d *decoder) attribute(message []byte, attributes map[string]*attribute) {
	a := new(attribute)
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			attributes[f.text()] = a
		case 2, 7:
			d.numbers(f, protowire.Fixed32Type, func(bits uint64) { a.floats = append(a.floats, float64(math.Float32frombits(uint32(bits)))) })
		case 3, 8:
			d.numbers(f, protowire.VarintType, func(bits uint64) { a.ints = append(a.ints, int64(bits)) })
		case 4, 9:
			a.strings = append(a.strings, f.text())
		case 5:
			_, a.tensor = d.tensor(f.bytes)
		case 6:
			a.graph = d.graph(f.bytes)
		case 21:
			a.refersTo = f.text()
		}
	}
}

var otherKinds = map[protowire.Number]string{4: "a sequence", 5: "a map", 8: "a sparse tensor", 9: "an optional"}

func (d *decoder) port(message []byte) Port {
	p := Port{Kind: "of no stated type"}
	for f := range d.fields(message) {
		if f.number == 1 {
			p.Name = f.text()
		}
		if f.number != 2 {
			continue
		}
		for t := range d.fields(f.bytes) {
			if kind, isOther := otherKinds[t.number]; isOther {
				p.Kind = kind
			} else if t.number == 1 {
				d.tensorType(t.bytes, &p)
			}
		}
	}
	return p
}

func (d *decoder) tensorType(message []byte, p *Port) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			p.Elem, p.Kind = elemTypes[int64(f.bits)], "a tensor of "+typeName(int64(f.bits))
			p.halves = halfBytes[int64(f.bits)]
		case 2:
			p.Axes = []Axis{}
			for dim := range d.fields(f.bytes) {
				p.Axes = append(p.Axes, d.axis(dim.bytes))
			}
		}
	}
	if last := len(p.Axes) - 1; p.halves != nil && last >= 0 && p.Axes[last].Size%2 == 0 {
		p.Elem, p.Axes[last].Size = unsignedByte, p.Axes[last].Size/2
	} else if p.halves != nil {
		p.Kind += " whose last axis has no fixed, even size"
	}
}

func (d *decoder) axis(message []byte) Axis {
	a := Axis{Size: -1}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			a.Size = max(int64(f.bits), -1)
		case 2:
			a.Name = f.text()
		}
	}
	if a.Size >= 0 || a.Name == "?" || a.Name == "None" {
		a.Name = "" // some exporters give these to every axis that they know nothing of
	}
	return a
}
