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

// typeKey tells a dialect's type from an opaque one that is spelled alike.
type typeKey struct {
	text string
	def  *TypeDef
}

// intern returns the one type spelled text, making it from proto if it is new.
// It keeps none of the caller's slices.
func intern(text []byte, proto Type) *Type {
	interned.Lock()
	defer interned.Unlock()
	if t := interned.types[typeKey{string(text), proto.Elem().def}].Value(); t != nil {
		return t
	}
	t := new(Type)
	*t = proto
	t.text = string(text)
	t.hash = maphash.Bytes(hashSeed, text)
	t.shape, t.params = slices.Clip(slices.Clone(t.shape)), slices.Clip(slices.Clone(t.params))
	t.inputs, t.results = slices.Clip(slices.Clone(t.inputs)), slices.Clip(slices.Clone(t.results))
	key := typeKey{t.text, t.Elem().def}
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
