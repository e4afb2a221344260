package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/jit"
	"github.com/kiln/kiln/safetensors"
)

var tableMiB = flag.Int("table-mib", 1, "the size of each of the three constants of TestLargeConstants")

const side = 4096

// savedMatrix returns a file whose 64 MiB tensor "w" has i + j at (i, j).
func savedMatrix(t *testing.T) string {
	w, path := kiln.Zeros[float32](side, side), filepath.Join(t.TempDir(), "w.safetensors")
	for i := range w.Data() {
		w.Data()[i] = float32(i/side + i%side)
	}
	require.NoError(t, safetensors.Save(path, map[string]kiln.Value{"w": w}))
	return path
}

func compileLayer(t *testing.T, file *safetensors.File, bias float64) (*kiln.Kernel, error) {
	g := kiln.NewGraph()
	w, err := file.Const(g, "w")
	require.NoError(t, err)
	return g.Compile(g.Input(kiln.F32, 8, side).MatMul(w).Add(bias))
}

func checkLayer(t *testing.T, layer *kiln.Kernel, bias float32) {
	x, y := kiln.Zeros[float32](8, side), kiln.Zeros[float32](8, side)
	x.Data()[7*side+100] = 2
	require.NoError(t, layer.CallInto(y, x))
	assert.Equal(t, []float32{bias, 200 + bias, 2*(99+side) + bias}, []float32{y.At(0, 5), y.At(7, 0), y.At(7, side-1)})
}

func TestWeightsAreHeldOnce(t *testing.T) {
	native(t)
	file, err := safetensors.Open(savedMatrix(t))
	require.NoError(t, err)
	settle()
	start := residentBytes(t)
	growth := func() float64 { settle(); return float64(residentBytes(t)-start) / (4 * side * side) }

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	first, err := compileLayer(t, file, 1)
	require.NoError(t, err)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16*mebibyte), "no copy passes through the heap")
	once := growth()
	assert.InDelta(t, 1, once, 0.25)

	second, err := compileLayer(t, file, 2)
	require.NoError(t, err)
	assert.Less(t, growth()-once, 0.1)

	require.NoError(t, file.Close())
	checkLayer(t, first, 1)
	first.Close()
	checkLayer(t, second, 2)
	second.Close()
	assert.Less(t, growth(), 0.25)
}

func TestWeightsOfAChangedFileAreRefused(t *testing.T) {
	native(t)
	path := savedMatrix(t)
	file, err := safetensors.Open(path)
	require.NoError(t, err)
	layer, err := compileLayer(t, file, 1)
	require.NoError(t, err)
	defer layer.Close()

	require.NoError(t, os.Truncate(path, 100))
	checkLayer(t, layer, 1)
	_, err = compileLayer(t, file, 1)
	assert.ErrorContains(t, err, "was changed while its weights were still needed")
	assert.NotContains(t, err.Error(), "internal fault")

	require.NoError(t, file.Close())
	_, err = compileLayer(t, file, 1)
	assert.ErrorContains(t, err, "was closed while")
}

func TestLenderOfTheWrongSize(t *testing.T) {
	for _, length := range []int{4, 1 << 16} {
		g := kiln.NewGraph()
		w := g.LentConst(kiln.F32, []int{length}, func(use func([]byte)) error { use(make([]byte, 7)); return nil })
		_, err := g.Compile(w.Add(g.Input(kiln.F32, length)))
		assert.ErrorContains(t, err, fmt.Sprintf("a constant of %d bytes was lent 7", 4*length))
	}
}

// lastElements looks a position up in each of three tables, which end in 1, 2 and 4, and adds what it finds.
func lastElements(size int) (*kiln.Graph, *kiln.Node) {
	g, data := kiln.NewGraph(), make([]byte, size)
	g.Name = "tables"
	position := g.Input(kiln.I64, 1)
	table := func(last byte) *kiln.Node {
		return g.LentConst(kiln.U8, []int{size}, func(use func([]byte)) error { data[size-1] = last; use(data); return nil }).Gather(0, position)
	}
	return g, table(1).Add(table(2)).Add(table(4))
}

const tableCaller = `#include <stdio.h>
#include <stdlib.h>
#include "tables.h"
static int64_t position;
int main(void) {
  uint8_t sum = 0;
  position = %d;
  int status = tables(&position, &sum, malloc(tables_workspace_size() + 64));
  printf("%%d %%d\n", status, sum);
}
`

// With -table-mib 1100, the constants are beyond the reach of an instruction.
func TestLargeConstants(t *testing.T) {
	native(t)
	size := *tableMiB * mebibyte
	g, sum := lastElements(size)
	kernel, err := g.Compile(sum)
	require.NoError(t, err)
	got := kiln.Zeros[uint8](1)
	require.NoError(t, kernel.CallInto(got, kiln.View([]int64{int64(size - 1)}, 1)))
	assert.Equal(t, []uint8{7}, got.Data())
	kernel.Close()

	eachToolchain(t, func(c toolchain) {
		g, sum := lastElements(size)
		object, err := g.Build(sum, kiln.WithTarget(c.target))
		require.NoError(c, err)
		c.write("tables.h", object.WriteHeader)
		file, err := os.Create(filepath.Join(c.dir, "tables.o"))
		require.NoError(c, err)
		require.NoError(c, object.WriteELF(file))
		require.NoError(c, file.Close())
		c.writeText("main.c", fmt.Sprintf(tableCaller, size-1))
		cc, links := c.triple+"-gcc -Wl,--fatal-warnings ", []string{"-pie tables.o", "./libtables.so"}
		c.run(cc + "-shared -Wl,-z,text tables.o -o libtables.so")
		if *tableMiB == 1 {
			c.write("tables.s", object.WriteAssembly)
			links = append(links, "tables.s", "-static tables.o")
		}
		for _, inputs := range links {
			c.run(cc + "main.c -o tables " + inputs)
			assert.Equal(c, "0 7\n", c.run(c.emulator+"./tables"), inputs)
		}
	})
}

const tableStubCaller = `package main

import "example.com/stubs/tables"

func main() {
	sum := make([]uint8, 1)
	println(tables.Tables([]int64{9999}, sum) == nil, sum[0])
}
`

func TestLargeConstantsInGoStubs(t *testing.T) {
	eachToolchain(t, func(c toolchain) {
		g, sum := lastElements(10_000)
		object, err := g.Build(sum, kiln.WithTarget(c.target))
		require.NoError(c, err)
		syso, stubs, assembly, err := object.GoFiles("tables")
		require.NoError(c, err)
		require.NoError(c, os.Mkdir(filepath.Join(c.dir, "tables"), 0o777))
		for suffix, text := range map[string][]byte{".syso": syso, ".go": stubs, ".s": assembly} {
			c.writeText("tables/tables_linux_"+c.goarch+suffix, string(text))
		}
		c.writeText("go.mod", "module example.com/stubs\n\ngo 1.26\n")
		c.writeText("main.go", tableStubCaller)
		c.run("CGO_ENABLED=0 GOARCH=" + c.goarch + " go build -o program .")
		assert.Equal(c, "true 7\n", c.run(c.emulator+"./program"))
	})
}

// The kernel for one row has other tiles than that for many.
func TestPrefillAndDecodeShareWeights(t *testing.T) {
	native(t)
	settle()
	w := wholeNumbers[float32](rand.New(rand.NewPCG(3, 3)), -8, 16, 1024, side)
	quantized := map[int]kiln.Quantized{}
	for _, bits := range []int{4, 8} {
		var err error
		quantized[bits], err = kiln.Quantize(w, bits)
		require.NoError(t, err)
	}
	for name, product := range map[string]func(g *kiln.Graph, x *kiln.Node) *kiln.Node{
		"f32":           func(g *kiln.Graph, x *kiln.Node) *kiln.Node { return x.MatMul(g.Const(w).T()) },
		"4 bits by i8":  func(_ *kiln.Graph, x *kiln.Node) *kiln.Node { return x.MatMulQuantized(quantized[4], kiln.I8) },
		"4 bits by f32": func(_ *kiln.Graph, x *kiln.Node) *kiln.Node { return x.MatMulQuantized(quantized[4], kiln.F32) },
		"8 bits by f32": func(_ *kiln.Graph, x *kiln.Node) *kiln.Node { return x.MatMulQuantized(quantized[8], kiln.F32) },
	} {
		before, sizes := jit.WeightBytes(), []int(nil)
		for _, rows := range []int{1, 128, kiln.Dynamic} {
			g := kiln.NewGraph()
			kernel, err := g.Compile(product(g, g.Input(kiln.F32, rows, side)), kiln.WithThreads(1))
			require.NoError(t, err)
			defer kernel.Close()
			sizes = append(sizes, jit.WeightBytes()-before)
		}
		assert.InEpsilon(t, sizes[0], sizes[2], 0.1, name)
	}
}
