//go:build !linux && !darwin && !windows

package jit

import (
	"errors"
	"runtime"
)

var errSystem = errors.New("mapping memory is not implemented on " + runtime.GOOS)

func mapWritable(int) ([]byte, error) { return nil, errSystem }
func reserve(int) ([]byte, error)     { return nil, errSystem }
func commit([]byte) error             { return errSystem }
func makeReadOnly([]byte) error       { return errSystem }
func makeExecutable([]byte) error     { return errSystem }
func unmap([]byte)                    {}
