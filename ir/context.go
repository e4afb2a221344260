package ir

// Context owns the IR of one compilation. It allocates that IR in slabs, and
// numbers its ops, values and blocks densely.
type Context struct {
	Registry *Registry

	// Remark, if set, hears why a pass did what it did to an op.
	Remark func(Remark)
	// Replacing, if set, hears of each [Op.ReplaceWith] before it happens.
	Replacing func(op *Op, with []*Value)

	remarkedScalar map[Loc]bool

	settings map[*byte]any
	worklist *worklist // of the rewrite in progress, if any

	numOps, numValues, numBlocks int32
	// maxOps, unless zero, is the count of ops at which the passes in progress are stopped.
	maxOps int32

	*storage
}

// Remark is a pass's explanation of one decision.
type Remark struct {
	Topic string // such as "copy", "fusion" or "schedule"
	Loc   Loc
	Text  string
}

// ScalarTopic is the topic of the remarks that say why a loop is not vectorized. Passes copy
// loops, and several may give up on one, so only the first at each position is passed on.
const ScalarTopic = "scalar"

// NewContext returns an empty context for IR in the registry's dialects.
func NewContext(registry *Registry) *Context {
	return &Context{Registry: registry, storage: storagePool.Get().(*storage)}
}

// NextOpID returns a number that exceeds the id of every op so far, and of no later one.
func (c *Context) NextOpID() int { return int(c.numOps) }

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
