package ir

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMistakesFailAtRegistration(t *testing.T) {
	x := []Port{{Name: "x"}}
	for want, def := range map[string]OpDef{
		"its name must start with 'test.'":       {Name: "other.op"},
		"attr-dict is missing":                   {Name: "test.op", Format: "`a`"},
		"$y is not declared":                     {Name: "test.op", Operands: x, Format: "$y attr-dict"},
		"operand $x is missing":                  {Name: "test.op", Operands: x, Format: "attr-dict"},
		"the type of $x is neither given":        {Name: "test.op", Operands: x, Format: "$x attr-dict"},
		"needs an anchor":                        {Name: "test.op", Operands: x, Format: "($x)? attr-dict type($x)"},
		"comes from 'y', which is no operand":    {Name: "test.op", Results: []Port{{Name: "r", Type: SameAs("y")}}},
		"either Format, or both Parse and Print": {Name: "test.op", Print: func(*Printer, *Op) {}},
	} {
		dialect := &Dialect{Name: "test"}
		dialect.Op(def)
		_, err := NewRegistry(dialect)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, def.Name)
	}
}

func TestTypesAreInterned(t *testing.T) {
	shape := []int64{4, Dynamic}
	tensor := TensorType(F32, shape...)
	shape[0] = 5
	require.Same(t, tensor, TensorType(F64, 4, Dynamic).WithElem(F32))
	require.Equal(t, []int64{4, Dynamic}, tensor.Shape())
	require.NotSame(t, tensor, MemRefType(F32, 4, Dynamic))
}

func TestADialectsTypeDiffersFromAnOpaqueOneAtAnyDepth(t *testing.T) {
	opaque, known := OpaqueType("!test.t"), new(Dialect).Type(TypeDef{Name: "test.t"}).With()
	signature := func(elem *Type) *Type { return FuncType([]*Type{F32, MemRefType(VectorType(elem, 2), 4)}, nil) }
	first := signature(opaque)
	require.Equal(t, first.String(), signature(known).String())
	require.NotSame(t, first, signature(known))
	require.Same(t, first, signature(opaque))
}
