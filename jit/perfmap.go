package jit

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/kiln/kiln/asm"
)

// perfMapPath is where perf looks, whatever TMPDIR says.
func perfMapPath() string { return fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()) }

// appendPerfMap adds a line for each function to this process's perf map. It
// uses one write, so that programs linked at the same time do not interleave.
func (c *Code) appendPerfMap(p *asm.Program) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	var lines []byte
	for _, f := range p.Funcs {
		lines = fmt.Appendf(lines, "%x %x kiln:%s\n", c.Address(f.Sym), f.Sym.Size, f.Sym.Label())
	}
	file, err := os.OpenFile(perfMapPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.Write(lines)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("writing the perf map: %w", err)
	}
	return nil
}
