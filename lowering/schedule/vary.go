package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kiln/kiln/ir"
)

// axes returns the loops that play the parts of a matmul's M, N and K, or [None]:
// the last two parallel loops, and the longest reduction that may be split.
func (p *Problem) axes() (m, n, k int) {
	parallel := p.numParallel()
	m, n, k = max(parallel-2, None), parallel-1, None
	for loop := parallel; loop < len(p.Loops); loop++ {
		if k == None || p.Reorderable && p.size(loop) > p.size(k) {
			k = loop
		}
	}
	if parallel == 1 && p.reduces() && p.Operands[0].moves(0) {
		m, n = n, m // a matrix times a vector
	}
	return m, n, k
}

// SetTiles replaces the cache tiles of the loops M, N and K. They nest as N, K, M,
// so that a packed block of a matmul's B serves every row. Zero leaves a loop
// untiled, but for the one that threads share, which they then divide evenly.
func (n *Nest) SetTiles(rows, columns, depth int64) {
	p, s := n.Problem, &n.Schedule
	shared := None
	if s.Threads > 1 {
		shared = s.Blocks[0].Loop
	}
	m, across, k := p.axes()
	for _, block := range []Block{{across, columns}, {k, depth}, {m, rows}} {
		if block.Loop == None {
			continue
		}
		s.Blocks = slices.DeleteFunc(s.Blocks, func(b Block) bool { return b.Loop == block.Loop })
		if size := p.Loops[block.Loop].Size; block.Size > MaxBlock || size != ir.Dynamic && block.Size >= size {
			block.Size = 0
		}
		switch {
		case block.Loop == shared:
			block.Size = cmp.Or(block.Size, roundUp(ceilDiv(p.size(shared), int64(s.Threads)), s.Tile[shared]))
			s.Blocks = slices.Insert(s.Blocks, 0, block)
		case block.Size != 0:
			s.Blocks = append(s.Blocks, block)
		}
	}
}

// tileLoops returns the loops along which a register tile has its rows and its columns. Either may be [None].
func (n *Nest) tileLoops() (row, column int) {
	m, across, _ := n.Problem.axes()
	if column = n.Schedule.Vector; column == None {
		column = across
	}
	for loop, size := range n.Schedule.Tile {
		if loop != column && size > 1 {
			return loop, column
		}
	}
	if m == column {
		m = across
	}
	return m, column
}

// SetRegisters makes the register tile so many rows of so many elements, and lets the model choose the rest to suit.
func (n *Nest) SetRegisters(rows, columns int64) error {
	if rows < 1 || columns < 1 || rows > MaxTilePoints/columns {
		return fmt.Errorf("tile: sizes must be positive, with a product of at most %d, but are %dx%d", MaxTilePoints, rows, columns)
	}
	row, column := n.tileLoops()
	n.Schedule = n.around(tileShape{vector: column, row: row, width: columns, rows: rows, cycles: n.Cycles})
	return nil
}

// around returns the schedule that the model builds around a register tile.
func (n *Nest) around(shape tileShape) Schedule {
	m := n.model()
	m.applyShape(shape)
	m.chooseOrder(shape)
	m.chooseBlocks(shape)
	m.chooseThreads()
	return m.Schedule
}

func (n *Nest) model() *model {
	return &model{Problem: n.Problem, Choice: Choice{Schedule: Plain(n.Problem)}, target: &n.Target, lanes: n.Problem.Lanes(n.Target)}
}

// DropPacking makes the nest read its operands where they lie.
func (n *Nest) DropPacking() { n.Schedule.Pack, n.Schedule.Prefetch = nil, nil }

// DropVectors makes the nest scalar, and drops its packing. Each vector of the register tile becomes one element.
func (n *Nest) DropVectors() {
	n.DropPacking()
	if s := &n.Schedule; s.Vector != None {
		s.Tile[s.Vector], s.Vector = ceilDiv(s.Tile[s.Vector], n.Problem.Lanes(n.Target)), None
	}
}

// DropRegisterTile leaves only the cache tiles and the threads: inside them run the op's own loops.
func (n *Nest) DropRegisterTile() {
	plain := Plain(n.Problem)
	plain.Blocks, plain.Threads = n.Schedule.Blocks, n.Schedule.Threads
	n.Schedule = plain
}

// TileBytes returns how much of its operands one cache tile touches, or 0 if that depends on a dynamic size.
func (n *Nest) TileBytes() int64 {
	total := 0.0
	for i := range n.Problem.Operands {
		o := &n.Problem.Operands[i]
		bytes := float64(o.Bytes)
		for loop, l := range n.Problem.Loops {
			switch size := cmp.Or(n.Schedule.BlockSize(loop), l.Size); {
			case !o.moves(loop):
			case size == ir.Dynamic:
				return 0
			case l.Size == ir.Dynamic:
				bytes *= float64(size)
			default:
				bytes *= float64(min(size, l.Size))
			}
		}
		if !o.Transient {
			total += bytes
		}
	}
	return int64(total)
}
