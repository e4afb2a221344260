package kiln

import (
	"maps"
	"math"
	"sync"
	"sync/atomic"
)

// A productCache holds the kernels of [MatMul] and [Gemm]. Finding one takes no lock.
//
// A new shape runs on the kernel of its family, of which there are few. The cache
// counts the work done on recent shapes, and compiles a kernel for just one shape
// when that would have saved about the time that compiling takes. So compiling
// stays a bounded share of the time, however shapes come and go.
type productCache struct {
	sets [1 << productSetBits]productSet

	familiesMu sync.Mutex // held to replace the map, which is never changed
	families   atomic.Pointer[map[productFamily]*productKernel]
}

const (
	productSetBits, productWays = 6, 4
	// callWork is what a kernel for one shape saves on any call, and compileWork what
	// it costs. The unit is what it saves on one multiply-add.
	callWork, compileWork = 1 << 13, 1 << 28
)

// A productSet holds the shapes with one hash. In each list, the oldest makes room.
type productSet struct {
	kernels [productWays]atomic.Pointer[productKernel]

	mu                        sync.Mutex
	candidates                [productWays]productCandidate
	nextKernel, nextCandidate int
}

type productCandidate struct {
	shape productShape
	work  float64
}

var productKernels productCache

func (c *productCache) setOf(s *productShape) *productSet {
	const golden = 0x9e3779b97f4a7c15
	sizes := uint64(s.m) + uint64(s.n)<<13 + uint64(s.k)<<26 + uint64(s.form)<<39
	strides := uint64(s.strideA)<<7 + uint64(s.strideB)<<20 + uint64(s.strideC)<<33
	return &c.sets[(sizes*golden^strides)*golden>>(64-productSetBits)]
}

// specialised returns the kernel for just this shape, or nil.
func (c *productCache) specialised(s *productShape) *productKernel {
	set := c.setOf(s)
	for i := range set.kernels {
		if k := set.kernels[i].Load(); k != nil && k.shape.is(s) {
			return k
		}
	}
	return nil
}

// choose returns the kernel for a call on a shape that has none of its own yet.
func (c *productCache) choose(s *productShape) (*productKernel, error) {
	if set := c.setOf(s); !s.isDots() && set.credit(s) {
		k, err := compileProduct(*s)
		if err == nil {
			set.insert(k)
		}
		return k, err
	}
	family := s.family()
	if k := c.familyKernels()[family]; k != nil {
		return k, nil
	}
	return c.addFamily(family)
}

func (c *productCache) familyKernels() map[productFamily]*productKernel {
	if kernels := c.families.Load(); kernels != nil {
		return *kernels
	}
	return nil
}

func (c *productCache) addFamily(family productFamily) (*productKernel, error) {
	c.familiesMu.Lock()
	defer c.familiesMu.Unlock()
	if k := c.familyKernels()[family]; k != nil {
		return k, nil
	}
	k, err := compileProduct(family.shape())
	if err != nil {
		return nil, err
	}
	kernels := map[productFamily]*productKernel{family: k}
	maps.Copy(kernels, c.familyKernels())
	c.families.Store(&kernels)
	return k, nil
}

// credit counts a call, and reports whether the earlier ones have earned the
// shape a kernel. The count is a guess, so no call waits to add to it.
func (set *productSet) credit(s *productShape) (earned bool) {
	if !set.mu.TryLock() {
		return false
	}
	defer set.mu.Unlock()
	for i := range set.candidates {
		if c := &set.candidates[i]; c.shape.is(s) {
			if c.work >= compileWork {
				// Other calls go on with the family's kernel, and earn nothing meanwhile.
				c.work = math.Inf(-1)
				return true
			}
			c.work += s.work() + callWork
			return false
		}
	}
	set.candidates[set.nextCandidate] = productCandidate{*s, s.work() + callWork}
	set.nextCandidate = (set.nextCandidate + 1) % productWays
	return false
}

// insert adds a kernel. One that it evicts lives until its running calls end.
func (set *productSet) insert(k *productKernel) {
	set.mu.Lock()
	defer set.mu.Unlock()
	set.kernels[set.nextKernel].Store(k)
	set.nextKernel = (set.nextKernel + 1) % productWays
	for i := range set.candidates {
		if set.candidates[i].shape == k.shape {
			set.candidates[i] = productCandidate{}
		}
	}
}
