// Package runner formats output as the utilities of MLIR's runner do. The
// interpreter and native code share it, so a program prints the same in both.
package runner

import (
	"math"
	"strconv"
	"time"

	"github.com/kiln/kiln/ir"
)

// Args are the arguments of a call in the C convention.
type Args struct {
	Ints  [2]uint64 // the first integer or pointer arguments
	Float uint64    // the encoding of the first float argument
	// Memory returns the bytes that a pointer points to.
	Memory func(address uint64, size int64) []byte
}

// Printer appends what one of the runner's print functions prints.
type Printer func(text []byte, args Args) []byte

// PrinterOf returns the print function with the given name, or nil.
func PrinterOf(name string) Printer {
	if elem := MemrefElem(name); elem != nil {
		return func(text []byte, args Args) []byte { return readDescriptor(elem, args).Append(text) }
	}
	switch name {
	case "printI64":
		return func(text []byte, args Args) []byte { return strconv.AppendInt(text, int64(args.Ints[0]), 10) }
	case "printU64":
		return func(text []byte, args Args) []byte { return strconv.AppendUint(text, args.Ints[0], 10) }
	case "printF32":
		return func(text []byte, args Args) []byte { return AppendScalar(text, ir.F32, args.Float) }
	case "printF64":
		return func(text []byte, args Args) []byte { return AppendScalar(text, ir.F64, args.Float) }
	case "printF16":
		return func(text []byte, args Args) []byte { return AppendScalar(text, ir.F16, args.Ints[0]&0xFFFF) }
	case "printBF16":
		return func(text []byte, args Args) []byte { return AppendScalar(text, ir.BF16, args.Ints[0]&0xFFFF) }
	case "printOpen":
		return literal("( ")
	case "printClose":
		return literal(" )")
	case "printComma":
		return literal(", ")
	case "printNewline":
		return literal("\n")
	case "printString":
		return printString
	case "printFlops":
		return printFlops
	}
	return nil
}

func literal(s string) Printer {
	return func(text []byte, _ Args) []byte { return append(text, s...) }
}

func printString(text []byte, args Args) []byte {
	for address := args.Ints[0]; ; address++ {
		c := args.Memory(address, 1)[0]
		if c == 0 {
			return text
		}
		text = append(text, c)
	}
}

func printFlops(text []byte, args Args) []byte {
	return append(strconv.AppendFloat(text, math.Float64frombits(args.Float)/1e9, 'f', 6, 64), " GFLOPS\n"...)
}

// AppendScalar appends the number of type t that has the given low bits, as vector.print does.
func AppendScalar(text []byte, t *ir.Type, bits uint64) []byte {
	switch {
	case t.IsFloat():
		return appendFloat(text, ir.FloatFromBits(t, bits))
	case t == ir.Index || t.IsUnsigned():
		return strconv.AppendUint(text, uint64(ir.WrapInt(t, int64(bits))), 10)
	}
	return strconv.AppendInt(text, ir.WrapInt(t, int64(bits)), 10)
}

// appendFloat appends x as C's printf does for %g.
func appendFloat(text []byte, x float64) []byte {
	if math.Signbit(x) {
		text = append(text, '-')
	}
	switch {
	case math.IsNaN(x):
		return append(text, "nan"...)
	case math.IsInf(x, 0):
		return append(text, "inf"...)
	}
	return strconv.AppendFloat(text, math.Abs(x), 'g', 6, 64)
}

// Clock is rtclock: the time in seconds.
func Clock() float64 { return float64(time.Now().UnixMicro()) / 1e6 }
