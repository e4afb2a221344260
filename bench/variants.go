package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/probe"
)

// Tiles are the sizes of a cache tile. Zero leaves a loop untiled. In an op that is
// not a matmul, M and N are the last two parallel loops, and K is the longest reduction.
type Tiles struct {
	M int64 `json:"m"`
	N int64 `json:"n"`
	K int64 `json:"k"`
}

// String returns the sizes as MxNxK.
func (t Tiles) String() string { return fmt.Sprintf("%dx%dx%d", t.M, t.N, t.K) }

// Cubes returns, for each size, the tile that has it in every loop.
func Cubes(sizes ...int64) (tiles []Tiles) {
	for _, size := range sizes {
		tiles = append(tiles, Tiles{size, size, size})
	}
	return tiles
}

// Grid returns every combination of the sizes. A loop that has none stays untiled.
func Grid(m, n, k []int64) (tiles []Tiles) {
	orZero := func(sizes []int64) []int64 { return append(slices.Clip(sizes), 0)[:max(len(sizes), 1)] }
	for _, m := range orZero(m) {
		for _, n := range orZero(n) {
			for _, k := range orZero(k) {
				tiles = append(tiles, Tiles{m, n, k})
			}
		}
	}
	return tiles
}

// Registers are the sizes of a register tile, in elements. Its columns run along the vectors.
type Registers struct {
	Rows    int64 `json:"rows"`
	Columns int64 `json:"columns"`
}

// String returns the sizes as ROWSxCOLUMNS.
func (r Registers) String() string { return fmt.Sprintf("%dx%d", r.Rows, r.Columns) }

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
	if c.sweeps() {
		heavy, err := s.heavyOps()
		if err != nil {
			return nil, err
		}
		list = c.sweep(s, heavy)
	}
	list = append(list, s.variant("kiln", s.Threads, nil, c.scalarize))
	if s.Schedules != nil {
		list = append(list, s.variant("schedule", s.Threads, s.Schedules, c.scalarize))
	}
	return list, nil
}

func (c *Config) scalarize(n *probe.Nest) error {
	if c.Scalar {
		n.DropRegisterTile()
	}
	return nil
}

// sweep returns a variant for each pair of a cache tile and a register tile, and one without cache tiles.
func (c *Config) sweep(s *subject, heavy []*op) (list []*variant) {
	with := func(name string, tiles *Tiles, registers *Registers) *variant {
		return s.variant(name, s.Threads, s.Schedules, func(n *probe.Nest) error {
			if id := n.ID(); !slices.ContainsFunc(heavy, func(o *op) bool { return o.id == id }) {
				return c.scalarize(n)
			}
			return c.retile(n, tiles, registers)
		})
	}
	for _, tiles := range distinct(c.Tiles) {
		for _, registers := range distinct(c.Registers) {
			var names []string
			if tiles != nil {
				names = append(names, tiles.String())
			}
			if registers != nil {
				names = append(names, "r"+registers.String())
			}
			v := with(strings.Join(names, "/"), tiles, registers)
			v.Tiles, v.Registers = tiles, registers
			list = append(list, v)
		}
	}
	return append(list, with("untiled", &Tiles{}, nil))
}

// distinct returns a pointer to a copy of each different choice, or one nil if there are none.
func distinct[T comparable](choices []T) (pointers []*T) {
	for i, choice := range choices {
		if !slices.Contains(choices[:i], choice) {
			pointers = append(pointers, &choice)
		}
	}
	return append(pointers, nil)[:max(len(pointers), 1)]
}

func (c *Config) retile(n *probe.Nest, tiles *Tiles, registers *Registers) error {
	if registers != nil {
		if err := n.SetRegisters(registers.Rows, registers.Columns); err != nil {
			return err
		}
	}
	if c.Scalar && registers != nil {
		tile := slices.Clone(n.Schedule.Tile)
		n.DropRegisterTile()
		n.Schedule.Tile = tile
	} else if c.Scalar {
		n.DropRegisterTile()
	}
	if tiles != nil {
		n.SetTiles(tiles.M, tiles.N, tiles.K)
	}
	return nil
}

// ladder returns variants that each add one thing to the one before.
func (s *subject) ladder() []*variant {
	rung := func(name string, threads int, drop func(*probe.Nest)) *variant {
		return s.variant(name, threads, s.Schedules, func(n *probe.Nest) error {
			drop(n)
			return nil
		})
	}
	list := []*variant{
		{Row{Name: "plain", Threads: 1}, []kiln.Option{kiln.WithThreads(1), kiln.WithPlainLoops()}},
		rung("tiled", 1, (*probe.Nest).DropVectors),
		rung("vectorized", 1, (*probe.Nest).DropPacking),
		rung("packed", 1, func(*probe.Nest) {}),
	}
	if s.Threads > 1 {
		list = append(list, rung("threaded", s.Threads, func(*probe.Nest) {}))
	}
	return list
}

// variant returns the kernel with each nest's schedule edited, after any stored one is applied.
func (s *subject) variant(name string, threads int, stored *kiln.Schedules, edit func(*probe.Nest) error) *variant {
	v := &variant{Row: Row{Name: name, Threads: threads}}
	v.options = []kiln.Option{kiln.WithThreads(threads), kiln.WithSchedules(stored), withScheduler(func(n *probe.Nest) error {
		err := edit(n)
		if err == nil && len(s.ops) > 0 && n.ID() == s.ops[0].id {
			v.Schedule, v.TileBytes = n.Summary(), n.TileBytes()
		}
		return err
	})}
	return v
}
