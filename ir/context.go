package ir

// Context owns the IR of one compilation. It allocates that IR in slabs, and
// numbers its ops, values and blocks densely.
type Context struct {
	Registry *Registry

	// Remark, if set, hears why a pass did what it did to an op.
	Remark func(Remark)

	settings map[*byte]any
	worklist *worklist // of the rewrite in progress, if any

	numOps, numValues, numBlocks int32

	*storage
}

// Remark is a pass's explanation of one decision.
type Remark struct {
	Topic string // such as "copy", "fusion" or "schedule"
	Loc   Loc
	Text  string
}

// NewContext returns an empty context for IR in the registry's dialects.
func NewContext(registry *Registry) *Context {
	return &Context{Registry: registry, storage: spareStorage.Get().(*storage)}
}

// Setting is a key under which a [Context] holds one value of type T for its passes.
type Setting[T any] struct{ key byte }

// Set stores the value in ctx.
func (s *Setting[T]) Set(ctx *Context, value T) {
	if ctx.settings == nil {
		ctx.settings = map[*byte]any{}
	}
	ctx.settings[&s.key] = value
}

// Get returns the value stored in ctx, or the zero T.
func (s *Setting[T]) Get(ctx *Context) T {
	value, _ := ctx.settings[&s.key].(T)
	return value
}

// Table is a side table from the ops, values or blocks of one context to T.
// Its zero value is empty. It is paged, so it costs in proportion to the range
// of ids that it holds, not to the whole context.
type Table[K interface{ ID() int }, T any] struct {
	first int // the number of pages[0]
	pages []*[tablePage]T
}

const tablePage = 32

// Get returns the entry for key, or the zero T.
func (t *Table[K, T]) Get(key K) (value T) {
	id := key.ID()
	if i := id/tablePage - t.first; uint(i) < uint(len(t.pages)) && t.pages[i] != nil {
		return t.pages[i][id%tablePage]
	}
	return value
}

// Set stores the entry for key.
func (t *Table[K, T]) Set(key K, value T) { *t.At(key) = value }

// At returns the address of the entry for key, which stays valid.
func (t *Table[K, T]) At(key K) *T {
	id := key.ID()
	page := id / tablePage
	if t.pages == nil {
		t.first = page
	}
	if page < t.first {
		grow := min(t.first, max(t.first-page, len(t.pages)))
		t.pages = append(make([]*[tablePage]T, grow, grow+len(t.pages)), t.pages...)
		t.first -= grow
	}
	i := page - t.first
	if i >= len(t.pages) {
		t.pages = append(t.pages, make([]*[tablePage]T, i+1-len(t.pages))...)
	}
	if t.pages[i] == nil {
		t.pages[i] = new([tablePage]T)
	}
	return &t.pages[i][id%tablePage]
}
