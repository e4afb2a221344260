// Package probe lets the project's own tools stand inside a compilation, without
// the root package offering that to every program.
package probe

import (
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/isel"
	"github.com/kiln/kiln/lowering"
)

// A Driver runs the steps on a program, and encodes the result. The
// configuration is attached to the program's context already.
type Driver func(program *ir.Op, config *lowering.Config, steps []ir.Step) (*isel.Compiled, error)

// Compile prepares a program as kiln.Compile does, but for any target, and hands
// it to the driver. Options is a []kiln.Option, a type that cannot be named from
// below the root package. That package sets the variable.
var Compile func(source string, options any, driver Driver) error
