package values

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln"
)

// tolerances allow for sums that are added in another order. Integers have none.
var tolerances = [kiln.F64 + 1]float64{kiln.F16: 2e-2, kiln.BF16: 1e-1, kiln.F32: 1e-3, kiln.F64: 1e-9}

// CompareOutcomes compares what two calls left: so many results, and then the [MemRefs].
func CompareOutcomes(got, want []kiln.Value, results int) error {
	for i := range want {
		if err := Compare(got[i], want[i]); err != nil && i < results {
			return fmt.Errorf("result %d: %w", i, err)
		} else if err != nil {
			return fmt.Errorf("memref argument %d: %w", i-results, err)
		}
	}
	return nil
}

// Compare returns an error that names the first element in which got differs
// from want. A sum that cancels is only as exact as its terms, so floats are
// measured against their own size plus that of a typical element: the median,
// which a few huge elements cannot inflate.
func Compare(got, want kiln.Value) error {
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	g, w := elementsOf(got), elementsOf(want)
	if bytes.Equal(g.data, w.data) {
		return nil
	}
	tolerance, typical := tolerances[w.dtype], typicalMagnitude(w)
	for i := range w.len() {
		if g.bits(i) != w.bits(i) && !(w.isFloat() && near(g.number(i), w.number(i), tolerance, typical)) {
			return fmt.Errorf("element %v is %s, want %s", indices(i, want.Shape()), g.text(i, "%.9g"), w.text(i, "%.9g"))
		}
	}
	return nil
}

func typicalMagnitude(e elements) float64 {
	const samples = 1000
	var magnitudes []float64
	for i := 0; i < e.len(); i += e.len()/samples | 1 {
		if x := math.Abs(e.number(i)); x > 0 && !math.IsInf(x, 0) {
			magnitudes = append(magnitudes, x)
		}
	}
	if magnitudes == nil {
		return 0
	}
	slices.Sort(magnitudes)
	return magnitudes[(len(magnitudes)-1)/2]
}

func near(got, want, tolerance, typical float64) bool {
	if math.IsNaN(want) || math.IsInf(want, 0) {
		return got == want || math.IsNaN(got) && math.IsNaN(want)
	}
	return math.Abs(got-want) <= tolerance*(math.Abs(want)+typical)
}

func indices(position int, shape []int) []int {
	for i := len(shape) - 1; i >= 0; i-- {
		shape[i], position = position%shape[i], position/shape[i]
	}
	return shape
}

// CompareText compares what two runs printed, apart from addresses and the
// rounding of floats.
func CompareText(got, want string) error {
	token := regexp.MustCompile(`base@ = \S+|-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)|\w+|\S`)
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	if len(gotLines) != len(wantLines) {
		return fmt.Errorf("the output has %d lines, want %d", len(gotLines)-1, len(wantLines)-1)
	}
	for i, line := range wantLines {
		if line != gotLines[i] && !sameTokens(token.FindAllString(gotLines[i], -1), token.FindAllString(line, -1)) {
			return fmt.Errorf("line %d of the output is %.200q, want %.200q", i+1, gotLines[i], line)
		}
	}
	return nil
}

func sameTokens(got, want []string) bool {
	number := func(token string) (float64, error) {
		return strconv.ParseFloat(strings.Replace(token, "-nan", "nan", 1), 64)
	}
	largest := 0.0
	for _, token := range want {
		if x, err := number(token); err == nil && math.Abs(x) < math.Inf(1) {
			largest = max(largest, math.Abs(x))
		}
	}
	return slices.EqualFunc(got, want, func(g, w string) bool {
		x, gotErr := number(g)
		y, wantErr := number(w)
		if gotErr != nil || wantErr != nil {
			return g == w || strings.HasPrefix(g, "base@") && strings.HasPrefix(w, "base@")
		}
		if !strings.ContainsAny(g+w, ".en") { // both are integers
			return g == w || x == 0 && y == 0
		}
		return near(x, y, tolerances[kiln.F32], largest/10)
	})
}
