package checks

import (
	"math"
	"math/bits"

	"github.com/kiln/kiln/ir"
)

// interval is the integers from low to high, inclusive.
type interval struct{ low, high int64 }

var (
	anyInteger = interval{math.MinInt64, math.MaxInt64}
	anySize    = interval{0, ir.MaxElements}
)

// intervalOf returns the signed values of an integer type.
func intervalOf(t *ir.Type) interval {
	unused := max(64-t.Bits(), 0)
	return interval{math.MinInt64 >> unused, math.MaxInt64 >> unused}
}

func (r interval) contains(s interval) bool { return r.low <= s.low && s.high <= r.high }

func (r interval) join(s interval) interval { return interval{min(r.low, s.low), max(r.high, s.high)} }

// plus and times fail if the result could overflow.
func (r interval) plus(s interval) (sum interval, ok bool) {
	low, lowOK := add(r.low, s.low)
	high, highOK := add(r.high, s.high)
	return interval{low, high}, lowOK && highOK
}

func (r interval) times(s interval) (product interval, ok bool) {
	product = interval{math.MaxInt64, math.MinInt64}
	for _, x := range [...]int64{r.low, r.high} {
		for _, y := range [...]int64{s.low, s.high} {
			corner, ok := multiply(x, y)
			if !ok {
				return anyInteger, false
			}
			product = product.join(interval{corner, corner})
		}
	}
	return product, true
}

func add(x, y int64) (sum int64, ok bool) { return x + y, (x+y > x) == (y > 0) }

func multiply(x, y int64) (product int64, ok bool) {
	high, _ := bits.Mul64(uint64(x), uint64(y))
	return x * y, int64(high)-x>>63&y-y>>63&x == x*y>>63
}
