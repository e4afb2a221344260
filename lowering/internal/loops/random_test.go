package loops_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/filetest"
)

// nestWriter writes a random nest of loops over machine ops, whose addresses are polynomials that stay within one buffer.
type nestWriter struct {
	strings.Builder
	*rand.Rand
	names int
}

func (w *nestWriter) name() string {
	w.names++
	return fmt.Sprintf("%%v%d", w.names)
}

func (w *nestWriter) op(format string, args ...any) string {
	name := w.name()
	fmt.Fprintf(w, "%s = %s\n", name, fmt.Sprintf(format, args...))
	return name
}

func (w *nestWriter) constant(n int) string { return w.op("machine.constant %d : i64", n) }

// small returns a constant or one of the values, which are all small.
func (w *nestWriter) small(values []string, low, high int) string {
	if w.IntN(3) > 0 {
		return w.constant(low + w.IntN(high-low+1))
	}
	return values[w.IntN(len(values))]
}

// address returns one of few addresses for each loop, so that accesses meet.
func (w *nestWriter) address(values []string) string {
	offset := w.constant(2000 + w.IntN(2))
	for range w.IntN(4) {
		v := values[max(w.IntN(len(values)), w.IntN(len(values)))]
		if w.IntN(2) == 0 {
			v = w.op("machine.muli %s, %s : i64", v, w.small(values, -2, 8))
		}
		offset = w.op("machine.%s %s, %s : i64", []string{"addi", "addi", "addi", "subi"}[w.IntN(4)], offset, v)
	}
	return fmt.Sprintf("%%m[%s]", w.op("machine.shli %s, %s : i64", offset, w.constant(3)))
}

// body writes statements that fold what they load into sum, and returns the new sum.
func (w *nestWriter) body(values []string, sum string, depth int) string {
	for range 1 + w.IntN(4) {
		switch choice := w.IntN(10); {
		case choice < 3 && depth > 0:
			sum = w.loop(values, sum, depth-1)
		case choice == 3:
			fmt.Fprintf(w, "scf.if %s {\n", w.op("machine.cmpi slt, %s, %s : i64", values[len(values)-1], w.constant(3)))
			fmt.Fprintf(w, "machine.store %s, %s : i64\n}\n", sum, w.address(values))
		case choice == 4:
			fmt.Fprintf(w, "machine.store %s, %s : i64\n", sum, w.address(values))
		default:
			at := w.address(values)
			loaded := w.op("machine.load %s : i64", at)
			sum = w.op("machine.addi %s, %s : i64", w.op("machine.muli %s, %s : i64", sum, w.constant(3)), loaded)
			if choice == 5 {
				fmt.Fprintf(w, "machine.store %s, %s : i64\n", sum, at)
			}
		}
	}
	return sum
}

func (w *nestWriter) loop(values []string, sum string, depth int) string {
	lower, upper, step := w.small(values, -2, 2), w.small(values, 0, 13), w.small([]string{"%step"}, 1, 3)
	iv, carried := w.name(), w.name()
	result := w.op("scf.for %s = %s to %s step %s iter_args(%s = %s) -> i64 : i64 {", iv, lower, upper, step, carried, sum)
	fmt.Fprintf(w, "scf.yield %s : i64\n}", w.body(append(values[:len(values):len(values)], iv), carried, depth))
	if w.IntN(2) == 0 {
		fmt.Fprintf(w, " {kiln.unroll = %d}", 1+w.IntN(4))
	}
	w.WriteString("\n")
	return result
}

func TestRandomNestsKeepTheirMeaning(t *testing.T) {
	for seed := range uint64(300) {
		w := &nestWriter{Rand: rand.New(rand.NewPCG(seed, 0))}
		fmt.Fprintf(w, "// config: %s\n", []string{"avx2", "neon"}[seed%2])
		fmt.Fprintf(w, "// run @f: 4000xi64, %d, %d, %d\n", w.IntN(14), w.IntN(9)-3, 1+w.IntN(3))
		w.WriteString("func.func @f(%m: i64, %x: i64, %y: i64, %step: i64) -> i64 {\n")
		fmt.Fprintf(w, "return %s : i64\n}\n", w.loop([]string{"%y", "%x"}, "%x", 2))
		filetest.Check(t, w.String(), "optimize-loops convert-scf-to-cf")
	}
}
