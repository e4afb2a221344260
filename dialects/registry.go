// Package dialects gathers the dialects that Kiln comes with. Each has a package of its own below this one.
//
// In each package a variable holds an op's definition, as memref.Load does, if some pass needs
// it; [ir.Registry.Op] finds any by name. A function that creates an op starts with Build, as
// memref.BuildLoad does. A type that ends in Op, such as scf.ForOp, is a view of an op that names its parts.
package dialects

import (
	"sync"

	"github.com/kiln/kiln/dialects/affine"
	"github.com/kiln/kiln/dialects/arith"
	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/dialects/builtin"
	"github.com/kiln/kiln/dialects/cf"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/index"
	_ "github.com/kiln/kiln/dialects/internal/elementary" // the Lower hooks of math
	_ "github.com/kiln/kiln/dialects/internal/libm"       // the bodies of C's math functions
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/machine"
	"github.com/kiln/kiln/dialects/math"
	"github.com/kiln/kiln/dialects/memref"
	"github.com/kiln/kiln/dialects/mlprogram"
	"github.com/kiln/kiln/dialects/nest"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/dialects/ub"
	"github.com/kiln/kiln/dialects/vector"
	"github.com/kiln/kiln/ir"
)

// Registry returns Kiln's own dialects. Add others with [ir.Registry.With].
func Registry() *ir.Registry { return registry() }

var registry = sync.OnceValue(func() *ir.Registry {
	r, err := ir.NewTestedRegistry(
		builtin.Dialect, fn.Dialect, arith.Dialect, math.Dialect, index.Dialect, ub.Dialect,
		cf.Dialect, scf.Dialect, affine.Dialect,
		tensor.Dialect, memref.Dialect, bufferization.Dialect, vector.Dialect, machine.Dialect, linalg.Dialect,
		mlprogram.Dialect, nest.Dialect,
	)
	if err != nil {
		panic(err) // a mistake in Kiln's own definitions
	}
	return r
})
