package kiln

import (
	"context"
	"errors"
	"runtime"
	"unsafe"

	"github.com/kiln/kiln/jit"
)

// A productKernel is the compiled source of a [productShape]. It is never
// closed: its code is unmapped when neither the cache nor a call refers to it.
type productKernel struct {
	shape  productShape
	native *nativeFunc // nil where native code cannot run
	// words gives the first word of each argument: a, b, c, alpha and beta.
	words [5]int
	// described says that some matrix is passed with its sizes and strides.
	described bool
	brief     bool
}

// productWords is the size of the block: five words a matrix, two scalars and the workspace.
const productWords = 3*5 + 2 + 1

func compileProduct(shape productShape) (*productKernel, error) {
	// The caller has checked the sizes.
	options := []Option{WithTarget(Native), WithUnchecked(), WithSourceName("<product>")}
	if !shape.form.has(reordered) {
		options = append(options, WithStrictFP())
	}
	if shape.form.has(oneThread) {
		options = append(options, WithThreads(1))
	}
	k := &productKernel{shape: shape}
	module, err := Compile(shape.source(), options...)
	if errors.Is(err, jit.ErrUnavailable) {
		return k, nil
	} else if err != nil {
		return nil, err
	}
	k.native = module.funcs["product"].native
	entry := &k.native.entry
	for i := range k.words {
		k.words[i] = entry.Args[i].Word
		k.described = k.described || k.native.params[i].variable
	}
	k.brief = k.native.runsBriefly && entry.Words <= productWords
	return k, nil
}

func (k *productKernel) run(p *product) error {
	if !k.brief {
		return k.runLong(p)
	}
	var words [productWords]uint64
	k.bind(words[:], p)
	status := k.native.code.RunBriefUnclosed(k.native.address, &words[0])
	runtime.KeepAlive(p)
	if uint32(status) != 0 {
		return k.native.failure(status, nil)
	}
	return nil
}

func (k *productKernel) runLong(p *product) error {
	f := k.native
	if f == nil {
		if p.form.has(doubles) {
			runInGo[float64](p)
		} else {
			runInGo[float32](p)
		}
		return nil
	}
	call, err := f.code.Begin()
	if err != nil {
		return err
	}
	defer call.End()
	b := f.newBlock(call)
	k.bind(b.words, p)
	if err := f.bindWorkspace(&b, f.bindSymbols(&b)); err != nil {
		return err
	}
	status, err := call.Run(context.Background(), f.address)
	runtime.KeepAlive(p)
	return f.failure(status, err)
}

func (k *productKernel) bind(words []uint64, p *product) {
	words[k.words[0]], words[k.words[1]], words[k.words[2]] = heapAddress(p.a), heapAddress(p.b), heapAddress(p.c)
	words[k.words[3]], words[k.words[4]] = p.alpha, p.beta
	if !k.described {
		return
	}
	for i, m := range [...]storedMatrix{p.storedA(), p.storedB(), p.storedC()} {
		if k.native.params[i].variable {
			w := words[k.words[i]+1:][:4]
			w[0], w[1], w[2], w[3] = uint64(m.rows), uint64(m.cols), uint64(m.stride), 1
		}
	}
}

// escape is never written, but the compiler cannot know that.
var escape struct {
	happens bool
	to      unsafe.Pointer
}

// heapAddress returns p as a word. It makes the compiler keep what p points to
// off the goroutine's stack, which may move while the word is in use.
func heapAddress(p unsafe.Pointer) uint64 {
	if escape.happens {
		escape.to = p
	}
	return uint64(uintptr(p))
}
