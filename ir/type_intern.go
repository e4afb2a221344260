package ir

import (
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"weak"
)

// interned holds every live type by its spelling. The references are weak, so
// a server that compiles ever new shapes does not accumulate their types.
var interned = struct {
	sync.Mutex
	types map[typeKey]weak.Pointer[Type]
}{types: map[typeKey]weak.Pointer[Type]{}}

// typeKey tells a type that holds a dialect's type from one that holds an opaque type spelled alike.
type typeKey struct {
	text string
	defs uint64
}

// hashDefs returns a hash of the definitions of the dialects' types within t, which is zero if there are none.
func (t *Type) hashDefs() (hash uint64) {
	if t.elem != nil {
		return t.elem.defs
	}
	if t.def != nil {
		hash = maphash.Comparable(hashSeed, t.def)
	}
	for _, types := range [...][]*Type{t.inputs, t.results} {
		for _, inner := range types {
			hash = mix(hash, inner.defs)
		}
	}
	for _, param := range t.params {
		if inner, ok := param.(TypeAttr); ok {
			hash = mix(hash, inner.Type.defs)
		}
	}
	return hash
}

// intern returns the one type spelled text, making it from proto if it is new.
// It keeps none of the caller's slices.
func intern(text []byte, proto Type) *Type {
	proto.defs = proto.hashDefs()
	interned.Lock()
	defer interned.Unlock()
	if t := interned.types[typeKey{string(text), proto.defs}].Value(); t != nil {
		return t
	}
	t := new(Type)
	*t = proto
	t.text = string(text)
	t.hash = maphash.Bytes(hashSeed, text)
	t.shape, t.params = slices.Clip(slices.Clone(t.shape)), slices.Clip(slices.Clone(t.params))
	t.inputs, t.results = slices.Clip(slices.Clone(t.inputs)), slices.Clip(slices.Clone(t.results))
	key := typeKey{t.text, t.defs}
	interned.types[key] = weak.Make(t)
	runtime.AddCleanup(t, forgetType, key)
	return t
}

func forgetType(key typeKey) {
	interned.Lock()
	defer interned.Unlock()
	if interned.types[key].Value() == nil {
		delete(interned.types, key)
	}
}
