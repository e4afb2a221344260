package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/lowering/schedule"
	"github.com/kiln/kiln/lowering/schedule/search"
	"github.com/kiln/kiln/lowering/schedule/store"
)

// A Tile holds the sizes of a cache tile. Zero leaves a loop untiled. In an op that is
// not a matmul, M and N are the last two parallel loops, and K is the longest reduction.
type Tile struct {
	M int `json:"m"`
	N int `json:"n"`
	K int `json:"k"`
}

// String returns the sizes as MxNxK.
func (t Tile) String() string { return fmt.Sprintf("%dx%dx%d", t.M, t.N, t.K) }

// Cubes returns, for each size, the tile that has it in every loop.
func Cubes(sizes ...int) (tiles []Tile) {
	for _, size := range sizes {
		tiles = append(tiles, Tile{size, size, size})
	}
	return tiles
}

// Grid returns every combination of the sizes. A loop that has none stays untiled.
func Grid(m, n, k []int) (tiles []Tile) {
	orZero := func(sizes []int) []int {
		if len(sizes) == 0 {
			return []int{0}
		}
		return sizes
	}
	for _, m := range orZero(m) {
		for _, n := range orZero(n) {
			for _, k := range orZero(k) {
				tiles = append(tiles, Tile{m, n, k})
			}
		}
	}
	return tiles
}

// A RegisterTile holds the sizes of a register tile, in elements. Its columns run along the vectors.
type RegisterTile struct {
	Rows    int `json:"rows"`
	Columns int `json:"columns"`
}

// String returns the sizes as ROWSxCOLUMNS.
func (r RegisterTile) String() string { return fmt.Sprintf("%dx%d", r.Rows, r.Columns) }

// A variant is one way to compile the kernel. Compiling it fills in its row's schedule.
type variant struct {
	Row
	options []kiln.Option
}

func (c *Config) sweeps() bool { return len(c.Tiles)+len(c.Registers) > 0 }

func (c *Config) validate() error {
	for _, t := range c.Tiles {
		if min(t.M, t.N, t.K) < 0 {
			return fmt.Errorf("a tile size must not be negative, but the tile is %v; 0 leaves a loop untiled", t)
		}
	}
	switch {
	case c.Ladder && (c.sweeps() || c.Scalar):
		return errors.New("a ladder cannot also be a sweep, or scalar")
	case c.Time < 0:
		return fmt.Errorf("the time must not be negative, but is %v", c.Time)
	}
	return nil
}

func (c *Config) variants(s *subject) ([]*variant, error) {
	if c.Ladder {
		return s.ladder(), nil
	}
	var list []*variant
	if c.ScriptLine != 0 || s.hasScript && len(c.Tiles) > 0 {
		var err error
		if list, err = c.sweepScript(s); err != nil {
			return nil, err
		}
	} else if c.sweeps() {
		heavy, err := s.heavyOps()
		if err != nil {
			return nil, err
		}
		list = c.sweep(s, heavy)
	}
	own := s.variant("kiln", s.Threads, nil, c.scalarize)
	if s.hasScript {
		list, own.options = append(list, s.variant("script", s.Threads, nil, c.scalarize)), append(own.options, withoutScript)
	}
	list = append(list, own)
	if s.Schedules != nil {
		list = append(list, s.variant("schedule", s.Threads, s.Schedules, c.scalarize))
	}
	return list, nil
}

func (c *Config) scalarize(n *schedule.Nest) error {
	if c.Scalar {
		search.DropRegisterTile(n)
	}
	return nil
}

// sweep returns a variant for each pair of a cache tile and a register tile, and one without cache tiles.
func (c *Config) sweep(s *subject, heavy []*op) (list []*variant) {
	with := func(name string, tile *Tile, registers *RegisterTile) *variant {
		return s.variant(name, s.Threads, s.Schedules, func(n *schedule.Nest) error {
			if id := store.ID(n); !slices.ContainsFunc(heavy, func(o *op) bool { return o.id == id }) {
				return c.scalarize(n)
			}
			return c.retile(n, tile, registers)
		})
	}
	for _, tile := range distinct(c.Tiles) {
		for _, registers := range distinct(c.Registers) {
			var names []string
			if tile != nil {
				names = append(names, tile.String())
			}
			if registers != nil {
				names = append(names, "r"+registers.String())
			}
			v := with(strings.Join(names, "/"), tile, registers)
			v.Tile, v.Registers = tile, registers
			list = append(list, v)
		}
	}
	return append(list, with("untiled", &Tile{}, nil))
}

// distinct returns a pointer to a copy of each different choice, or one nil if there are none.
func distinct[T comparable](choices []T) (pointers []*T) {
	if len(choices) == 0 {
		return []*T{nil}
	}
	for i, choice := range choices {
		if !slices.Contains(choices[:i], choice) {
			pointers = append(pointers, &choice)
		}
	}
	return pointers
}

func (c *Config) retile(n *schedule.Nest, tile *Tile, registers *RegisterTile) error {
	if registers != nil {
		if err := search.SetRegisters(n, int64(registers.Rows), int64(registers.Columns)); err != nil {
			return err
		}
	}
	if c.Scalar && registers != nil {
		sizes := slices.Clone(n.Schedule.Tile)
		search.DropRegisterTile(n)
		n.Schedule.Tile = sizes
	} else if c.Scalar {
		search.DropRegisterTile(n)
	}
	if tile != nil {
		search.SetTiles(n, int64(tile.M), int64(tile.N), int64(tile.K))
	}
	return nil
}

// ladder returns variants that each add one thing to the one before.
func (s *subject) ladder() []*variant {
	rung := func(name string, threads int, drop func(*schedule.Nest)) *variant {
		return s.variant(name, threads, s.Schedules, func(n *schedule.Nest) error {
			drop(n)
			return nil
		})
	}
	list := []*variant{
		{Row{Name: "plain", Threads: 1}, []kiln.Option{kiln.WithThreads(1), kiln.WithPlainLoops()}},
		rung("tiled", 1, search.DropVectors),
		rung("vectorized", 1, search.DropPacking),
		rung("packed", 1, func(*schedule.Nest) {}),
	}
	if s.Threads > 1 {
		list = append(list, rung("threaded", s.Threads, func(*schedule.Nest) {}))
	}
	return list
}

// variant returns the kernel with each nest's schedule edited, after any stored one is applied.
func (s *subject) variant(name string, threads int, stored *kiln.Schedules, edit func(*schedule.Nest) error) *variant {
	v := &variant{Row: Row{Name: name, Threads: threads}}
	v.options = []kiln.Option{kiln.WithThreads(threads), kiln.WithSchedules(stored), withScheduler(func(n *schedule.Nest) error {
		err := edit(n)
		if err == nil && len(s.ops) > 0 && store.ID(n) == s.ops[0].id {
			v.Schedule, v.TileBytes = n.Summary(), n.TileBytes()
		}
		return err
	})}
	return v
}
