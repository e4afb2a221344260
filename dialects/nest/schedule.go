package nest

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/ir"
)

// None stands for no loop, and for a size that is not known.
const None = -1

// Limits on what one schedule may ask for.
const (
	MaxTilePoints = 4096 // the product of a tile's sizes
	MaxUnroll     = 64
	maxLanes      = 64
)

// Schedule is what is still to be done to a nest. Each pass carries out some fields, and clears them.
// Copies share their slices, so a slice is replaced and never changed.
type Schedule struct {
	// Blocks are the tiles for the caches, outermost first.
	Blocks []Block
	// Threads, if above one, share those of the first Shared loops, or of just the first if that is 0.
	Threads, Shared int
	// Split, if it has a size, gives them each a part of a reduction instead, of at least that size.
	Split Block
	// Pack lists the inputs that are copied into the order in which they are read,
	// and Constants those of them for which that is best done at compile time.
	Pack, Constants []int
	// Group, if above one, is the number of small integers that are packed into each word.
	Group int64
	// Compensate, if not zero, is the number of blocks after which a sum's rounding error is set aside.
	Compensate int64

	// Order lists the parallel loops that are still to be cut into register tiles, outermost first.
	Order []int
	// Tile gives the size of a register tile in each loop, and Tails that of the one tile which is not full, or [None].
	// A block whose size is a run-time minimum thus needs code for only two sizes of tile.
	Tile, Tails []int64

	// Vector is the loop that runs along vectors of so many Lanes, or [None].
	Vector int
	Lanes  int64
	// Unroll is the number of copies of the innermost reduction loop's body.
	Unroll   int
	Prefetch []Prefetch
	// Apart says that a tile adds up its terms from zero, and only then adds them to the result.
	Apart bool
	// Piece, if it has a size, is the part of a reduction after which a tile sets its rounding error aside.
	Piece Block
}

// Block cuts one loop into parts.
type Block struct {
	Loop int   `json:"loop"`
	Size int64 `json:"size"` // 0 leaves the loop whole
}

// Prefetch asks for the part of one of the core's operands that lies Distance steps of a loop ahead.
type Prefetch struct {
	Operand  int   `json:"operand"`
	Loop     int   `json:"loop"`
	Distance int64 `json:"distance"`
	// InTurns shares the asking among the tiles that read one part of a packed input, and fetches only into the L2 cache.
	InTurns bool `json:"in_turns,omitempty"`
}

// scheduleFields gives the kind of each entry of a schedule's attribute. An absent entry is zero or empty.
var scheduleFields = map[string]ir.AttrKind{
	"apart": ir.UnitKind, "blocks": ir.ArrayOf(tuple(2)), "compensate": number, "constants": numbers, "group": number,
	"lanes": number, "order": numbers, "pack": numbers, "piece": tuple(2), "prefetch": ir.ArrayOf(tuple(3)), "prefetch_in_turns": ir.ArrayOf(tuple(3)),
	"shared": number, "split": tuple(2), "tails": numbers, "threads": number, "tile": numbers, "unroll": number, "vector": number,
}

var (
	number  = ir.IntKind(ir.I64)
	numbers = ir.ArrayOf(number)

	scheduleKind = ir.AttrKind{What: "a dictionary of a schedule's fields", Holds: func(a ir.Attr) bool {
		entries, ok := a.(ir.DictAttr)
		return ok && !slices.ContainsFunc(entries, func(entry ir.NamedAttr) bool {
			kind, known := scheduleFields[entry.Name]
			return !known || !kind.Holds(entry.Value)
		})
	}}
)

func tuple(n int) ir.AttrKind {
	return ir.AttrKind{Holds: func(a ir.Attr) bool { return numbers.Holds(a) && len(a.(ir.ArrayAttr)) == n }}
}

func list[T int | int64](values ...T) ir.ArrayAttr {
	array := make(ir.ArrayAttr, len(values))
	for i, v := range values {
		array[i] = ir.Int(ir.I64, int64(v))
	}
	return array
}

func unlist[T int | int64](a ir.Attr) (values []T) {
	for _, v := range ir.IntsOf(a) {
		values = append(values, T(v))
	}
	return values
}

func (s *Schedule) attr() ir.Attr {
	if s == nil {
		return nil
	}
	var blocks, prefetches, inTurns ir.ArrayAttr
	for _, block := range s.Blocks {
		blocks = append(blocks, list(int64(block.Loop), block.Size))
	}
	for _, ahead := range s.Prefetch {
		if triple := list(int64(ahead.Operand), int64(ahead.Loop), ahead.Distance); ahead.InTurns {
			inTurns = append(inTurns, triple)
		} else {
			prefetches = append(prefetches, triple)
		}
	}
	entries := make(ir.DictAttr, 0, len(scheduleFields))
	add := func(name string, value ir.Attr, present bool) {
		if present {
			entries = append(entries, ir.NamedAttr{Name: name, Value: value})
		}
	}
	add("apart", ir.UnitAttr{}, s.Apart)
	add("blocks", blocks, blocks != nil)
	add("compensate", ir.Int(ir.I64, s.Compensate), s.Compensate != 0)
	add("constants", list(s.Constants...), len(s.Constants) > 0)
	add("group", ir.Int(ir.I64, s.Group), s.Group > 1)
	add("lanes", ir.Int(ir.I64, s.Lanes), true)
	add("order", list(s.Order...), len(s.Order) > 0)
	add("pack", list(s.Pack...), len(s.Pack) > 0)
	add("piece", list(int64(s.Piece.Loop), s.Piece.Size), s.Piece.Size != 0)
	add("prefetch", prefetches, prefetches != nil)
	add("prefetch_in_turns", inTurns, inTurns != nil)
	add("shared", ir.Int(ir.I64, int64(s.Shared)), s.Shared > 1)
	add("split", list(int64(s.Split.Loop), s.Split.Size), s.Split.Size != 0)
	add("tails", list(s.Tails...), true)
	add("threads", ir.Int(ir.I64, int64(s.Threads)), s.Threads > 1)
	add("tile", list(s.Tile...), true)
	add("unroll", ir.Int(ir.I64, int64(s.Unroll)), s.Unroll > 1)
	add("vector", ir.Int(ir.I64, int64(s.Vector)), true)
	return entries
}

// ScheduleOf returns the schedule of a nest.stages, or nil.
func ScheduleOf(op *ir.Op) *Schedule {
	entries, ok := op.Attr(scheduleAttr).(ir.DictAttr)
	if !ok {
		return nil
	}
	get := func(name string) int64 {
		n, _ := entries.Get(name).(ir.IntAttr)
		return n.Value
	}
	s := &Schedule{
		Threads: int(get("threads")), Shared: int(get("shared")), Group: get("group"), Compensate: get("compensate"),
		Pack: unlist[int](entries.Get("pack")), Constants: unlist[int](entries.Get("constants")),
		Order: unlist[int](entries.Get("order")), Tile: ir.IntsOf(entries.Get("tile")), Tails: ir.IntsOf(entries.Get("tails")),
		Vector: int(get("vector")), Lanes: get("lanes"), Unroll: int(get("unroll")), Apart: entries.Get("apart") != nil,
	}
	s.Piece, s.Split = blockOf(entries.Get("piece")), blockOf(entries.Get("split"))
	blocks, _ := entries.Get("blocks").(ir.ArrayAttr)
	for _, block := range blocks {
		s.Blocks = append(s.Blocks, blockOf(block))
	}
	for _, name := range []string{"prefetch", "prefetch_in_turns"} {
		prefetches, _ := entries.Get(name).(ir.ArrayAttr)
		for _, ahead := range prefetches {
			triple := ir.IntsOf(ahead)
			s.Prefetch = append(s.Prefetch, Prefetch{int(triple[0]), int(triple[1]), triple[2], name != "prefetch"})
		}
	}
	return s
}

// blockOf reads a loop and a size. An absent attribute gives no size.
func blockOf(a ir.Attr) Block {
	pair := ir.IntsOf(a)
	if len(pair) == 0 {
		return Block{}
	}
	return Block{int(pair[0]), pair[1]}
}

// SetSchedule gives a nest.stages its schedule.
func SetSchedule(op *ir.Op, s *Schedule) { op.SetAttr(scheduleAttr, s.attr()) }

// misfit names a field that is out of range for the core, or is empty.
func (s *Schedule) misfit(core Stage) (field string) {
	loops, parallel := core.Loops(), core.Parallel()
	require := func(name string, holds bool) {
		if !holds {
			field = cmp.Or(field, name)
		}
	}
	require("tile", len(s.Tile) == loops)
	require("tails", len(s.Tails) == loops)
	if field != "" {
		return field
	}
	for loop, size := range s.Tile {
		require("tile", within(size, 1, MaxTilePoints))
		require("tails", within(s.Tails[loop], None, size-1))
	}
	for _, block := range s.Blocks {
		require("blocks", within(block.Loop, 0, loops-1) && block.Size >= 0)
	}
	for i, loop := range s.Order {
		require("order", within(loop, 0, parallel-1) && !slices.Contains(s.Order[:i], loop))
	}
	for i, input := range s.Pack {
		require("pack", within(input, 0, core.Inputs-1) && core.IsPackable(input) && !slices.Contains(s.Pack[:i], input))
	}
	for _, ahead := range s.Prefetch {
		require("prefetch", within(ahead.Loop, 0, loops-1) && within(ahead.Operand, 0, len(core.Operands)-1))
	}
	require("shared", within(s.Shared, 0, len(s.Blocks)))
	require("split", s.Split.Size == 0 || s.Split.Size > 0 && within(s.Split.Loop, parallel, loops-1))
	require("group", s.Group <= 1 || len(s.Pack) == 2)
	require("compensate", s.Compensate >= 0)
	require("vector", within(s.Vector, None, loops-1))
	require("lanes", within(s.Lanes, 1, maxLanes))
	require("unroll", within(s.Unroll, 0, MaxUnroll))
	require("piece", s.Piece.Size == 0 || s.Piece.Size > 0 && within(s.Piece.Loop, parallel, loops-1))
	return field
}

func within[T int | int64](x, least, most T) bool { return least <= x && x <= most }
