package ir

import (
	"hash/maphash"
	"slices"
)

var hashSeed = maphash.MakeSeed()

func mix(hash, word uint64) uint64 {
	hash = (hash ^ word) * 0x9E3779B97F4A7C15
	return hash ^ hash>>29
}

// HashAttr returns a hash on which equal attributes agree. It differs from run to run.
func HashAttr(a Attr) uint64 {
	var hash uint64
	switch a := a.(type) {
	case IntAttr:
		hash = uint64(a.Value)
	case FloatAttr:
		hash = a.Bits
	case StringAttr:
		hash = maphash.String(hashSeed, string(a))
	case SymbolAttr:
		hash = maphash.String(hashSeed, string(a))
	case *DenseAttr:
		hash = a.Hash()
	case IntsAttr:
		for _, value := range a.Values {
			hash = mix(hash, uint64(value))
		}
	case ArrayAttr:
		for _, element := range a {
			hash = mix(hash, HashAttr(element))
		}
	case *AffineMap:
		for _, e := range a.Results {
			hash = mix(hash, e.hash())
		}
	}
	return hash
}

// Hash returns a hash on which ops that are [Equivalent] agree. It differs from run to run.
func (op *Op) Hash() uint64 {
	hash := mix(0, uint64(op.Def.id))
	for _, v := range op.operands {
		hash = mix(hash, uint64(v.id))
	}
	for _, attr := range op.attrs {
		hash = mix(hash, HashAttr(attr.Value))
	}
	for _, v := range op.results {
		hash = mix(hash, v.typ.hash)
	}
	return hash
}

// Equivalent reports whether two ops do the same to the same operands. Their
// regions must match op for op.
func Equivalent(a, b *Op) bool {
	if len(a.regions) == 0 {
		return sameKind(a, b) && slices.Equal(a.operands, b.operands) && slices.Equal(a.successors, b.successors)
	}
	return new(Mapping).Matches(a, b)
}

// sameKind compares two ops, but for their operands, successors and regions' contents.
func sameKind(a, b *Op) bool {
	return a.Def == b.Def && len(a.regions) == len(b.regions) && slices.Equal(a.segments, b.segments) &&
		sameTypes(a.results, b.results) && a.attrs.Equal(b.attrs)
}

func sameTypes(a, b []*Value) bool {
	return slices.EqualFunc(a, b, func(x, y *Value) bool { return x.typ == y.typ })
}

// Matches reports whether b is what cloning a under m would give, and extends m accordingly.
func (m *Mapping) Matches(a, b *Op) bool {
	if !sameKind(a, b) ||
		!slices.EqualFunc(a.operands, b.operands, func(x, y *Value) bool { return m.Value(x) == y }) ||
		!slices.EqualFunc(a.successors, b.successors, func(x, y *Block) bool { return m.Block(x) == y }) {
		return false
	}
	m.SetAll(a.results, b.results)
	return slices.EqualFunc(a.regions, b.regions, m.regionsMatch)
}

// regionsMatch is [Mapping.Matches] for regions.
func (m *Mapping) regionsMatch(a, b *Region) bool {
	pair := func(x, y *Block) bool {
		if !sameTypes(x.args, y.args) {
			return false
		}
		m.SetAll(x.args, y.args)
		m.setBlock(x, y)
		return true
	}
	return slices.EqualFunc(a.blocks, b.blocks, pair) && slices.EqualFunc(a.blocks, b.blocks, func(x, y *Block) bool {
		p, q := x.first, y.first
		for p != nil && q != nil && m.Matches(p, q) {
			p, q = p.next, q.next
		}
		return p == nil && q == nil
	})
}
