// Package structured transforms linalg ops by looking only at their loops, maps and
// bodies, so that each pass serves a named op as well as a generic.
package structured

import (
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/ir"
)

// Passes lists the package's passes.
var Passes = []*ir.Pass{generalizePass, fusePass, lookUpPass, blocksPass, narrowPass, inLoopsPass, loopsPass}

// eachNest calls visit on every structured op within root, inner ones first. Visit may replace the op.
func eachNest(root *ir.Op, visit func(s linalg.Structured)) {
	root.WalkPost(func(op *ir.Op) {
		if s, ok := linalg.View(op); ok {
			visit(s)
		}
	})
}

// replaceIndices gives each linalg.index of a body the value that index returns for its loop.
func replaceIndices(s linalg.Structured, index func(b *ir.Builder, loop int) *ir.Value) {
	for _, op := range s.IndexOps() {
		op.ReplaceWith(index(ir.Before(op), linalg.IndexLoop(op)))
	}
}

// takeBody detaches and returns the body of an op that is about to be replaced.
func takeBody(s linalg.Structured) *ir.Block { return s.Op.Region(0).TakeBlocks()[0] }
