package simplify

import "github.com/kiln/kiln/ir"

// opTable finds an op that is equivalent to another. It forgets ops in the reverse
// order of their addition, which is how scopes end.
type opTable struct {
	entries []entry
	buckets []int32 // one more than the position of the newest entry of each chain
	floor   int     // the entries below it are hidden
}

type entry struct {
	op    *ir.Op
	hash  uint64
	older int32
	epoch int32
}

// maxProbes bounds a search. Ops that differ only within their regions have the same hash.
const maxProbes = 16

// find returns the newest visible entry that is equivalent to op, or nil.
func (t *opTable) find(op *ir.Op, hash uint64) *entry {
	if len(t.buckets) == 0 {
		return nil
	}
	for at, probes := *t.bucket(hash), 0; int(at) > t.floor && probes < maxProbes; probes++ {
		e := &t.entries[at-1]
		if e.hash == hash && ir.Equivalent(e.op, op) {
			return e
		}
		at = e.older
	}
	return nil
}

func (t *opTable) bucket(hash uint64) *int32 { return &t.buckets[hash&uint64(len(t.buckets)-1)] }

func (t *opTable) add(e entry) {
	first := len(t.entries)
	if 2*first == len(t.buckets) {
		room := max(16, 2*first)
		t.entries, t.buckets, first = append(make([]entry, 0, room), t.entries...), make([]int32, 2*room), 0
	}
	t.entries = append(t.entries, e)
	for i := first; i < len(t.entries); i++ {
		head := t.bucket(t.entries[i].hash)
		t.entries[i].older, *head = *head, int32(i+1)
	}
}

// truncate forgets all but the first n entries.
func (t *opTable) truncate(n int) {
	for i := len(t.entries) - 1; i >= n; i-- {
		*t.bucket(t.entries[i].hash) = t.entries[i].older
	}
	t.entries = t.entries[:n]
}
