package workspace

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln/lowering/internal/extent"
	"github.com/kiln/kiln/lowering/internal/lifetime"
)

// Buffers that live at once never overlap, and a chain of layers needs at most twice its peak.
func TestPackStatic(t *testing.T) {
	constant := func(p extent.Polynomial) int64 {
		n, _ := p.AsConstant()
		return n
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		buffers := make([]*buffer, 60)
		for i := range buffers {
			buffers[i] = &buffer{live: lifetime.Span{Start: i, End: i + 1 + random.IntN(4)}, size: extent.Constant(alignment * random.Int64N(100))}
		}
		total, peak := packStatic(buffers), int64(0)
		for i, b := range buffers {
			start, live := constant(b.offset), constant(b.size)
			end := start + live
			require.LessOrEqual(t, end, total)
			for _, other := range buffers[:i] {
				if other.live.End >= b.live.Start {
					live += constant(other.size)
					require.LessOrEqual(t, min(end, constant(other.offset)+constant(other.size)), max(start, constant(other.offset)), "seed %d", seed)
				}
			}
			peak = max(peak, live)
		}
		require.LessOrEqual(t, total, 2*peak, "seed %d", seed)
	}
}
