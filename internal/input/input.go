// Package input reads the files that users name, which may be larger than memory.
package input

import (
	"io/fs"
	"math"
	"os"

	"github.com/kiln/kiln/jit"
)

// large is the size from which the memory for a file is first tried on the
// system. It is also the step by which Go's heap grows.
const large = 64 << 20

// ReadFile is [os.ReadFile], but returns an error where Go would end the process for lack of memory.
func ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() >= large {
		if err := jit.Probe(int(min(info.Size(), math.MaxInt-large)) + large); err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
	}
	return os.ReadFile(path)
}
