package kiln

import (
	"io"
	"sync"
	"unsafe"

	"github.com/kiln/kiln/internal/runner"
	"github.com/kiln/kiln/jit"
)

// A console gives one module's native code the utilities of MLIR's runner.
type console struct {
	mu     sync.Mutex
	output io.Writer
	text   []byte
}

func (c *console) service(name string) jit.Service {
	if name == "rtclock" {
		return func(r jit.Request) error {
			r.ReturnFloat64(runner.Clock())
			return nil
		}
	}
	printer := runner.PrinterOf(name)
	if printer == nil {
		return nil
	}
	return func(r jit.Request) (err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.text = printer(c.text[:0], runner.Args{Ints: [2]uint64{r.Int(0), r.Int(1)}, Float: r.FloatBits(), Memory: memoryAt})
		_, err = c.output.Write(c.text)
		return err
	}
}

// memoryAt returns memory that the call in progress keeps alive.
func memoryAt(address uint64, size int64) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}
