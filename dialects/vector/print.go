package vector

import (
	"github.com/kiln/kiln/internal/runner"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

const punctuationAttr, punctuationEnum, literalAttr = "punctuation", "vector.punctuation", "stringLiteral"

// Print is vector.print.
var Print = Dialect.Op(ir.OpDef{
	Name:     "vector.print",
	Summary:  "Prints a scalar, a vector or a string, and then a punctuation mark.",
	Operands: []ir.Port{{Name: "source", Is: scalarOrMore, Optional: true}},
	Attrs: []ir.AttrSpec{
		{
			Name:    punctuationAttr,
			Is:      ir.EnumKind(punctuationEnum, "no_punctuation", "newline", "comma", "open", "close"),
			Default: ir.EnumAttr{Name: punctuationEnum, Value: "newline"},
		},
		{Name: literalAttr, Is: ir.StringKind, Optional: true},
	},
	Format:     "($source^ `:` type($source))? (`str` $stringLiteral^)? (`punctuation` $punctuation^)? attr-dict",
	Implements: []ir.Implementation{interp.Eval(evalPrint)},
	Verify: func(op *ir.Op) error {
		if op.Attr(literalAttr) != nil && (len(op.Operands()) > 0 || op.Attr(punctuationAttr) != nil) {
			return op.Errorf("prints a string, so it takes no value and no punctuation")
		}
		return nil
	},
})

// Punctuation returns what a vector.print prints after its value:
// "no_punctuation", "newline", "comma", "open" or "close". Nothing follows a string.
func Punctuation(op *ir.Op) string {
	switch mark := op.StringAttr(punctuationAttr); {
	case op.Attr(literalAttr) != nil:
		return "no_punctuation"
	case mark != "":
		return mark
	}
	return "newline"
}

var marks = map[string]string{"newline": "\n", "comma": ", ", "open": "( ", "close": " )"}

func evalPrint(f *interp.Frame, op *ir.Op, in []interp.Value) []interp.Value {
	text := []byte(op.StringAttr(literalAttr))
	if len(in) > 0 {
		t := op.Operand(0).Type()
		if t.IsVector() && t.Rank() == 0 {
			t = t.WithShape(1)
		}
		text = appendNested(text, t.Elem(), t.Shape(), lanesOf(in[0]))
	}
	f.Print(append(text, marks[Punctuation(op)]...))
	return nil
}

func appendNested(text []byte, elem *ir.Type, shape []int64, lanes []uint64) []byte {
	if len(shape) == 0 {
		return runner.AppendScalar(text, elem, lanes[0])
	}
	mark, each := "open", int64(len(lanes))/shape[0]
	for i := range shape[0] {
		text = appendNested(append(text, marks[mark]...), elem, shape[1:], lanes[i*each:][:each])
		mark = "comma"
	}
	return append(text, marks["close"]...)
}
