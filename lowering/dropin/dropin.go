// Package dropin lets Kiln stand in for mlir-opt. To the passes of package lowering it adds
// transform scripts, and the passes and options of MLIR's that the pipeline has no use for.
//
// It is a package of its own so that a program which only compiles does not carry it.
package dropin

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
	"github.com/kiln/kiln/lowering/internal/borrowed"
	"github.com/kiln/kiln/lowering/internal/scripts"
)

var passes []*ir.Pass

func init() {
	for _, pass := range slices.Concat(lowering.Passes(), scripts.Passes(Lookup), borrowed.Passes, borrowed.Left) {
		accepting := *pass
		accepting.Ignores = strings.Fields(borrowed.IgnoredOptions[pass.Name])
		passes = append(passes, &accepting)
	}
	freeing, _ := Lookup("buffer-deallocation")
	for _, name := range [...]string{"buffer-deallocation-pipeline", "ownership-based-buffer-deallocation"} {
		passes = append(passes, &ir.Pass{Name: name, Summary: freeing.Summary, Run: freeing.Run, Ignores: []string{"private-function-dynamic-ownership"}})
	}
}

// Passes returns every pass that kiln opt has a flag for.
func Passes() []*ir.Pass { return slices.Clone(passes) }

// Lookup returns the one with the given name. Its error suggests one that may have been meant.
func Lookup(name string) (*ir.Pass, error) {
	var names []string
	for _, pass := range passes {
		if names = append(names, pass.Name); pass.Name == name {
			return pass, nil
		}
	}
	if strings.HasPrefix(name, "tosa-") {
		return nil, fmt.Errorf("there is no pass '%s', since Kiln does not read the tosa dialect; lower that to linalg with mlir-opt first", name)
	}
	return nil, fmt.Errorf("unknown pass '%s'%s", name, ir.DidYouMean(name, names))
}

// IsLeft reports whether a pass changes nothing, since the compiler does its part anyway.
func IsLeft(pass *ir.Pass) bool {
	return slices.ContainsFunc(borrowed.Left, func(left *ir.Pass) bool { return left.Name == pass.Name })
}

// shared lists the passes of the pipeline that do what MLIR's of the same names do.
const shared = "canonicalize cse inline symbol-dce loop-invariant-code-motion linalg-generalize-named-ops linalg-fuse-elementwise-ops " +
	"one-shot-bufferize convert-linalg-to-loops lower-affine convert-scf-to-cf lift-cf-to-scf"

// IsMLIRs reports whether mlir-opt has a pass too.
func IsMLIRs(pass *ir.Pass) bool {
	_, err := lowering.Lookup(pass.Name)
	return err != nil || slices.Contains(strings.Fields(shared), pass.Name)
}

// SetScriptOutput says where the transform scripts of a context print.
func SetScriptOutput(ctx *ir.Context, w io.Writer) { scripts.Output.Set(ctx, w) }

// ScriptOf returns the outermost ops of a file's transform script, if it has one.
func ScriptOf(module *ir.Op) []*ir.Op { return scripts.Parts(module) }

// EraseScript removes those.
func EraseScript(module *ir.Op) { scripts.Erase(module) }

// ApplyScript runs a file's script, unless it has none or that has run already, and then erases it.
func ApplyScript(module *ir.Op) error {
	if ScriptOf(module) == nil {
		return nil
	}
	apply := &ir.Pass{Name: "transform-interpreter", Run: func(module *ir.Op, _ ir.Options) error { return scripts.Apply(module, Lookup) }}
	return ir.PassManager{VerifyEach: true}.Run(module, ir.Step{Pass: apply})
}
