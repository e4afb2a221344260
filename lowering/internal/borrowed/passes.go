// Package borrowed holds the passes of mlir-opt that Kiln's own pipeline has no use for, so that the command lines that people have go on working.
package borrowed

import (
	"slices"
	"strings"

	"github.com/kiln/kiln/dialects/bufferization"
	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/linalg"
	"github.com/kiln/kiln/dialects/scf"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering/internal/structured"
)

// Passes lists those that change the program.
var Passes = []*ir.Pass{
	eachOp("convert-elementwise-to-linalg", "Rewrites arithmetic on tensors as linalg.generic.", func(op *ir.Op) {
		if op.Has(ir.Elementwise) && len(op.Results()) > 0 && op.Result(0).Type().IsTensor() {
			linalg.ExpandElementwise(ir.Before(op), op)
		}
	}),
	eachOp("convert-tensor-to-linalg", "Rewrites tensor.pad as fills and an insertion.", func(op *ir.Op) {
		if op.Def == tensor.Pad {
			ir.Expand(ir.Before(op), op)
		}
	}),
	structured.LoopsPass("convert-linalg-to-affine-loops", "affine.for loops", structured.ToAffineLoops),
	structured.LoopsPass("convert-linalg-to-parallel-loops", "an scf.parallel and scf.for loops", structured.ToParallelLoops),
	eachOp("empty-tensor-to-alloc-tensor", "Rewrites tensor.empty as bufferization.alloc_tensor.", func(op *ir.Op) { EmptyToAlloc(op) }),
	eachOp("drop-equivalent-buffer-results", "Drops the results of functions that are always one of their memref arguments.", dropEquivalentResults),
	eachOp("llvm-request-c-wrappers", "Gives each function the attribute llvm.emit_c_interface.", func(op *ir.Op) {
		if op.Def == fn.Func {
			op.SetAttr("llvm.emit_c_interface", ir.UnitAttr{})
		}
	}),
	eachOp("scf-forall-to-for", "Rewrites scf.forall on buffers as scf.for loops.", func(op *ir.Op) { ForallToFor(op) }),
	eachOp("scf-forall-to-parallel", "Rewrites scf.forall on buffers as scf.parallel.", func(op *ir.Op) { ForallToParallel(op) }),
	{Name: "affine-loop-fusion", Summary: "Joins neighbouring affine.for loops over the same range, where one uses what the other writes.", Run: fuseAffineLoops},
	{Name: "affine-parallelize", Summary: "Rewrites as affine.parallel each affine.for whose steps touch elements of their own.", Run: parallelize,
		Options: []ir.PassOption{{Name: "max-nested", Summary: "The most parallel loops around one another."}}},
}

func eachOp(name, summary string, rewrite func(op *ir.Op)) *ir.Pass {
	return &ir.Pass{Name: name, Summary: summary, Run: func(root *ir.Op, _ ir.Options) error {
		root.WalkPost(rewrite)
		return nil
	}}
}

// Left lists the passes that prepare a program for LLVM, or that only make it faster. The
// compiler does their part whenever it makes machine code, so they leave the program as it is.
var Left = leftPasses(`
	convert-to-llvm convert-arith-to-llvm convert-cf-to-llvm convert-func-to-llvm convert-index-to-llvm convert-math-to-llvm convert-ub-to-llvm
	convert-vector-to-llvm convert-complex-to-llvm finalize-memref-to-llvm convert-memref-to-llvm test-lower-to-llvm reconcile-unrealized-casts
	convert-scf-to-openmp convert-openmp-to-llvm convert-math-to-libm convert-math-to-funcs
	arith-expand math-expand-ops memref-expand expand-realloc expand-strided-metadata fold-memref-alias-ops
	convert-vector-to-scf lower-vector-mask lower-vector-multi-reduction
	eliminate-empty-tensors buffer-hoisting buffer-loop-hoisting optimize-allocation-liveness
	buffer-deallocation-simplification bufferization-lower-deallocations convert-bufferization-to-memref`)

func leftPasses(names string) (passes []*ir.Pass) {
	for name := range strings.FieldsSeq(names) {
		passes = append(passes, &ir.Pass{Name: name, Summary: "Leaves its part to kiln run and kiln build.", Run: func(*ir.Op, ir.Options) error { return nil }})
	}
	return passes
}

// IgnoredOptions gives, for some passes, the options that MLIR's have and that make no difference to Kiln's.
var IgnoredOptions = map[string]string{
	"affine-loop-fusion": "compute-tolerance fast-mem-space local-buf-threshold maximal mode",
	"affine-parallelize": "parallel-reductions",
	"arith-expand":       "include-bf16 include-f4e2m1 include-f8e8m0",
	"canonicalize":       "disable-patterns enable-patterns max-iterations max-num-rewrites region-simplify test-convergence top-down",
	"inline":             "default-pipeline inlining-threshold max-iterations op-pipelines",
	"one-shot-bufferize": "allow-return-allocs-from-loops allow-unknown-ops analysis-fuzzer-seed analysis-heuristic buffer-alignment bufferize-function-boundaries " +
		"check-parallel-regions copy-before-write dialect-filter function-boundary-type-conversion must-infer-memory-space no-analysis-func-filter " +
		"unknown-type-conversion use-encoding-for-memory-space",
	"transform-interpreter":        "disable-expensive-checks",
	"convert-scf-to-cf":            "allow-pattern-rollback",
	"convert-scf-to-openmp":        "num-threads",
	"convert-to-llvm":              "allow-pattern-rollback dynamic filter-dialects",
	"convert-arith-to-llvm":        "index-bitwidth",
	"convert-cf-to-llvm":           "index-bitwidth",
	"convert-index-to-llvm":        "index-bitwidth",
	"convert-ub-to-llvm":           "index-bitwidth",
	"convert-func-to-llvm":         "index-bitwidth use-bare-ptr-memref-call-conv",
	"convert-math-to-llvm":         "approximate-log1p",
	"convert-math-to-funcs":        "convert-ctlz min-width-of-fpowi-exponent",
	"convert-complex-to-llvm":      "complex-range",
	"finalize-memref-to-llvm":      "index-bitwidth use-aligned-alloc use-generic-functions",
	"math-expand-ops":              "ops",
	"expand-realloc":               "emit-deallocs",
	"convert-vector-to-scf":        "full-unroll lower-scalable lower-tensors target-rank",
	"lower-vector-multi-reduction": "lowering-strategy",
	"convert-vector-to-llvm": "enable-amx enable-arm-bf16 enable-arm-i8mm enable-arm-neon enable-arm-sve enable-x86vector force-32bit-vector-indices " +
		"reassociate-fp-reductions use-vector-alignment vector-contract-lowering vector-transpose-lowering",
}

// EmptyToAlloc replaces a tensor.empty, and returns the new op. It returns nil for any other op.
func EmptyToAlloc(op *ir.Op) *ir.Op {
	if op.Def != tensor.Empty {
		return nil
	}
	alloc := bufferization.BuildAllocTensor(ir.Before(op), op.Result(0).Type(), op.Operands()...)
	op.ReplaceWith(alloc)
	return alloc.Op()
}

// ForallToFor replaces an scf.forall without results, and returns the new loops from the outermost. It returns nil for any other op.
func ForallToFor(op *ir.Op) (loops []*ir.Op) {
	if op.Def != scf.Forall || len(op.Results()) > 0 {
		return nil
	}
	scf.BuildNest(ir.Before(op), scf.ForallOp{Op: op}.Ranges(), nil, func(b *ir.Builder, ivs, _ []*ir.Value) []*ir.Value {
		for _, iv := range ivs {
			loops = append(loops, iv.Block().Parent())
		}
		return b.Inline(op.Body(), ivs...)
	})
	op.Erase()
	return loops
}

// ForallToParallel is [ForallToFor] with one scf.parallel.
func ForallToParallel(op *ir.Op) []*ir.Op {
	if op.Def != scf.Forall || len(op.Results()) > 0 || len(op.Body().Args()) == 0 {
		return nil
	}
	loop := scf.BuildParallel(ir.Before(op), scf.ForallOp{Op: op}.Ranges(), nil, nil, func(b *ir.Builder, ivs []*ir.Value) []*ir.Value {
		return b.Inline(op.Body(), ivs...)
	})
	op.Erase()
	return []*ir.Op{loop.Op}
}

func dropEquivalentResults(function *ir.Op) {
	if function.Def != fn.Func || function.Body() == nil || len(fn.Returns(function)) != 1 {
		return
	}
	var calls []*ir.Op
	isTaken := function.Module().Find(func(op *ir.Op) bool {
		if op.Def == fn.Call && fn.Callee(op) == function {
			calls = append(calls, op)
		}
		return op.Def == fn.Constant && op.StringAttr("value") == function.SymbolName()
	}) != nil
	exit := fn.Returns(function)[0]
	returned := slices.Clone(exit.Operands())
	isArgument := func(v *ir.Value) bool { return v.Type().IsMemRef() && slices.Contains(function.Body().Args(), v) }
	if isTaken || !slices.ContainsFunc(returned, isArgument) {
		return
	}
	var attrs []ir.DictAttr
	for i, v := range returned {
		if !isArgument(v) {
			attrs = append(attrs, fn.ResultAttrs(function, i))
		}
	}
	exit.SetOperands(slices.DeleteFunc(slices.Clone(returned), isArgument)...)
	fn.SetType(function, ir.FuncType(fn.Type(function).Inputs(), ir.TypesOf(exit.Operands())))
	fn.SetResultAttrs(function, attrs)
	for _, call := range calls {
		results := slices.Clone(fn.BuildCall(ir.Before(call), function, call.Operands()...).Results())
		for i, v := range returned {
			if isArgument(v) {
				results = slices.Insert(results, i, call.Operand(v.Index()))
			}
		}
		call.ReplaceWith(results...)
	}
}
