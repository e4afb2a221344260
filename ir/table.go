package ir

// Table is a side table from the ops, values or blocks of one context to T.
// Its zero value is empty. It keeps runs of neighbouring ids in pages, which it
// finds by hashing, so a table for one function costs nothing for all the others.
type Table[K interface{ ID() int }, T any] struct {
	slots []tableSlot[T] // a power of two in number, and at most half full
	pages int
}

type tableSlot[T any] struct {
	number uint32
	page   *[tablePage]T
}

const tablePage = 32

// find returns the slot of a page, or the empty one where it belongs.
func (t *Table[K, T]) find(number uint32) *tableSlot[T] {
	// Multiplying by 2³²/φ spreads consecutive numbers evenly.
	i := int(uint64(number*0x9E3779B9) * uint64(len(t.slots)) >> 32)
	for t.slots[i].page != nil && t.slots[i].number != number {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return &t.slots[i]
}

// Get returns the entry for key, or the zero T.
func (t *Table[K, T]) Get(key K) (value T) {
	if id := uint32(key.ID()); t.pages > 0 {
		if page := t.find(id / tablePage).page; page != nil {
			return page[id%tablePage]
		}
	}
	return value
}

// Set stores the entry for key.
func (t *Table[K, T]) Set(key K, value T) { *t.At(key) = value }

// At returns the address of the entry for key, which stays valid.
func (t *Table[K, T]) At(key K) *T {
	if 2*t.pages >= len(t.slots) {
		t.grow()
	}
	id := uint32(key.ID())
	slot := t.find(id / tablePage)
	if slot.page == nil {
		*slot = tableSlot[T]{id / tablePage, new([tablePage]T)}
		t.pages++
	}
	return &slot.page[id%tablePage]
}

func (t *Table[K, T]) grow() {
	old := t.slots
	t.slots = make([]tableSlot[T], max(8, 4*len(old)))
	for _, slot := range old {
		if slot.page != nil {
			*t.find(slot.number) = slot
		}
	}
}
