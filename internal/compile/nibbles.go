package compile

import (
	"slices"

	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/internal/nibbles"
	"github.com/kiln/kiln/ir"
	"github.com/kiln/kiln/lowering"
)

// packSignatures has the tensors of i4 that public functions take and return cross as bytes:
//
//	func @f(%w: tensor<8x64xi4>)   =>   func @f(%bytes: tensor<8x32xi8>) { %w = unpack %bytes; … }
//
// Fusion then moves the unpacking into whatever reads the tensor.
func packSignatures(program *ir.Op) {
	for _, function := range fn.Funcs(program) {
		signature := fn.Type(function)
		if function.IsPublic() && function.Body() != nil && slices.ContainsFunc(slices.Concat(signature.Inputs(), signature.Results()), hasNibbles) {
			lowering.KeepForCallers(program, function)
			packSignature(function, signature)
		}
	}
}

func hasNibbles(t *ir.Type) bool {
	return t.IsTensor() && !t.IsUnranked() && t.Rank() > 0 && t.Rank() < ir.MaxRank && t.Elem() == ir.IntType(4)
}

func packedTypes(types []*ir.Type) []*ir.Type {
	types = slices.Clone(types)
	for i, t := range types {
		if hasNibbles(t) {
			shape := slices.Clone(t.Shape())
			if last := &shape[t.Rank()-1]; *last != ir.Dynamic {
				*last = (*last + 1) / 2
			}
			types[i] = ir.TensorType(ir.I8, shape...)
		}
	}
	return types
}

// packSignature unpacks the arguments as a function starts, and packs the results wherever it returns.
func packSignature(function *ir.Op, signature *ir.Type) {
	inputs, results := packedTypes(signature.Inputs()), packedTypes(signature.Results())
	fn.SetType(function, ir.FuncType(inputs, results))
	b := ir.Before(function.Body().First())
	for i, t := range signature.Inputs() {
		if arg := function.Body().Arg(i); hasNibbles(t) {
			uses := slices.Collect(arg.Uses())
			arg.SetType(inputs[i])
			whole := unpacked(b, arg, t)
			for _, use := range uses {
				use.Set(whole)
			}
		}
	}
	for _, exit := range fn.Returns(function) {
		for i, v := range exit.Operands() {
			if b := ir.Before(exit); hasNibbles(v.Type()) {
				exit.SetOperand(i, tensor.BuildCast(b, nibbles.Pack(b, v), results[i]))
			}
		}
	}
}

func unpacked(b *ir.Builder, bytes *ir.Value, t *ir.Type) *ir.Value {
	all, last := nibbles.Unpack(b, bytes, t.Elem(), false), t.Rank()-1
	if all.Type() == t {
		return all
	}
	sizes := tensor.Sizes(b, all)
	sizes[last] = ir.StaticSize(t.Dim(last))
	return tensor.BuildExtractSlice(b, all, tensor.Box(make([]ir.Size, t.Rank()), sizes))
}
