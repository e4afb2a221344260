package kiln

import (
	"context"
	"errors"
)

type nativeFunc struct{}

var errNoBackEnd = errors.New("this build has no native back end: use the interpreter")

func compileNative(loader, *settings) (*Module, error) { return nil, errNoBackEnd }

func (*nativeFunc) call(context.Context, []Value, []Value) error { return errNoBackEnd }
