package filetest

import (
	"github.com/kiln/kiln/internal/kilnattr"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// destination is an argument that receives what was a result.
type destination struct {
	position int
	value    interp.Value
}

// dirt fills the buffers whose old contents must not matter. As a float it is a NaN.
const dirt = 0xFF

// addBuffers appends the arguments that bufferization has added to a function: its results and its workspace.
func addBuffers(function *ir.Op, args []interp.Value) (all []interp.Value, destinations []destination) {
	inputs := signature(function).Inputs()
	attrs, _ := function.Attr("arg_attrs").(ir.ArrayAttr)
	symbols := sizeSymbols(inputs, args)
	for i := len(args); i < len(attrs); i++ {
		notes := attrs[i].(ir.DictAttr)
		sizes, _ := notes.Get(kilnattr.Workspace).(*ir.AffineMap)
		if sizes == nil {
			sizes = notes.Get(kilnattr.Shape).(*ir.AffineMap)
		}
		args = append(args, interp.Value{Array: dirtyArray(inputs[i].Elem(), sizes, symbols)})
		if position, ok := notes.Get(kilnattr.Result).(ir.IntAttr); ok {
			destinations = append(destinations, destination{int(position.Value), args[i]})
		}
	}
	return args, destinations
}

// sizeSymbols returns the dynamic sizes and the indices among the arguments.
func sizeSymbols(inputs []*ir.Type, args []interp.Value) (symbols []int64) {
	for i, arg := range args[:min(len(args), len(inputs))] {
		if inputs[i] == ir.Index {
			symbols = append(symbols, arg.Int())
		}
		for d, size := range inputs[i].Shape() {
			if size == ir.Dynamic {
				symbols = append(symbols, arg.Array.Shape[d])
			}
		}
	}
	return symbols
}

func dirtyArray(elem *ir.Type, sizes *ir.AffineMap, symbols []int64) *interp.Array {
	shape := make([]int64, len(sizes.Results))
	for d, e := range sizes.Results {
		size, _ := e.Eval(nil, symbols)
		shape[d] = max(size, 0)
	}
	array := interp.NewArray(elem, shape...)
	for i := range array.Buffer.Data {
		array.Buffer.Data[i] = dirt
	}
	return array
}
