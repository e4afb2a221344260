package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/lowering"
)

// hottestLoop returns the instructions of the one-block loop that has the most of a kind.
func hottestLoop(t *testing.T, source string, target kiln.Target, kind *regexp.Regexp, options ...kiln.Option) (loop []string, count int) {
	object, err := kiln.Build(source, append(options, kiln.WithTarget(target))...)
	require.NoError(t, err)
	var assembly strings.Builder
	require.NoError(t, object.WriteAssembly(&assembly))

	var label string
	var block []string
	for line := range strings.Lines(assembly.String()) {
		switch line = strings.Join(strings.Fields(line), " "); {
		case strings.HasSuffix(line, ":"):
			label, block = strings.TrimSuffix(line, ":"), nil
		case line == "" || line[0] == '.':
		case strings.HasSuffix(line, " "+label):
			if n := len(kind.FindAllString(strings.Join(block, "\n"), -1)); n > count {
				loop, count = append(slices.Clone(block), line), n
			}
		default:
			block = append(block, line)
		}
	}
	return loop, count
}

// The innermost loop of a matmul only loads, multiplies and steps its pointers.
func TestInnerLoopHasNoSpillOrCopy(t *testing.T) {
	x86 := regexp.MustCompile(`^(vfmadd\w+ |(vmovups|vbroadcastss|prefetcht0) [-\d]*\(|(add|sub|cmp|lea)q |j\w+ )`)
	allowed := map[kiln.Target]*regexp.Regexp{kiln.AVX2: x86, kiln.AVX512: x86, kiln.NEON: regexp.MustCompile(`^(fmla|ld\w+|add|subs?|cmp|b\.\w+|cbnz) `)}
	stack := regexp.MustCompile(`%rsp|\[sp`)
	for target, instruction := range allowed {
		for _, size := range []any{64, 512, 1000, "?"} {
			loop, multiplies := hottestLoop(t, matmulOn("memref", size, size, size), target, regexp.MustCompile(`vfmadd|fmla`))
			require.GreaterOrEqual(t, multiplies, 40, "%s %v", target, size)
			require.Less(t, len(loop), 2*multiplies, "%s %v:\n%s", target, size, strings.Join(loop, "\n"))
			for _, line := range loop {
				require.Regexp(t, instruction, line, "%s %v", target, size)
				require.NotRegexp(t, stack, line, "%s %v", target, size)
			}
		}
	}
}

// Other products get the same treatment: a loop with many full-width accumulators.
func TestOtherProductsAreTiledAndVectorized(t *testing.T) {
	for target, register := range map[kiln.Target]string{kiln.AVX2: `%ymm`, kiln.AVX512: `%zmm`, kiln.NEON: `\.4s`} {
		for source, mnemonic := range map[string]string{
			productSource(256, "k, i", "j, k", "mulf", "addf"):     `(vfmadd\w+|fmla)`,
			productSource(256, "i, k", "k, j", "addf", "minimumf"): `(vaddps|fadd)`,
		} {
			loop, steps := hottestLoop(t, source, target, regexp.MustCompile(mnemonic+` .*`+register))
			require.GreaterOrEqual(t, steps, 8, "%s:\n%s", target, source)
			require.NotRegexp(t, `%rsp|\[sp`, strings.Join(loop, "\n"), target)
		}
	}
}

const mca = "/usr/lib/llvm-22/bin/llvm-mca"

// modelledCycles returns what LLVM's model of a CPU takes for one turn of a loop. The models stand in for the CPUs that the tests do not run on.
func modelledCycles(t *testing.T, loop []string, triple, cpu string) float64 {
	if _, err := exec.LookPath(mca); err != nil {
		t.Skip("LLVM 22's llvm-mca is not installed")
	}
	command := exec.Command(mca, "-mtriple="+triple, "-mcpu="+cpu, "-iterations=200", "-all-views=false", "-summary-view")
	command.Stdin = strings.NewReader(strings.Join(loop, "\n"))
	report, err := command.Output()
	require.NoError(t, err)
	cycles, err := strconv.ParseFloat(string(regexp.MustCompile(`Total Cycles: +(\d+)`).FindSubmatch(report)[1]), 64)
	require.NoError(t, err)
	return cycles / 200
}

func TestInnerLoopNearsThePeakOfModelledCPUs(t *testing.T) {
	for _, cpu := range []struct {
		target       kiln.Target
		triple, name string
		perCycle     float64
	}{
		{kiln.NEON, "aarch64", "neoverse-n1", 2},
		{kiln.NEON, "aarch64", "neoverse-v1", 4},
		{kiln.AVX512, "x86_64", "skylake-avx512", 2},
		{kiln.AVX512, "x86_64", "cascadelake", 2},
	} {
		for _, size := range []any{64, 256, 1024, "?"} {
			loop, multiplies := hottestLoop(t, matmulOn("memref", size, size, size), cpu.target, regexp.MustCompile(`vfmadd|fmla`))
			share := float64(multiplies) / cpu.perCycle / modelledCycles(t, loop, cpu.triple, cpu.name)
			t.Logf("%s, size %v: %.0f%% of the peak", cpu.name, size, 100*share)
			assert.GreaterOrEqual(t, share, 0.9, "%s, size %v", cpu.name, size)
		}
	}
}

func TestByteProductsNearThePeakOfModelledCPUs(t *testing.T) {
	const matmul = `func.func @f(%a: tensor<NxNxi8>, %b: tensor<NxNxi8>, %c: tensor<NxNxi32>) -> tensor<NxNxi32> {
	  %r = linalg.matmul ins(%a, %b : tensor<NxNxi8>, tensor<NxNxi8>) outs(%c : tensor<NxNxi32>) -> tensor<NxNxi32>
	  return %r : tensor<NxNxi32>
	}`
	const conv = `func.func @f(%a: tensor<1x30x30x128xi8>, %b: tensor<3x3x128x128xi8>, %c: tensor<1x28x28x128xi32>) -> tensor<1x28x28x128xi32> {
	  %r = linalg.conv_2d_nhwc_hwcf ins(%a, %b : tensor<1x30x30x128xi8>, tensor<3x3x128x128xi8>) outs(%c : tensor<1x28x28x128xi32>) -> tensor<1x28x28x128xi32>
	  return %r : tensor<1x28x28x128xi32>
	}`
	withDots := func(s *compile.Settings) { s.Configure = func(c *lowering.Config) { c.Target.SDOT = true } }
	sized := func(n string) string { return strings.ReplaceAll(matmul, "N", n) }
	for name, source := range map[string]string{"256": sized("256"), "1024": sized("1024"), "dynamic": sized("?"), "convolution": conv} {
		loop, dots := hottestLoop(t, source, kiln.NEON, regexp.MustCompile(`sdot`), withDots)
		for cpu, perCycle := range map[string]float64{"neoverse-n1": 2, "neoverse-v1": 4} {
			share := float64(dots) / perCycle / modelledCycles(t, loop, "aarch64", cpu)
			t.Logf("%s, %s: %.0f%% of the peak", cpu, name, 100*share)
			assert.GreaterOrEqual(t, share, 0.9, "%s, %s", cpu, name)
		}
	}
}
