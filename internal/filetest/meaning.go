package filetest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/ir/interp"
)

// patience ends a call that a faulty pass has sent into an endless loop.
const patience = time.Minute

// outcome is all that a call lets its caller see.
type outcome struct {
	results []interp.Value
	memory  []*interp.Array
	printed string
	err     error
}

func signature(function *ir.Op) *ir.Type { return function.Attr("function_type").(ir.TypeAttr).Type }

// compare checks that each public function does the same in both modules.
func (c testCase) compare(t testing.TB, before, after *ir.Op) {
	t.Helper()
	if c.directive("run") == "none" {
		return
	}
	for function := range before.Body().Ops() {
		if function.Attr("function_type") != nil && function.Body() != nil && function.IsPublic() {
			changed := after.Lookup(function.SymbolName())
			require.NotNil(t, changed, "@%s is gone", function.SymbolName())
			c.compareFunction(t, function, changed)
		}
	}
}

func (c testCase) compareFunction(t testing.TB, before, after *ir.Op) {
	t.Helper()
	tolerance, err := strconv.ParseFloat(cmp.Or(c.directive("tolerance"), "0"), 64)
	require.NoError(t, err)
	runs := c.directives["run @"+before.SymbolName()]
	generated, compared := runs == nil, false
	if generated {
		runs = make([]string, len(dynamicSizes))
	}
	for trial, run := range runs {
		specs, failure, fails := strings.Cut(run, "=>")
		got := call(t, after, signature(before), specs, trial)
		if compared = compared || fails; fails {
			requireError(t, got.err, strings.TrimSpace(failure))
			continue
		}
		want := call(t, before, signature(before), specs, trial)
		if err = want.err; err != nil && generated {
			continue
		}
		require.NoError(t, err, "@%s(%s) fails before the passes", before.SymbolName(), specs)
		if compared = true; got.err != nil || want.differs(got, signature(before).Results(), tolerance) != nil {
			t.Fatalf("call %d of @%s(%s): %v\n%s", trial, before.SymbolName(), specs,
				cmp.Or(got.err, want.differs(got, signature(before).Results(), tolerance)), after)
		}
	}
	require.True(t, compared, "every call of @%s fails before the passes; give it a run line: %v", before.SymbolName(), err)
}

var addressPattern = regexp.MustCompile(`base@ = 0x[0-9a-f]+`)

// call runs a function on arguments for the type that it had before any pass.
func call(t testing.TB, function *ir.Op, original *ir.Type, specs string, trial int) (o outcome) {
	var printed strings.Builder
	in := &interp.Interpreter{Output: &printed}
	g, given := newGenerator(t, in, trial), strings.Fields(strings.ReplaceAll(specs, ",", " "))
	var args []interp.Value
	for i, input := range original.Inputs() {
		given = append(given, "_")
		args = append(args, g.argument(input, given[i]))
	}
	args, destinations := addBuffers(function, args)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if o.results, o.err = in.Call(ctx, function, args...); o.err == nil {
		for _, d := range destinations {
			o.results = slices.Insert(o.results, d.position, d.value)
		}
	}
	o.memory, o.printed = g.memory, addressPattern.ReplaceAllString(printed.String(), "")
	return o
}

// differs describes the first way in which got is not the wanted outcome.
func (want outcome) differs(got outcome, results []*ir.Type, tolerance float64) error {
	if got.printed != want.printed {
		return fmt.Errorf("prints %q, not %q", got.printed, want.printed)
	}
	if len(got.results) != len(results) {
		return fmt.Errorf("has %d results, not %d", len(got.results), len(results))
	}
	for i, t := range results {
		if err := difference(t, want.results[i], got.results[i], tolerance); err != nil {
			return fmt.Errorf("result %d %w", i, err)
		}
	}
	for i, array := range want.memory {
		if err := arrayDifference(array, got.memory[i], tolerance); err != nil {
			return fmt.Errorf("buffer %d %w", i, err)
		}
	}
	return nil
}

func difference(t *ir.Type, want, got interp.Value, tolerance float64) error {
	switch {
	case want.Array != nil:
		return arrayDifference(want.Array, got.Array, tolerance)
	case want.Bits == got.Bits:
		return nil
	case !t.IsFloat():
		return fmt.Errorf("is %d, not %d", got.Int(), want.Int())
	}
	x, y := want.Float(t), got.Float(t)
	if math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) < tolerance*max(1, math.Abs(x)) {
		return nil
	}
	return fmt.Errorf("is %v, not %v", y, x)
}

func arrayDifference(want, got *interp.Array, tolerance float64) error {
	switch {
	case !slices.Equal(want.Shape, got.Shape):
		return fmt.Errorf("has the shape %v, not %v", got.Shape, want.Shape)
	case want.Buffer.IsFreed():
		return nil
	case got.Buffer.IsFreed():
		return fmt.Errorf("is freed")
	}
	for at := range interp.Indices(want.Shape) {
		if err := difference(want.Elem, want.Load(at...), got.Load(at...), tolerance); err != nil {
			return fmt.Errorf("at %v %w", at, err)
		}
	}
	return nil
}
