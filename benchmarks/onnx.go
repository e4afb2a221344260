package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/values"
	"github.com/kiln/kiln/npy"
	"github.com/kiln/kiln/onnx"
)

var (
	onnxFile    = flag.String("onnx", "", "for the suite onnx: a model's `file`")
	onnxThreads = flag.Int("threads", 1, "the threads that each side may use for it")
	onnxSizes   = map[string]int{}
	onnxInputs  = onnx.Values{}
)

func init() {
	flag.Func("size", "the size of one of its dynamic axes, as `NAME=N` (default 1)", func(text string) (err error) {
		name, size, _ := strings.Cut(text, "=")
		onnxSizes[name], err = strconv.Atoi(size)
		return err
	})
	flag.Func("input", "one of its inputs, as `NAME=X.npy` (default random)", func(text string) error {
		name, path, _ := strings.Cut(text, "=")
		data, err := os.ReadFile(path)
		if err == nil {
			onnxInputs[name], err = npy.Decode(data)
		}
		return err
	})
}

var ortTypes = map[kiln.DType]ort.TensorElementDataType{
	kiln.F16: ort.TensorElementDataTypeFloat16, kiln.BF16: ort.TensorElementDataTypeBFloat16,
	kiln.F32: ort.TensorElementDataTypeFloat, kiln.F64: ort.TensorElementDataTypeDouble, kiln.Bool: ort.TensorElementDataTypeBool,
	kiln.I8: ort.TensorElementDataTypeInt8, kiln.I16: ort.TensorElementDataTypeInt16, kiln.I32: ort.TensorElementDataTypeInt32, kiln.I64: ort.TensorElementDataTypeInt64,
	kiln.U8: ort.TensorElementDataTypeUint8, kiln.U16: ort.TensorElementDataTypeUint16, kiln.U32: ort.TensorElementDataTypeUint32, kiln.U64: ort.TensorElementDataTypeUint64,
}

// forORT returns ONNX Runtime's views of the values at some ports, and the ports' names.
func forORT(ports []onnx.Port, given onnx.Values, isInput bool) (names []string, tensors []ort.Value) {
	for _, port := range ports {
		v := given[port.Name]
		var shape ort.Shape
		for _, size := range v.Shape() {
			shape = append(shape, int64(size))
		}
		var tensor ort.Value
		var err error
		if integer, notInteger := kiln.As[int64](v); notInteger == nil && v.Rank() == 0 && isInput {
			tensor, err = ort.NewScalar(integer.Data()[0])
		} else {
			tensor, err = ort.NewCustomDataTensor(shape, v.Bytes(), ortTypes[v.DType()])
		}
		if err != nil {
			log.Fatalf("ONNX Runtime's Go package cannot take %v with the shape %v: %v", port, shape, err)
		}
		names, tensors = append(names, port.Name), append(tensors, tensor)
	}
	return names, tensors
}

func generateInputs(ports []onnx.Port) {
	for i, port := range ports {
		for axis, size := range port.Shape {
			if given, ok := onnxSizes[port.Axes[axis]]; ok {
				port.Shape[axis] = given
			} else if size == kiln.Dynamic {
				port.Shape[axis] = 1
			}
		}
		if onnxInputs[port.Name] == nil {
			onnxInputs[port.Name] = must(values.ForModel(port.DType, port.Shape, 1, uint64(i)))
		}
	}
}

func onnxModel() {
	if *onnxFile == "" {
		fmt.Println("  no -onnx was given")
		return
	}
	start := time.Now()
	model := must(onnx.Load(*onnxFile, kiln.WithTarget(target), kiln.WithThreads(*onnxThreads)))
	ourLoad := time.Since(start)
	generateInputs(model.Inputs())
	ours, theirs := must(model.Run(onnxInputs)), onnx.Values{}
	for name, v := range ours {
		theirs[name] = must(values.Zeros(v.DType(), v.Shape()...))
	}

	ort.SetSharedLibraryPath(peerPath("libonnxruntime.so"))
	check(ort.InitializeEnvironment())
	options := must(ort.NewSessionOptions())
	check(options.SetIntraOpNumThreads(*onnxThreads))
	check(options.AddSessionConfigEntry("session.force_spinning_stop", "1")) // or its idle threads hold cores during Kiln's turn
	inputNames, inputs := forORT(model.Inputs(), onnxInputs, true)
	outputNames, outputs := forORT(model.Outputs(), theirs, false)
	start = time.Now()
	session := must(ort.NewDynamicAdvancedSession(*onnxFile, inputNames, outputNames, options))
	theirLoad := time.Since(start)

	times := race(contender{"Kiln", func() { check(model.RunInto(ours, onnxInputs)) }}, contender{"ORT", func() { check(session.Run(inputs, outputs)) }})
	fmt.Printf("  call  Kiln %.3f  ONNX Runtime %.3f  speed-up %.2f\n", 1e3*times[0], 1e3*times[1], times[1]/times[0])
	fmt.Printf("  load  Kiln %d  ONNX Runtime %d\n", ourLoad.Milliseconds(), theirLoad.Milliseconds())
	for _, name := range outputNames {
		if err := values.Compare(ours[name], theirs[name]); err != nil {
			log.Fatalf("the two differ in the output %q: %v", name, err)
		}
	}
}
