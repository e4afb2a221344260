package ir

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	testDialect = &Dialect{Name: "test"}
	holder      = testDialect.Op(OpDef{Name: "test.holder", Regions: []RegionSpec{{Name: "body"}}, Traits: NoTerminator})
	pure        = testDialect.Op(OpDef{Name: "test.pure", Operands: []Port{{Name: "in", Variadic: true}}, Results: []Port{{Name: "out", Type: Fixed(I32)}}, Traits: Pure})
	sink        = testDialect.Op(OpDef{Name: "test.sink", Operands: []Port{{Name: "in"}}})
	jump        = testDialect.Op(OpDef{Name: "test.jump", Successors: []string{"to..."}, Traits: Terminator})
)

func newHolder(t *testing.T) (*Op, *Builder) {
	registry, err := NewRegistry(testDialect)
	require.NoError(t, err)
	root := NewContext(registry).Detached(Loc{}).Op(holder)
	return root, AtEnd(root.Region(0).AddBlock(), Loc{})
}

func TestOrderSurvivesInsertionsAndMoves(t *testing.T) {
	root, b := newHolder(t)
	r, want := rand.New(rand.NewPCG(1, 1)), []*Op{b.Op(pure)}
	for range 3000 {
		at := min(r.IntN(len(want)), r.IntN(3)) // crowding one place uses up its gap
		want = slices.Insert(want, at, Before(want[at]).Op(pure))
		i, j := r.IntN(len(want)), min(r.IntN(len(want)), at+1)
		require.Equal(t, i < j, want[i].IsBefore(want[j]))
	}
	require.Equal(t, want, slices.Collect(root.Body().Ops()))
}

func TestRewriteFollowsChangesAndErasesTheDead(t *testing.T) {
	root, b := newHolder(t)
	first := b.Value(pure)
	v := first
	for range 100 {
		v = b.Value(pure, v, b.Value(pure))
	}
	last := b.Op(sink, v)
	require.NoError(t, Rewrite(root, func(_ *Builder, op *Op) bool {
		if op.Def != pure || len(op.Operands()) == 0 || op.Operand(0) != first {
			return false
		}
		op.ReplaceWith(first)
		return true
	}))
	require.Equal(t, []*Op{first.Op(), last}, slices.Collect(root.Body().Ops()))
	require.Same(t, last, first.OnlyUse().Op())
}

func TestRewriteThatNeverEndsIsAnError(t *testing.T) {
	root, b := newHolder(t)
	b.Op(sink, b.Value(pure))
	require.ErrorContains(t, Rewrite(root, func(_ *Builder, op *Op) bool {
		op.SetAttr("again", UnitAttr{})
		return true
	}), "rewritten without end")
}

// A block dominates another exactly when taking it away cuts that one off from the entry.
func TestDominanceOnRandomGraphs(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		root, _ := newHolder(t)
		for range 1 + r.IntN(9) {
			root.Region(0).AddBlock()
		}
		blocks := root.Region(0).Blocks()
		for _, block := range blocks {
			s := State{Def: jump}
			for range r.IntN(4) {
				s.Successors = append(s.Successors, blocks[1+r.IntN(len(blocks)-1)])
			}
			AtEnd(block, Loc{}).Create(s)
		}
		tree := NewDominance(root.Region(0))
		for _, a := range blocks {
			reached := map[*Block]bool{}
			var visit func(*Block)
			visit = func(block *Block) {
				if block != a && !reached[block] {
					reached[block] = true
					for _, next := range block.Successors() {
						visit(next)
					}
				}
			}
			visit(blocks[0])
			for _, b := range blocks {
				require.Equal(t, !reached[b], tree.Dominates(a, b))
			}
		}
	}
}

func TestCloneIsEquivalentAndIndependent(t *testing.T) {
	root, b := newHolder(t)
	outer, original := b.Value(pure), b.Op(holder)
	inner := AtEnd(original.Region(0).AddBlock(I32), Loc{})
	inner.Op(sink, inner.Value(pure, outer, original.Body().Arg(0)))
	clone := b.Clone(original, nil)
	require.True(t, Equivalent(original, clone))
	clone.Body().First().SetOperand(1, outer)
	require.False(t, Equivalent(original, clone))
	original.Erase()
	require.NoError(t, Verify(root))
}

type id int

func (i id) ID() int { return int(i) }

func TestTableAgreesWithAMap(t *testing.T) {
	var table Table[id, int]
	r, want := rand.New(rand.NewPCG(3, 3)), map[id]int{}
	for i := range 2000 {
		key := id(5000 + r.IntN(4*i+1) - 2*i)
		require.Equal(t, want[key], table.Get(key))
		want[key] = i
		table.Set(key, i)
	}
}
