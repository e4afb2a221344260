// Package transform lets package kiln compile MLIR that holds a transform script. See docs/scripts.md.
//
//	module, err := kiln.Compile(text, transform.WithScript())
package transform

import (
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/lowering/dropin"
)

// WithScript applies the program's script, if it has one, before the rest is compiled as usual.
func WithScript() kiln.Option {
	return func(s *compile.Settings) {
		if s.Script = dropin.ApplyScript; !slices.Contains(s.Dialects, script.Dialect) {
			s.Dialects = append(slices.Clip(s.Dialects), script.Dialect)
		}
	}
}
