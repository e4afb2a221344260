package compile

import (
	"slices"

	"github.com/kiln/kiln/dialects/fn"
	"github.com/kiln/kiln/dialects/tensor"
	"github.com/kiln/kiln/internal/nibbles"
	"github.com/kiln/kiln/ir"
)

// packSignatures has the tensors of i4 that public functions take and return cross as bytes:
//
//	func @f(%w: tensor<8x64xi4>)   =>   func @f(%bytes: tensor<8x32xi8>) { call @f_0(unpack %bytes) }
//
// Fusion then moves the unpacking into whatever reads the tensor.
func packSignatures(program *ir.Op) {
	for _, function := range fn.Funcs(program) {
		signature := fn.Type(function)
		if function.IsPublic() && function.Body() != nil && slices.ContainsFunc(slices.Concat(signature.Inputs(), signature.Results()), hasNibbles) {
			wrap(program, function, signature)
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

// wrap gives a function's name to one that calls it. The program's own calls go on reaching the function itself.
func wrap(program, function *ir.Op, signature *ir.Type) {
	name := function.SymbolName()
	inner := program.FreshSymbol(name)
	program.Walk(func(op *ir.Op) {
		for _, attr := range op.Attrs() {
			if attr.Value == ir.SymbolAttr(name) {
				op.SetAttr(attr.Name, ir.SymbolAttr(inner))
			}
		}
	})
	function.SetAttr("sym_name", ir.StringAttr(inner))
	fn.SetPrivate(function)
	outer := fn.BuildFunc(ir.Before(function), name, ir.FuncType(packedTypes(signature.Inputs()), packedTypes(signature.Results())))
	for _, attr := range [...]string{"arg_attrs", "res_attrs", "llvm.emit_c_interface"} {
		outer.SetAttr(attr, function.Attr(attr))
		function.SetAttr(attr, nil)
	}
	b, args := ir.AtEnd(outer.Body(), function.Loc), slices.Clone(outer.Body().Args())
	for i, t := range signature.Inputs() {
		if hasNibbles(t) {
			args[i] = unpacked(b, args[i], t)
		}
	}
	results := slices.Clone(fn.BuildCall(b, function, args...).Results())
	for i, t := range packedTypes(signature.Results()) {
		if hasNibbles(results[i].Type()) {
			results[i] = tensor.BuildCast(b, nibbles.Pack(b, results[i]), t)
		}
	}
	b.Op(fn.Return, results...)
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
