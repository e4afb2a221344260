package cf

import (
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

const (
	caseValues   = "case_values"
	caseSegments = "case_operand_segments"
)

// Switch is cf.switch. Its first successor is the default.
var Switch = Dialect.Op(ir.OpDef{
	Name:    "cf.switch",
	Summary: "Jumps to the block whose case equals an integer, or to a default.",
	Operands: []ir.Port{
		{Name: "flag", Is: ir.Constraint{What: "an integer", Holds: (*ir.Type).IsInteger}},
		{Name: "defaultOperands", Variadic: true},
		{Name: "caseOperands", Variadic: true},
	},
	Attrs:         []ir.AttrSpec{{Name: caseValues, Is: ir.DenseKind, Optional: true}, {Name: caseSegments, Is: ir.IntsKind(ir.I32)}},
	Successors:    []string{"defaultDestination", "caseDestinations..."},
	Traits:        ir.Pure | ir.Terminator,
	Parse:         parseSwitch,
	Print:         printSwitch,
	Verify:        verifySwitch,
	SuccessorArgs: switchArgs,
	Canonicalize: func(b *ir.Builder, op *ir.Op) bool {
		flag, ok := ir.ConstantInt(op.Operand(0))
		return (ok || len(op.Successors()) == 1) && jumpTo(b, op, 1+slices.Index(Cases(op), flag))
	},
	Implements: []ir.Implementation{interp.Compiled(func(c *interp.Compiler, op *ir.Op) interp.Step {
		flag, cases := c.Slot(op.Operand(0)), Cases(op)
		return func(f *interp.Frame) { f.Jump(1 + slices.Index(cases, f.Slots[flag].Int())) }
	})},
})

// Cases returns the values of a [Switch]. Case i goes to successor i+1.
func Cases(op *ir.Op) []int64 { return op.IntsAttr(caseValues) }

func switchArgs(op *ir.Op, i int) (start, end int) {
	start, end = op.GroupRange(1)
	for _, n := range op.IntsAttr(caseSegments)[:i] {
		start, end = end, end+int(n)
	}
	return start, end
}

func verifySwitch(op *ir.Op) error {
	n := len(op.Successors()) - 1
	if len(Cases(op)) != n || len(op.IntsAttr(caseSegments)) != n {
		return op.Errorf("has %d case destination(s), and needs as many case values and operand segments", n)
	}
	if _, end := switchArgs(op, n); end != len(op.Operands()) {
		return op.Errorf("has operands that '%s' gives to no case", caseSegments)
	}
	if t := ir.TypeOfAttr(op.Attr(caseValues)); t != nil && t.Elem() != op.Operand(0).Type() {
		return op.Errorf("has a flag of type %s, but case values of type %s", op.Operand(0).Type(), t.Elem())
	}
	return nil
}

// parseSwitch reads: %flag : i32, [ default: ^a(%x : t), 42: ^b ]
func parseSwitch(p ir.Parser, s *ir.State) {
	flag := p.Operand()
	p.Expect(":")
	loc, t := p.Loc(), p.Type()
	if !t.IsInteger() {
		p.Failf(loc, "expected an integer type, found %s", t)
	}
	s.AddGroup(p.Resolve(flag, t))
	p.Expect(",", "[", "default", ":")
	s.AddGroup(parseDestination(p, s)...)
	var values []uint64
	var segments []int64
	var passed []*ir.Value
	for p.Accept(",") {
		values = append(values, uint64(p.Int()))
		p.Expect(":")
		args := parseDestination(p, s)
		segments, passed = append(segments, int64(len(args))), append(passed, args...)
	}
	p.Expect("]")
	s.AddGroup(passed...)
	s.SetAttr(caseSegments, ir.IntsAttr{Elem: ir.I32, Values: segments})
	if len(values) > 0 {
		s.SetAttr(caseValues, ir.DenseFromBits(ir.VectorType(t, int64(len(values))), values))
	}
	p.AttrDict(s)
}

func parseDestination(p ir.Parser, s *ir.State) (args []*ir.Value) {
	s.Successors = append(s.Successors, p.Successor())
	if p.Accept("(") {
		args = p.TypedOperands()
		p.Expect(")")
	}
	return args
}

func printSwitch(p *ir.Printer, op *ir.Op) {
	p.Text(" ")
	p.TypedValues(op.Group(0))
	p.Text(", [")
	cases := Cases(op)
	for i, dest := range op.Successors() {
		if i == 0 {
			p.Newline()
			p.Text("  default")
		} else {
			p.Text(",")
			p.Newline()
			p.Text("  ")
			p.Int(cases[i-1])
		}
		p.Text(": ")
		p.Successor(dest)
		if args := Passed(op, i); len(args) > 0 {
			p.Text("(")
			p.TypedValues(args)
			p.Text(")")
		}
	}
	p.Newline()
	p.Text("]")
	p.AttrDict(op, caseValues, caseSegments)
}
