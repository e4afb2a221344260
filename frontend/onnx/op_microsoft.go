package onnx

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/frontend/graph"
	"github.com/kiln/kiln/ir"
)

// microsoftOperators are those that ONNX Runtime's optimizers put in place of several others.
var microsoftOperators = map[string]operator{
	"Gelu":      single(func(n *node) tensor { return n.GELU(n.x(0)) }),
	"BiasGelu":  single(func(n *node) tensor { return n.GELU(n.plusInput(n.x(0), 1)) }),
	"FastGelu":  single(func(n *node) tensor { return n.tanhGELU(n.plusInput(n.x(0), 1)) }),
	"QuickGelu": single(func(n *node) tensor { return n.mul(n.x(0), n.Sigmoid(n.mul(n.x(0), num(n.float("alpha", 1.702))))) }),
	"FusedMatMul": single(func(n *node) tensor {
		n.require(!n.flag("transBatchA") && !n.flag("transBatchB"), "transposed batches are not supported")
		return n.scaled(n.matMul(n.transposedIf(n.x(0), "transA"), n.transposedIf(n.x(1), "transB")), n.float("alpha", 1))
	}),

	"SkipLayerNormalization":           skipLayerNormalization,
	"SkipSimplifiedLayerNormalization": skipRMSNormalization,
	"EmbedLayerNormalization":          embedLayerNormalization,

	"Attention":           projectingAttention,
	"MultiHeadAttention":  multiHeadAttention,
	"GroupQueryAttention": groupQueryAttention,
	"RotaryEmbedding":     single(microsoftRotaryEmbedding),
}

const fusedEpsilon = 1e-12

func skipLayerNormalization(n *node) []*value {
	sum := n.plusInput(n.add(n.x(0), n.x(1)), 4)
	y, mean, factor := n.standardized(n.widened(sum), []int{sum.Rank() - 1}, n.float("epsilon", fusedEpsilon))
	return all(n.scaledAndShifted(y, 2, 3, sum.Elem()), mean, factor, sum)
}

func skipRMSNormalization(n *node) []*value {
	sum := n.plusInput(n.add(n.x(0), n.x(1)), 3)
	y, factor := n.unitRMS(n.widened(sum), []int{sum.Rank() - 1}, n.float("epsilon", fusedEpsilon))
	return all(n.scaledAndShifted(y, 2, -1, sum.Elem()), nil, factor, sum)
}

func embedLayerNormalization(n *node) []*value {
	tokens := n.ranked(0, 2, 2)
	positions, lengths := n.Iota(n.Size(tokens, 1)), n.zeros(ir.I32, n.Size(tokens, 0))
	if n.has(8) {
		positions = n.x(8)
	}
	sum := n.add(n.Gather(n.x(2), tokens, 0), n.Gather(n.x(3), positions, 0))
	if n.has(1) {
		sum = n.add(sum, n.Gather(n.x(4), n.x(1), 0))
	}
	if n.has(7) {
		lengths = n.Cast(n.sum(n.equal(n.x(7), integer(1)), 1), ir.I32)
	}
	y, _, _ := n.standardized(n.widened(sum), []int{2}, n.float("epsilon", fusedEpsilon))
	return all(n.scaledAndShifted(y, 5, 6, sum.Elem()), lengths, sum)
}

// attendWithPadding applies the options that two operators share. Their mask of integers gives the number of keys for each entry
// of the batch, or flags those that count. It lowers the other scores by a finite amount.
func (n *node) attendWithPadding(q, k, v tensor, mask, bias int) tensor {
	a := graph.Attending{Causal: n.flag("unidirectional"), Scale: n.float("scale", 0)}
	if n.has(mask) {
		counts := n.ranked(mask, 1, 3)
		if counts.Rank() == 1 {
			n.requireEqual(n.Size(counts, 0), n.Size(q, 0), "a mask of lengths must have one for each entry of the batch")
			counts = n.firstKeys(counts, n.Size(k, 2))
		}
		for counts.Rank() < 4 {
			counts = n.Unsqueeze(counts, 1)
		}
		a.Mask = n.Select(n.Cast(counts, ir.I1), n.zeros(floatFor(q.Elem())), num(n.float("mask_filter_value", -10000)))
	}
	if n.has(bias) {
		a.Mask = n.addMask(a.Mask, n.widened(n.x(bias)))
	}
	return n.fromHeads(n.Attention(q, k, v, a))
}

func projectingAttention(n *node) []*value {
	return n.attendToProjections(n.plusInput(n.matMul(n.ranked(0, 3, 3), n.ranked(1, 2, 2)), 2), 3, 4, 5)
}

// attendToProjections takes queries, keys and values that lie side by side. The numbers are those of optional inputs.
func (n *node) attendToProjections(qkv tensor, mask, past, bias int) []*value {
	n.require(!n.flag("do_rotary") && !n.flag("past_present_share_buffer"), "do_rotary and past_present_share_buffer are not supported")
	heads, widths := n.count("num_heads"), static(n.ints("qkv_hidden_sizes")...)
	if len(widths) != 3 {
		widths = slices.Repeat([]ir.Size{n.over(n.Size(qkv, 2), 3)}, 3)
	}
	parts := n.Split(qkv, 2, widths)
	for i := range parts {
		if parts[i] = n.toHeads(parts[i], heads); i > 0 && n.has(past) {
			parts[i] = n.Concat(2, n.pick(n.x(past), 0, sizeOf(i-1)), parts[i])
		}
	}
	y := n.attendWithPadding(parts[0], parts[1], parts[2], mask, bias)
	if !n.wants(1) {
		return one(y)
	}
	return all(y, n.Concat(0, n.Unsqueeze(parts[1], 0), n.Unsqueeze(parts[2], 0)))
}

func multiHeadAttention(n *node) []*value {
	n.require(!n.has(8) && !n.has(9), "a past that shares its buffer with the present is not supported")
	var parts [3]tensor
	offset := sizeOf(0)
	for i := range parts {
		if parts[i] = n.ranked(i, 3, 3+min(i, 1)); parts[i].Rank() == 4 {
			continue
		}
		if width := n.Size(parts[i], 2); n.has(3) {
			parts[i], offset = n.add(parts[i], n.part(n.x(3), 0, offset, width)), n.plus(offset, width)
		}
		parts[i] = n.toHeads(parts[i], n.count("num_heads"))
	}
	k, v := n.afterPast(6, parts[1]), n.afterPast(7, parts[2])
	return all(n.attendWithPadding(parts[0], k, v, 4, 5), k, v)
}

// groupQueryAttention puts each entry's new keys right after its valid old ones, which its input 5 counts, in a cache that may have more room.
func groupQueryAttention(n *node) []*value {
	n.require(!n.flag("smooth_softmax") && !n.has(11) && !n.has(12) && !n.flag("qk_output"), "sinks, a smooth softmax, a quantized cache and the output of scores are not supported")
	heads, groups := n.count("num_heads"), n.count("kv_num_heads")
	var parts []tensor
	if n.has(1) {
		parts = []tensor{n.toHeads(n.ranked(0, 3, 3), heads), n.toHeads(n.ranked(1, 3, 3), groups), n.toHeads(n.ranked(2, 3, 3), groups)}
	} else {
		parts = n.Split(n.toHeads(n.ranked(0, 3, 3), heads+2*groups), 1, static(heads, groups, groups))
	}
	length, totals := n.Size(parts[0], 2), n.add(n.Cast(n.flat(n.x(5)), ir.I64), integer(1))
	pasts := n.greatest(n.sub(totals, n.FromSize(length)), integer(0))
	positions := n.add(n.along(pasts, 0, 2), n.Iota(length))
	if n.flag("do_rotary") {
		angles := positions
		if n.has(9) {
			angles = n.x(9)
		}
		for i := range 2 {
			parts[i] = n.rotate(parts[i], n.Gather(n.x(7), angles, 0), n.Gather(n.x(8), angles, 0), n.flag("rotary_interleaved"))
		}
	}
	room := n.natural(n.size(6))
	if n.has(3) {
		room = n.Compute(graph.Maximum, room, n.Size(n.ranked(3, 4, 4), 2))
	}
	k, v := n.cached(3, parts[1], pasts, room), n.cached(4, parts[2], pasts, room)
	age := n.sub(n.Unsqueeze(n.Unsqueeze(positions, 1), 3), n.Iota(room))
	a := graph.Attending{Scale: n.float("scale", 0), Mask: n.and(n.atMost(integer(0), age), n.firstKeys(totals, room))}
	if window := n.int("local_window_size", -1); window >= 0 {
		a.Mask = n.and(a.Mask, n.less(age, integer(window)))
	}
	if n.has(10) {
		bias := n.widened(n.x(10))
		a.Mask = n.addMask(a.Mask, n.PadAxis(bias, -1, sizeOf(0), n.minus(room, n.Size(bias, -1)), num(0)))
	}
	if softcap := n.float("softcap", 0); softcap != 0 {
		y, _ := n.attendInStages(parts[0], k, v, a, softcap, true)
		return all(n.fromHeads(y), k, v)
	}
	return all(n.fromHeads(n.Attention(parts[0], k, v, a)), k, v)
}

// cached returns a cache with so much room, of an input's first rows for each entry, then the new ones, and then zeros.
func (n *node) cached(past int, rows, pasts tensor, room ir.Size) tensor {
	cache := n.zeros(rows.Elem(), replaced(rows.Sizes(), 2, room)...)
	return n.repeat(n.Size(rows, 0), []tensor{cache}, func(entry ir.Size, state []tensor) []tensor {
		cache, count := state[0], n.Element(n.pick(pasts, 0, entry))
		if n.has(past) {
			cache = n.SetSlice(cache, []ir.Size{entry}, n.part(n.part(n.x(past), 0, entry, sizeOf(1)), 2, sizeOf(0), count))
		}
		return []tensor{n.SetSlice(cache, []ir.Size{entry, sizeOf(0), count}, n.part(rows, 0, entry, sizeOf(1)))}
	})[0]
}

func microsoftRotaryEmbedding(n *node) tensor {
	x, positions, cos := n.ranked(0, 3, 4), n.x(1), n.ranked(2, 2, 2)
	if x.Rank() == 3 {
		x = n.toHeads(x, cmp.Or(n.int("num_heads", 0), n.fixed(n.Size(x, 2))/max(2*n.fixed(n.Size(cos, 1)), 1)))
	}
	if positions.Rank() < 2 { // It is that of the first token.
		positions = n.Unsqueeze(n.add(n.Iota(n.Size(x, 2)), n.single(1)), 0)
	}
	return n.rotateInput(x, n.Gather(cos, positions, 0), n.Gather(n.x(3), positions, 0))
}
