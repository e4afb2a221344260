package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln/internal/atomicfile"
	"github.com/kiln/kiln/internal/memory"
	"github.com/kiln/kiln/ir"
)

// standardStream is the path that stands for standard input or output.
const standardStream = "-"

func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected one FILE, or - for standard input, but got %d arguments", len(args))
	}
	return nil
}

func readFile(path string) (data []byte, err error) {
	if path == standardStream {
		data, err = io.ReadAll(os.Stdin)
	} else {
		data, err = memory.ReadFile(path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathErr.Err)
	}
	return data, err
}

func readSource(path string) (ir.Source, error) {
	data, err := readFile(path)
	if path == standardStream {
		path = "<stdin>"
	}
	// A model's weights can be most of memory, so the text is not copied.
	return ir.Source{Name: path, Text: unsafe.String(unsafe.SliceData(data), len(data))}, err
}

// checkApart refuses outputs that would replace the source, or each other. An empty path is no output.
func checkApart(source string, outputs ...string) error {
	for i, output := range outputs {
		if output == "" {
			continue
		}
		if output != standardStream && sameFile(output, source) {
			return usagef("writing %s would replace the source", output)
		}
		if slices.ContainsFunc(outputs[:i], func(other string) bool { return sameFile(output, other) }) {
			return usagef("two outputs name the same file, %s", output)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	if errX == nil && errY == nil {
		return x.Mode().IsRegular() && os.SameFile(x, y)
	}
	return filepath.Clean(a) == filepath.Clean(b)
}

func fileOf(path string, data []byte) atomicfile.File {
	return atomicfile.File{Path: path, Write: func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

// writeFiles writes the named files all or not at all, and then any that go to standard output.
func writeFiles(files ...atomicfile.File) error {
	var named, printed []atomicfile.File
	for _, f := range files {
		if f.Path == standardStream {
			printed = append(printed, f)
		} else {
			named = append(named, f)
		}
	}
	err := atomicfile.Write(named...)
	for i := 0; err == nil && i < len(printed); i++ {
		err = printed[i].Write(os.Stdout)
	}
	return err
}

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || info.Mode()&fs.ModeCharDevice == 0 {
		return false
	}
	null, err := os.Stat(os.DevNull)
	return err != nil || !os.SameFile(info, null)
}
