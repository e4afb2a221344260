package ir

import (
	"fmt"
	"hash/maphash"
	"math"
	"sync"
)

// Weights may be larger than the memory that is left beside them, so a constant need not hold its elements. It may borrow
// them from a file, or say how they follow from another constant's. They are then made once, in the place where code reads them.

// deferred stands in for a blob's data.
type deferred struct {
	size int64
	// Either the bytes are lent,
	lend Lender
	// or they are derived from a source, in a way that has a name.
	source *DenseAttr
	name   string
	derive func(to, from []byte)

	kept func() []byte // for those who ask for [DenseAttr.Data]
}

// A Lender shows all of a constant's elements to use, which does not keep them. It may be called many times.
type Lender func(use func(data []byte)) error

// A LendingError is what reading a constant panics with if its lender fails.
type LendingError struct{ error }

// Lent returns the constant of the static type t whose elements lend shows.
func Lent(t *Type, lend Lender) (a *DenseAttr, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case LendingError:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	return deferredDense(t, &deferred{lend: lend}), nil
}

func (d *deferred) borrow(use func(data []byte)) {
	shown := 0
	err := d.lend(func(data []byte) {
		if shown = len(data); int64(shown) == d.size {
			use(data)
		}
	})
	if err == nil && int64(shown) != d.size {
		err = fmt.Errorf("a constant of %d bytes was lent %d", d.size, shown)
	}
	if err != nil {
		panic(LendingError{err})
	}
}

// Derived returns the constant of the static type t whose every element derive writes, into zeros, from the stored elements
// of a. The same name must mean the same function.
func (a *DenseAttr) Derived(t *Type, name string, derive func(to, from []byte)) *DenseAttr {
	return deferredDense(t, &deferred{source: a, name: name, derive: derive})
}

// leastDeferred is the size in bytes below which elements are just stored.
const leastDeferred = 1 << 14

func deferredDense(t *Type, d *deferred) *DenseAttr {
	if d.size = t.NumElements() * int64(t.elem.Bytes()); d.size < leastDeferred {
		return Dense(t, d.make())
	}
	d.kept = sync.OnceValue(d.make)
	return &DenseAttr{t, &Blob{deferred: d}}
}

func (d *deferred) make() []byte {
	data := make([]byte, d.size)
	d.fill(data)
	return data
}

func (d *deferred) fill(to []byte) {
	if d.lend != nil {
		d.borrow(func(from []byte) { copy(to, from) })
	} else {
		d.source.Read(func(from []byte) { d.derive(to, from) })
	}
}

// Read shows the stored elements to use, which must neither change nor keep them.
func (a *DenseAttr) Read(use func(data []byte)) {
	switch d := a.blob.deferred; {
	case d == nil:
		use(a.blob.Data)
	case d.lend != nil:
		d.borrow(use)
	default:
		use(d.make())
	}
}

// Fill writes the stored elements over the zeros at the start of to.
func (a *DenseAttr) Fill(to []byte) {
	if d := a.blob.deferred; d != nil {
		d.fill(to[:d.size])
	} else {
		copy(to, a.blob.Data)
	}
}

// Data returns the stored elements, which must not be changed. It keeps deferred ones on the heap from then on.
func (a *DenseAttr) Data() []byte {
	d := a.blob.deferred
	if d == nil {
		return a.blob.Data
	}
	return d.kept()
}

// derivation returns nil unless the constant is still only a way to make it from another.
func (a *DenseAttr) derivation() *deferred {
	if d := a.blob.deferred; d != nil && d.source != nil {
		return d
	}
	return nil
}

// Hash returns a hash of the stored elements, or of their derivation. They are read once, however often it is asked for.
func (a *DenseAttr) Hash() uint64 {
	a.blob.hashOnce.Do(func() {
		if d := a.derivation(); d != nil {
			a.blob.hash = d.source.Hash() + maphash.String(hashSeed, d.name)
		} else {
			a.Read(func(data []byte) { a.blob.hash = maphash.Bytes(hashSeed, data) })
		}
	})
	return a.blob.hash
}

// ByteRange returns the least and the greatest of the stored bytes, taken as signed. They too are read once.
func (a *DenseAttr) ByteRange() (least, greatest int8) {
	a.blob.rangeOnce.Do(func() {
		a.Read(func(data []byte) {
			least, greatest := int8(math.MaxInt8), int8(math.MinInt8)
			for _, element := range data {
				least, greatest = min(least, int8(element)), max(greatest, int8(element))
			}
			a.blob.least, a.blob.greatest = least, greatest
		})
	})
	return a.blob.least, a.blob.greatest
}
