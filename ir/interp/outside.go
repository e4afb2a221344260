package interp

import (
	"github.com/kiln/kiln/internal/runner"
	"github.com/kiln/kiln/ir"
)

// outside returns the meaning of a function without a body.
func (in *Interpreter) outside(callee *ir.Op) Outside {
	name, t := callee.SymbolName(), signature(callee)
	if given := in.Outside[name]; given != nil {
		return given
	}
	if printer := runner.PrinterOf(name); printer != nil && len(t.Results()) == 0 {
		if elem := runner.MemrefElem(name); elem != nil && len(t.Inputs()) == 1 && t.Inputs()[0].IsShaped() {
			return printMemref
		}
		return printWith(printer)
	}
	if s, ok := services[name]; ok && len(t.Inputs()) == s.args && len(t.Results()) == s.results {
		return s.run
	}
	Failf("calls @%s : %s, which has no body and is not a function that Kiln provides", name, t)
	return nil
}

func printMemref(f *Frame, _ *ir.Type, args []Value) []Value {
	a := args[0].Array
	f.Print(runner.Memref{
		Elem: a.Elem, Base: f.Address(a.Buffer), Offset: a.Offset, Sizes: a.Shape, Strides: a.Strides,
		At: func(position int64) uint64 { return a.At(position).Bits },
	}.Append(nil))
	return nil
}

func printWith(printer runner.Printer) Outside {
	return func(f *Frame, _ *ir.Type, args []Value) []Value {
		call := runner.Args{Memory: f.Memory}
		for i, arg := range args[:min(len(args), len(call.Ints))] {
			call.Ints[i] = arg.Bits
		}
		call.Float = call.Ints[0]
		f.Print(printer(nil, call))
		return nil
	}
}

type service struct {
	args, results int
	run           Outside
}

// services are the functions, besides those that print, that lowered code may call.
var services map[string]service

func init() {
	services = map[string]service{
		"rtclock":       {0, 1, func(*Frame, *ir.Type, []Value) []Value { return []Value{Float(ir.F64, runner.Clock())} }},
		"malloc":        {1, 1, malloc},
		"free":          {1, 0, free},
		"kiln_poll":     {0, 0, func(*Frame, *ir.Type, []Value) []Value { return nil }},
		"kiln_parallel": {6, 1, parallel},
	}
}

func malloc(f *Frame, _ *ir.Type, args []Value) []Value {
	return []Value{{Bits: f.Address(NewBuffer(args[0].Int()))}}
}

func free(f *Frame, _ *ir.Type, args []Value) []Value {
	if args[0].Bits == 0 {
		return nil
	}
	b, offset := f.bufferAt(args[0].Bits)
	if offset != 0 {
		Failf("frees a pointer that is not the start of an allocation")
	}
	b.Free()
	return nil
}

// parallel runs the whole range as the first thread.
func parallel(f *Frame, _ *ir.Type, args []Value) []Value {
	body, shared, count, scratch := args[0], args[1], args[2], args[4]
	if count.Int() <= 0 {
		return []Value{Int(0)}
	}
	return f.Invoke(f.FunctionAt(body), shared, scratch, Int(0), count)
}
