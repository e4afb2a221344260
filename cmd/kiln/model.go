package main

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/frontend/onnx"
	"github.com/kiln/kiln/internal/array"
	"github.com/kiln/kiln/internal/model"
	"github.com/kiln/kiln/internal/values"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/transform"
)

// A program is what a FILE holds: MLIR text, or a model.
type program struct {
	ir.Source
	model *onnx.Model
	// request is the variant of the model that is compiled.
	request onnx.Request
}

// readProgram reads a file. The function of a model has the entry's name, or else the file's.
func readProgram(path string, entries ...string) (*program, error) {
	extension := filepath.Ext(path)
	if !strings.EqualFold(extension, ".onnx") {
		source, err := readSource(path)
		return &program{Source: source}, err
	}
	m, err := model.Read(path)
	if err != nil {
		return nil, err
	}
	name := regexp.MustCompile(`^\d|\W`).ReplaceAllString(strings.TrimSuffix(filepath.Base(path), extension), "_")
	name = cmp.Or(strings.TrimPrefix(cmp.Or(entries...), "@"), name, "model")
	return &program{ir.Source{Name: path}, m, onnx.Request{Func: name, Outputs: onnx.NamesOf(m.Outputs)}}, nil
}

// options say what to compile in place of the text. A model is read anew each time, so that a compile time includes that.
func (p *program) options() []kiln.Option {
	options := []kiln.Option{kiln.WithSourceName(p.Name), transform.WithScript()}
	if p.model != nil {
		options = append(options, model.Program(func() (*onnx.Model, error) { return model.Read(p.Name) }, p.request))
	}
	return options
}

func parametersOfModel(m *onnx.Model) (params []parameter) {
	for _, port := range m.Inputs {
		p := parameter{name: port.Name, dtype: array.DTypeOf(port.Elem), generate: values.ForModel}
		p.check = func(v kiln.Value) error { return model.Check(port, v) }
		for i, axis := range port.Axes {
			size, name := int(axis.Size), ""
			if size < 0 {
				size, name = kiln.Dynamic, port.AxisName(i)
			}
			p.shape, p.axes = append(p.shape, size), append(p.axes, name)
		}
		params = append(params, p)
	}
	return params
}

// callModel calls a model, and makes the variant that served the call the program's own.
func (c *callFlags) callModel(ctx context.Context, p *program, generate bool, options []kiln.Option) (f *kiln.Func, args, results []kiln.Value, err error) {
	runner, err := model.NewRunner(p.model, p.request, options...)
	if err != nil {
		return nil, nil, nil, err
	}
	if args, err = c.arguments(p.request.Func, parametersOfModel(p.model), generate); err != nil {
		return nil, nil, nil, err
	}
	variant, err := runner.Call(ctx, args, func(f *kiln.Func) (err error) {
		results, err = f.CallContext(ctx, args...)
		return err
	})
	if err != nil {
		return nil, nil, nil, err
	}
	noteFallback(variant.Module)
	p.request = variant.Request
	return variant.Func, args, results, nil
}

func axisNames(params []parameter) (names []string) {
	for _, p := range params {
		names = append(names, p.axes...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func checkAxisNames(sizes map[string]int, names []string) error {
	for name := range sizes {
		if !slices.Contains(names, name) {
			return usagef("--size: no dynamic axis is named %q%s", name, ir.DidYouMean(name, names))
		}
	}
	return nil
}
