package lowering

import (
	"io"
	"slices"
	"strings"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/dropin"
	"github.com/kiln/kiln/lowering/internal/scripts"
)

// This file has what lets Kiln stand in for mlir-opt: MLIR's names for passes, their options, and transform scripts.

func init() {
	freeing, _ := Lookup("buffer-deallocation")
	for _, name := range [...]string{"buffer-deallocation-pipeline", "ownership-based-buffer-deallocation"} {
		passes = append(passes, &ir.Pass{Name: name, Summary: freeing.Summary, Run: freeing.Run})
	}
	passes = slices.Concat(passes, scripts.Passes(Lookup), dropin.Passes, dropin.Left)
	for _, pass := range passes {
		pass.Ignores = strings.Fields(dropin.IgnoredOptions[pass.Name])
	}
}

// IsLeft reports whether a pass changes nothing, since the compiler does its part anyway.
func IsLeft(pass *ir.Pass) bool { return slices.Contains(dropin.Left, pass) }

// SetScriptOutput says where the transform scripts of a context print.
func SetScriptOutput(ctx *ir.Context, w io.Writer) { scripts.Output.Set(ctx, w) }

// ScriptOf returns the outermost ops of a file's transform script, if it has one.
func ScriptOf(module *ir.Op) []*ir.Op { return scripts.Parts(module) }

// EraseScript removes those.
func EraseScript(module *ir.Op) { scripts.Erase(module) }

var applyScript = &ir.Pass{Name: "transform-interpreter", Run: func(module *ir.Op, _ ir.Options) error { return scripts.Apply(module, Lookup) }}

// Admit readies a file for the pipeline. It applies its script, and then drops the notes that nothing vouches for.
func Admit(module *ir.Op) error {
	if ScriptOf(module) != nil {
		if err := (ir.PassManager{VerifyEach: true}).Run(module, ir.Step{Pass: applyScript}); err != nil {
			return err
		}
	}
	return DropNotes(module)
}
