package jit

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"sync"

	"github.com/kiln/kiln/asm"
)

// Large constants lie apart from the code, and programs that have the same bytes share them.
// Those that a program is the first to have go into one mapping, which huge pages can cover.

// A weight is one such constant.
type weight struct {
	data  []byte
	hash  uint64
	users int
	chunk *chunk
	// pages are those that it has to itself.
	pages []byte
}

// A chunk is a mapping, which lasts while any of its weights has a user.
type chunk struct {
	memory  []byte
	weights int
}

type weightStore struct {
	mu     sync.Mutex
	seed   maphash.Seed
	byHash map[uint64][]*weight
}

var weights = weightStore{seed: maphash.MakeSeed(), byHash: map[uint64][]*weight{}}

// acquire gives each symbol of the section Far its bytes, in order. Each is made in a new chunk,
// and makes room for the next one if the store turns out to have it already.
func (s *weightStore) acquire(p *asm.Program) (_ []*weight, err error) {
	size, page := p.Sections[asm.Far].Size, int64(os.Getpagesize())
	if size == 0 {
		return nil, nil
	}
	// Leaving a symbol out can take as much more padding as the symbols have alignment.
	for _, symbol := range p.Symbols {
		size += symbol.Align
	}
	c, used := &chunk{}, int64(0)
	if c.memory, err = mapForCode(asm.AlignUp(size, page)); err != nil {
		return nil, err
	}
	preferHugePages(c.memory)
	var held []*weight
	isDone := false
	defer func() { // since Fill may panic
		if !isDone {
			s.release(held)
		}
		if used == 0 {
			unmap(c.memory)
		}
	}()
	for _, symbol := range p.Symbols {
		if symbol.Section != asm.Far {
			continue
		}
		start := asm.AlignUp(used, symbol.Align)
		end := start + symbol.Size
		w := &weight{data: c.memory[start:end], users: 1, chunk: c}
		symbol.Fill(w.data)
		w.hash = maphash.Bytes(s.seed, w.data)
		if same := s.find(w, symbol.Align); same != nil {
			held = append(held, same)
			clear(w.data)
			continue
		}
		w.pages = c.memory[asm.AlignUp(start, page):max(end-end%page, asm.AlignUp(start, page))]
		held, used = append(held, w), end
		s.add(w)
	}
	discard(c.memory[asm.AlignUp(used, page):])
	if err := makeReadOnly(c.memory); err != nil {
		return nil, fmt.Errorf("%w: cannot protect constants: %w", ErrUnavailable, err)
	}
	isDone = true
	return held, nil
}

// find returns a stored weight with the same bytes, which then has one more user, or nil.
func (s *weightStore) find(like *weight, align int64) *weight {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.byHash[like.hash] {
		if address(w.data)%uintptr(align) == 0 && bytes.Equal(w.data, like.data) {
			w.users++
			return w
		}
	}
	return nil
}

func (s *weightStore) add(w *weight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byHash[w.hash] = append(s.byHash[w.hash], w)
	w.chunk.weights++
	programs.grow(len(w.data), 0)
}

func (s *weightStore) release(held []*weight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var unused []*weight
	for _, w := range held {
		if w.users--; w.users > 0 {
			continue
		}
		if s.byHash[w.hash] = slices.DeleteFunc(s.byHash[w.hash], func(other *weight) bool { return other == w }); len(s.byHash[w.hash]) == 0 {
			delete(s.byHash, w.hash)
		}
		programs.grow(-len(w.data), 0)
		if w.chunk.weights--; w.chunk.weights == 0 {
			unmap(w.chunk.memory)
		}
		unused = append(unused, w)
	}
	for _, w := range unused {
		if w.chunk.weights > 0 {
			discard(w.pages)
		}
	}
}

// WeightBytes returns the size of the large constants that loaded programs have, counting each once.
func WeightBytes() (total int) {
	weights.mu.Lock()
	defer weights.mu.Unlock()
	for _, same := range weights.byHash {
		for _, w := range same {
			total += len(w.data)
		}
	}
	return total
}
