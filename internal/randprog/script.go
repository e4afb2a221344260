package randprog

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Script returns a transform script for one program in three, or "". It follows from the seed of the schedules.
//
// Each step is tried on every op of a kind, and skipped where it is not legal. A script may
// take arguments to be apart, reorder a sum, and change which check fails first, so some programs get none.
func (p *Program) Script() string {
	if p.Scramble%3 != 1 || p.MayFail || p.StrictFP || p.Overlaps() {
		return ""
	}
	w := scriptWriter{Rand: rand.New(rand.NewPCG(uint64(p.Scramble), uint64(len(p.Source))))}
	for i := range 1 + w.IntN(4) {
		kind, step := w.step(p)
		fmt.Fprintf(&w.text, `  %%ops%d = transform.structured.match %s in %%root : (OP) -> OP
  transform.foreach %%ops%[1]d : OP {
  ^bb0(%%each: OP):
    transform.sequence %%each : OP failures(suppress) {
    ^bb0(%%op: OP):
      %[3]s
    }
  }
`, i, kind, step)
	}
	text := "module attributes {transform.with_named_sequence} {\ntransform.named_sequence @__transform_main(%root: OP) {\n" + w.text.String() + "  transform.yield\n}\n}\n"
	return strings.ReplaceAll(text, "OP", "!transform.any_op")
}

type scriptWriter struct {
	*rand.Rand
	text strings.Builder
}

// sizes returns a list, and how many of its numbers are not 0.
func (w *scriptWriter) sizes(length, least int) (list string, count int) {
	var sizes []string
	for range length {
		size := max([]int{0, 1, 2, 3, 4, 8, 16}[w.IntN(7)], least)
		sizes, count = append(sizes, fmt.Sprint(size)), count+min(size, 1)
	}
	return "[" + strings.Join(sizes, ", ") + "]", count
}

func (w *scriptWriter) order(length int) string {
	return strings.ReplaceAll(fmt.Sprint(w.Perm(length)), " ", ", ")
}

// gives spells a step on %op that has so many results.
func gives(results int, format string, args ...any) string {
	return fmt.Sprintf("%%r:%d = transform.%s : (OP) -> (%s)", results, fmt.Sprintf(format, args...), strings.Repeat(", OP", results)[2:])
}

// step returns what a step matches, and the step.
func (w *scriptWriter) step(p *Program) (kind, step string) {
	const linalg, loop, function = "interface{LinalgOp}", `ops{["scf.for"]}`, `ops{["func.func"]}`
	length := 1 + w.IntN(3)
	sizes, count := w.sizes(length, 0)
	lanes, _ := w.sizes(length, 1)
	switch w.IntN(20) {
	case 0, 1:
		return linalg, gives(1+count, "structured.tile_using_for %%op tile_sizes %s interchange = %s", sizes, w.order(length))
	case 2:
		return linalg, gives(2, "structured.tile_using_forall %%op %s %s", []string{"tile_sizes", "num_threads"}[w.IntN(2)], sizes)
	case 3, 4:
		return linalg, gives(1+count, "structured.fuse %%op tile_sizes %s", sizes)
	case 5:
		return linalg, gives(2, "structured.tile_using_forall %%op tile_sizes %s", sizes) + fmt.Sprintf(`
      %%slice = transform.get_producer_of_operand %%r#0[%d] : (OP) -> OP
      %%producer = transform.get_producer_of_operand %%slice[0] : (OP) -> OP
      %%fused:2 = transform.structured.fuse_into_containing_op %%producer into %%r#1 : (OP, OP) -> (OP, OP)`, w.IntN(2))
	case 6:
		return linalg, gives(1, "structured.interchange %%op iterator_interchange = %s", w.order(length))
	case 7:
		return linalg, gives(1, "structured.%s %%op", []string{"generalize", "specialize", "decompose", "promote", "scalarize"}[w.IntN(5)])
	case 8:
		return linalg, gives(1, "structured.pack %%op packed_sizes = %s", sizes)
	case 9:
		return linalg, gives(4, "structured.tile_reduction_using_for %%op by tile_sizes = %s", sizes)
	case 10:
		return linalg, gives(4, "structured.tile_reduction_using_forall %%op by num_threads = [%s%d]", strings.Repeat("0, ", length-1), 2+w.IntN(3))
	case 11:
		return linalg, gives(4, "structured.split_reduction %%op {split_factor = %d, insert_split_dimension = %d%s}", 2+w.IntN(2), w.IntN(2), []string{"", ", inner_parallel"}[w.IntN(2)])
	case 12, 13:
		return linalg, gives(1+length, "structured.tile_using_for %%op tile_sizes %s", lanes) + "\n      transform.structured.vectorize %r#0 vector_sizes " + lanes + " : OP"
	case 14:
		if p.Zeros {
			break // padding with +0 makes a sum of -0 positive
		}
		return linalg, gives(1+length, "structured.tile_using_for %%op tile_sizes %s", lanes) + `
      %padded:3 = transform.structured.pad %r#0 : (OP) -> (OP, OP, OP)
      transform.structured.vectorize %padded#0 : OP`
	case 15:
		return linalg, gives(2, "structured.convert_conv2d_to_img2col %%op")
	case 16:
		return loop, gives(2, "loop.peel %%op {peel_front = %t}", w.IntN(3) == 0)
	case 17:
		// Only a loop of its own, since to unroll every level of a nest would multiply the program's size.
		return linalg, gives(1+length, "structured.tile_using_for %%op tile_sizes %s", lanes) + fmt.Sprintf("\n      transform.loop.unroll %%r#%d {factor = %d} : OP", 1+w.IntN(length), 2+w.IntN(2))
	case 18:
		return function, "transform.loop.hoist_loop_invariant_subsets %op : OP\n      " + gives(1, "structured.hoist_redundant_vector_transfers %%op")
	}
	return function, `transform.apply_patterns to %op {
        transform.apply_patterns.canonicalization
        transform.apply_patterns.tensor.fold_tensor_subset_ops_into_vector_transfers
      } {apply_cse} : OP`
}
