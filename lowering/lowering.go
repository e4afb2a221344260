// Package lowering holds the passes that take a module from linalg on tensors
// down to the machine dialect. Each stage is a package under internal; this
// one lists their passes by name.
package lowering

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/abi"
	"github.com/kiln/kiln/lowering/internal/bufferize"
	"github.com/kiln/kiln/lowering/internal/checks"
	"github.com/kiln/kiln/lowering/internal/config"
	"github.com/kiln/kiln/lowering/internal/counted"
	"github.com/kiln/kiln/lowering/internal/edges"
	"github.com/kiln/kiln/lowering/internal/expand"
	"github.com/kiln/kiln/lowering/internal/group"
	"github.com/kiln/kiln/lowering/internal/loops"
	"github.com/kiln/kiln/lowering/internal/plan"
	"github.com/kiln/kiln/lowering/internal/promote"
	"github.com/kiln/kiln/lowering/internal/raise"
	"github.com/kiln/kiln/lowering/internal/simplify"
	"github.com/kiln/kiln/lowering/internal/spmd"
	"github.com/kiln/kiln/lowering/internal/straighten"
	"github.com/kiln/kiln/lowering/internal/structured"
	"github.com/kiln/kiln/lowering/internal/sums"
	"github.com/kiln/kiln/lowering/internal/tiling"
	"github.com/kiln/kiln/lowering/internal/tomachine"
	"github.com/kiln/kiln/lowering/internal/workspace"
)

// Config says what to compile for, and under which rules. Attach it to the module's context before any pass runs.
type Config = config.Config

// FusedOp is what [Config.Fused] is told.
type FusedOp = config.FusedOp

// Passes returns every pass, stage by stage.
func Passes() []*ir.Pass { return slices.Clone(passes) }

var passes = slices.Concat(
	expand.Passes, checks.Passes, simplify.Passes, structured.Passes, bufferize.Passes, raise.Passes,
	edges.Passes, straighten.Passes, sums.Passes, group.Passes, plan.Passes, tiling.Passes, spmd.Passes, promote.Passes, workspace.Passes, abi.Passes, tomachine.Passes, loops.Passes, counted.Passes,
)

// Lookup returns the pass with the given name. Its error suggests one that may have been meant.
func Lookup(name string) (*ir.Pass, error) {
	if i := slices.IndexFunc(passes, func(pass *ir.Pass) bool { return pass.Name == name }); i >= 0 {
		return passes[i], nil
	}
	var names []string
	for _, pass := range passes {
		names = append(names, pass.Name)
	}
	return nil, fmt.Errorf("unknown pass '%s'%s", name, ir.DidYouMean(name, names))
}
