package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/values"
)

// runnerFlags are those of mlir-runner.
type runnerFlags struct {
	result string
}

func (r *runnerFlags) addRunner(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("entry-point-result", "as for mlir-runner: require the result `TYPE`, which is f32, i32, i64 or void, and print it in that program's way", func(text string) error {
		if r.result = text; !slices.Contains([]string{"f32", "i32", "i64", "void"}, text) {
			return errors.New("expected f32, i32, i64 or void")
		}
		return nil
	})
	flags.StringArray("shared-libs", nil, "accepted as for mlir-runner, but no `LIBRARY` is loaded")
	for _, level := range [...]string{"O0", "O1", "O2", "O3"} {
		flags.Bool(level, false, "")
		flags.Lookup(level).Hidden = true
	}
}

func (r *runnerFlags) checkResult(f *kiln.Func) error {
	var types []string
	for _, t := range f.Results() {
		types = append(types, t.String())
	}
	if has := strings.Join(types, ", "); r.result != "" && has != strings.TrimPrefix(r.result, "void") {
		return fmt.Errorf("--entry-point-result is %s, but @%s returns (%s)", r.result, f.Name(), has)
	}
	return nil
}

// spell returns the line for a result.
func (r *runnerFlags) spell(v kiln.Value, t kiln.Type) string {
	float, isFloat := v.(*kiln.Tensor[float32])
	if r.result == "" || !isFloat {
		return values.Summary(v, t)
	}
	switch x := float64(float.Data()[0]); {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 0):
		return strings.ToUpper(strings.TrimPrefix(fmt.Sprint(x), "+"))
	default:
		return fmt.Sprintf("%e", x)
	}
}
