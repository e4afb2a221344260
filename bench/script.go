package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/dialects/script"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/dropin"
	"github.com/kiln/kiln/transform"
)

// sizesAttrs names the attribute that holds the tile sizes of each kind of step that can be swept.
var sizesAttrs = map[*ir.OpDef]string{script.TileUsingFor: "static_sizes", script.TileUsingForall: "static_tile_sizes", script.Fuse: "static_tile_sizes"}

const vectorSizes = "static_vector_sizes"

// A tilingStep is a step of a kernel's transform script that has tile sizes.
type tilingStep struct {
	line  int
	sizes []int64
}

func withScriptEditor(edit func(program *ir.Op)) kiln.Option {
	return func(s *compile.Settings) {
		transform.WithScript()(s)
		s.Script = func(program *ir.Op) error {
			edit(program)
			return dropin.ApplyScript(program)
		}
	}
}

var withoutScript = withScriptEditor(dropin.EraseScript)

func eachStep(program *ir.Op, visit func(step *ir.Op)) {
	for _, part := range dropin.ScriptOf(program) {
		part.Walk(visit)
	}
}

// noteScript learns whether a program has a script, and which of its steps can be swept.
func (s *subject) noteScript(program *ir.Op) {
	s.hasScript, s.steps = dropin.ScriptOf(program) != nil, nil
	eachStep(program, func(step *ir.Op) {
		if sizes := step.IntsAttr(sizesAttrs[step.Def]); len(sizes) > 0 && slices.Min(sizes) >= 0 && slices.Max(sizes) > 0 {
			s.steps = append(s.steps, tilingStep{int(step.Loc.Line), sizes})
		}
	})
}

// stepAt returns the step that starts at a line, or the first one for line 0.
func (s *subject) stepAt(line int) (tilingStep, error) {
	var lines []string
	for _, step := range s.steps {
		if line == 0 || line == step.line {
			return step, nil
		}
		lines = append(lines, fmt.Sprint(step.line))
	}
	if lines == nil {
		return tilingStep{}, errors.New("the kernel has no transform script with a step whose tile sizes are numbers")
	}
	return tilingStep{}, fmt.Errorf("line %d has no step with tile sizes; lines %s do", line, strings.Join(lines, ", "))
}

// resized puts M, N and K in the place of the first three sizes that are not 0. One that is 0 itself changes nothing.
func (t tilingStep) resized(tile Tile) []int64 {
	sizes, given := slices.Clone(t.sizes), []int{tile.M, tile.N, tile.K}
	for i, size := range sizes {
		if size != 0 && len(given) > 0 {
			if given[0] != 0 {
				sizes[i] = int64(given[0])
			}
			given = given[1:]
		}
	}
	return sizes
}

// with gives the step other sizes. Vectors that were as large as its tiles stay so.
func (t tilingStep) with(sizes []int64) kiln.Option {
	return withScriptEditor(func(program *ir.Op) {
		eachStep(program, func(step *ir.Op) {
			if attr := sizesAttrs[step.Def]; attr != "" && int(step.Loc.Line) == t.line && slices.Equal(step.IntsAttr(attr), t.sizes) {
				step.SetAttr(attr, ir.Ints(sizes...))
			} else if step.Def == script.Vectorize && slices.Equal(step.IntsAttr(vectorSizes), t.sizes) {
				step.SetAttr(vectorSizes, ir.Ints(sizes...))
			}
		})
	})
}

// sweepScript returns a variant for each tile.
func (c *Config) sweepScript(s *subject) (list []*variant, err error) {
	step, err := s.stepAt(c.ScriptLine)
	if err != nil {
		return nil, err
	} else if len(c.Registers) > 0 || len(c.Tiles) == 0 {
		return nil, errors.New("a script is swept by its tile sizes alone")
	}
	for _, tile := range distinct(c.Tiles) {
		sizes := step.resized(*tile)
		name := strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x")
		if slices.ContainsFunc(list, func(v *variant) bool { return v.Name == name }) {
			return nil, fmt.Errorf("two tiles give the step at line %d the sizes %s, since it tiles fewer loops than they vary", step.line, name)
		}
		v := s.variant(name, s.Threads, s.Schedules, c.scalarize)
		v.Tile, v.options = tile, append(v.options, step.with(sizes))
		list = append(list, v)
	}
	return list, nil
}
