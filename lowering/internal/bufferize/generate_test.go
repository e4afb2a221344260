package bufferize_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// shape is one of the few shapes that random programs use, so that any value can meet any other.
type shape int

const (
	square shape = iota
	half
	row
	flat
	numShapes
)

var (
	staticTypes  = [numShapes]string{"tensor<4x4xi32>", "tensor<2x4xi32>", "tensor<4xi32>", "tensor<16xi32>"}
	dynamicTypes = [numShapes]string{"tensor<?x?xi32>", "tensor<?x4xi32>", "tensor<?xi32>", "tensor<?xi32>"}
)

type value struct {
	name  string
	shape shape
	typ   string
}

type function struct {
	name          string
	args, results []value
}

// scope holds the values that the next op may use. Every index is 0, 1 or 2.
type scope struct {
	tensors          []value
	scalars, indices []string
}

// generator writes a random program on tensors, which reuses old values as often as new ones.
type generator struct {
	*rand.Rand
	strings.Builder
	scope
	functions    []function
	names, depth int
	// sequential leaves out scf.forall, which cannot become branches while it is on tensors.
	sequential bool
}

func randomProgram(seed uint64, sequential bool) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), sequential: sequential}
	for i := range g.IntN(3) {
		g.function(fmt.Sprint("helper", i), [...]string{"private ", "private ", ""}[g.IntN(3)], g.slots())
	}
	g.function("main", "", []value{{g.name(), square, dynamicTypes[square]}, {g.name(), row, staticTypes[row]}})
	return g.String()
}

func (g *generator) name() string {
	g.names++
	return fmt.Sprintf("%%v%d", g.names)
}

func (g *generator) line(format string, args ...any) { fmt.Fprintf(g, format+"\n", args...) }

// op writes an op with one result, and returns its name.
func (g *generator) op(format string, args ...any) string {
	name := g.name()
	g.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func (g *generator) keep(values ...value) { g.tensors = append(g.tensors, values...) }

func (g *generator) scalar() string { return g.scalars[g.IntN(len(g.scalars))] }
func (g *generator) index() string  { return g.indices[g.IntN(len(g.indices))] }

func (g *generator) offset() string {
	if g.IntN(2) == 0 {
		return g.index()
	}
	return fmt.Sprint(g.IntN(3))
}

func (g *generator) condition() string {
	return g.op("arith.trunci %s : i32 to i1", g.scalar())
}

// slot returns a new name with a random type.
func (g *generator) slot() value {
	s := [...]shape{square, square, row, row, half, flat}[g.IntN(6)]
	return value{g.name(), s, [...]string{staticTypes[s], staticTypes[s], dynamicTypes[s]}[g.IntN(3)]}
}

func (g *generator) slots() (slots []value) {
	for range 1 + g.IntN(3) {
		slots = append(slots, g.slot())
	}
	return slots
}

func (g *generator) renamed(slots []value) []value {
	slots = slices.Clone(slots)
	for i := range slots {
		slots[i].name = g.name()
	}
	return slots
}

func (g *generator) cast(v value, typ string) value {
	if v.typ == typ {
		return v
	}
	return value{g.op("tensor.cast %s : %s to %s", v.name, v.typ, typ), v.shape, typ}
}

// pick returns a tensor of the given shape, most often a recent one.
func (g *generator) pick(s shape) value {
	for _, v := range slices.Backward(g.tensors) {
		if v.shape == s && g.IntN(3) > 0 {
			return v
		}
	}
	t := staticTypes[s]
	v := value{shape: s, typ: t}
	switch g.IntN(3) {
	case 0:
		v.name = g.op("arith.constant dense<%d> : %s", g.IntN(9), t)
	case 1:
		v.name = g.op("linalg.fill ins(%s : i32) outs(%s : %s) -> %[3]s", g.scalar(), g.op("tensor.empty() : %s", t), t)
	default:
		v.name = g.op("tensor.generate {\n^bb0(%s):\n%[2]s = arith.index_cast %[2]si : index to i32\ntensor.yield %[2]s : i32\n} : %[3]s",
			strings.ReplaceAll([...]string{"Nj: index, Ni: index", "Ni: index"}[s/row], "N", fmt.Sprintf("%%g%d", g.names)), fmt.Sprintf("%%g%d", g.names), t)
	}
	g.keep(v)
	return v
}

func (g *generator) static(s shape) value { return g.cast(g.pick(s), staticTypes[s]) }

// fitting returns a tensor for each slot.
func (g *generator) fitting(slots []value) (values []value) {
	for _, slot := range slots {
		values = append(values, g.cast(g.pick(slot.shape), slot.typ))
	}
	return values
}

func join(values []value, format func(value) string) string {
	var parts []string
	for _, v := range values {
		parts = append(parts, format(v))
	}
	return strings.Join(parts, ", ")
}

func names(values []value) string { return join(values, func(v value) string { return v.name }) }
func types(values []value) string { return join(values, func(v value) string { return v.typ }) }
func typed(values []value) string { return names(values) + " : " + types(values) }

func declared(values []value) string {
	return join(values, func(v value) string { return v.name + ": " + v.typ })
}

func assigned(args, inits []value) string {
	return join(args, func(v value) string { return v.name + " = " + inits[slices.Index(args, v)].name })
}

// block writes some ops that may also use args, and then calls end. What they define goes out of scope.
func (g *generator) block(args []value, iv string, end func()) {
	outer := g.scope
	g.scope = scope{slices.Concat(g.tensors, args), slices.Clone(g.scalars), slices.Clone(g.indices)}
	if g.depth++; iv != "" {
		g.indices = append(g.indices, iv, iv)
	}
	for range g.IntN(14 / g.depth) {
		if g.depth < 3 && g.IntN(4) == 0 {
			g.controlFlow()
		} else {
			g.plainOp()
		}
	}
	end()
	g.scope, g.depth = outer, g.depth-1
}

func (g *generator) yield(slots []value) func() {
	return func() { g.line("scf.yield %s", typed(g.fitting(slots))) }
}

func (g *generator) function(name, visibility string, args []value) {
	f := function{name, args, g.slots()}
	if name != "main" && g.IntN(2) == 0 {
		f.results = args
	}
	g.line("func.func %s@%s(%s, %%x: i32) -> (%s) {", visibility, name, declared(args), types(f.results))
	g.line("%%c0 = arith.constant 0 : index\n%%c1 = arith.constant 1 : index\n%%c2 = arith.constant 2 : index\n%%k = arith.constant 7 : i32")
	g.scope = scope{nil, []string{"%x", "%x", "%k"}, []string{"%c0", "%c1", "%c2"}}
	g.block(args, "", func() { g.line("return %s\n}", typed(g.fitting(f.results))) })
	g.functions = append(g.functions, f)
}

// part returns a random slice of a square, and a slot for it.
func (g *generator) part() (string, value) {
	switch g.IntN(4) {
	case 0:
		return fmt.Sprintf("[%s, 0] [2, 4] [1, 1]", g.offset()), value{g.name(), half, staticTypes[half]}
	case 1:
		return fmt.Sprintf("[%d, 0] [%%c2, 4] [2, 1]", g.IntN(2)), value{g.name(), half, dynamicTypes[half]}
	case 2:
		return fmt.Sprintf("[0, %s] [4, 1] [1, 1]", g.offset()), value{g.name(), row, staticTypes[row]}
	}
	return fmt.Sprintf("[%s, 0] [1, 4] [1, 1]", g.offset()), value{g.name(), row, staticTypes[row]}
}

func (g *generator) extractSlice(whole value, slice string, part value) {
	g.line("%s = tensor.extract_slice %s%s : %s to %s", part.name, whole.name, slice, whole.typ, part.typ)
	g.keep(part)
}

func (g *generator) insertSlice(whole value, slice string, slot value) {
	part := g.fitting([]value{slot})[0]
	g.keep(value{g.op("tensor.insert_slice %s into %s%s : %s into %s", part.name, whole.name, slice, part.typ, whole.typ), square, whole.typ})
}

func (g *generator) element(v value) string {
	if v.shape >= row {
		return fmt.Sprintf("%s[%s] : %s", v.name, g.index(), v.typ)
	}
	return fmt.Sprintf("%s[%%c1, %s] : %s", v.name, g.index(), v.typ)
}

// generic writes a linalg.generic with one or two results, which may or may not read their destinations.
func (g *generator) generic(s shape) {
	identity := [...]string{"affine_map<(i, j) -> (i, j)>", "affine_map<(i) -> (i)>"}[s/row]
	other := [numShapes]string{"affine_map<(i, j) -> (j, i)>", identity, "affine_map<(i) -> (3 - i)>", identity}[s]
	inputs, maps := []value{g.pick(s), g.pick(s)}, []string{identity, [...]string{identity, other}[g.IntN(2)]}
	var outputs []value
	var args, yields []string
	for i := range 1 + g.IntN(4)/3 {
		out, term := g.pick(s), [...]string{"%b", fmt.Sprintf("%%o%d", i)}[g.IntN(2)]
		if term == "%b" && g.IntN(2) == 0 {
			out = value{g.op("tensor.empty() : %s", staticTypes[s]), s, staticTypes[s]}
		}
		outputs, maps, args = append(outputs, out), append(maps, identity), append(args, fmt.Sprintf("%%o%d: i32", i))
		yields = append(yields, fmt.Sprintf("%%r%d = arith.%s %%m, %s : i32", i, [...]string{"addi", "xori"}[i], term))
	}
	results := g.renamed(outputs)
	g.line(`%s = linalg.generic {indexing_maps = [%s], iterator_types = ["parallel"%s]} ins(%s) outs(%s) {`,
		names(results), strings.Join(maps, ", "), [...]string{`, "parallel"`, ""}[s/row], typed(inputs), typed(outputs))
	g.line("^bb0(%%a: i32, %%b: i32, %s):\n%%m = arith.muli %%a, %%k : i32\n%s", strings.Join(args, ", "), strings.Join(yields, "\n"))
	g.line("linalg.yield %s\n} -> (%s)", [...]string{"%r0 : i32", "%r0, %r1 : i32, i32"}[len(results)-1], types(results))
	g.keep(results...)
}

func (g *generator) plainOp() {
	s := g.slot().shape
	define := func(s shape, format string, args ...any) {
		g.keep(value{g.op(format+staticTypes[s], args...), s, staticTypes[s]})
	}
	switch g.IntN(16) {
	case 0, 1:
		v := g.pick(s)
		g.keep(value{g.op("tensor.insert %s into %s", g.scalar(), g.element(v)), s, v.typ})
	case 2:
		g.scalars = append(g.scalars, g.op("tensor.extract %s", g.element(g.pick(s))))
		g.line("vector.print %s : i32", g.scalar())
	case 3, 4, 5:
		g.generic(s)
	case 6:
		slice, part := g.part()
		g.extractSlice(g.pick(square), slice, part)
	case 7:
		slice, part := g.part()
		g.insertSlice(g.pick(square), slice, part)
	case 8, 9:
		whole := g.pick(square)
		slice, part := g.part()
		if g.IntN(3) > 0 {
			g.extractSlice(whole, slice, part)
		}
		g.generic(part.shape)
		g.insertSlice(whole, slice, part)
	case 10:
		define(square, "linalg.matmul ins(%s) outs(%s) -> ", typed([]value{g.pick(square), g.pick(square)}), typed([]value{g.static(square)}))
	case 11:
		define(flat, "tensor.collapse_shape %s [[0, 1]] : tensor<4x4xi32> into ", g.static(square).name)
	case 12:
		define(square, "tensor.expand_shape %s [[0, 1]] output_shape [4, 4] : tensor<16xi32> into ", g.static(flat).name)
	case 13:
		halves := []value{g.pick(half), g.pick(half)}
		define(square, "tensor.concat dim(0) %s : (%s) -> ", names(halves), types(halves))
	case 14:
		v := g.pick(half)
		define(square, "tensor.pad %s low[1, 0] high[1, 0] {\n^bb0(%%i: index, %%j: index):\ntensor.yield %s : i32\n} : %s to ", v.name, g.scalar(), v.typ)
	default:
		define(s, "arith.subi %s, %s : ", g.static(s).name, g.static(s).name)
	}
}

func (g *generator) controlFlow() {
	results := g.slots()
	switch kind := g.IntN(10); {
	case kind < 2:
		args, iv := g.renamed(results), g.name()
		g.line("%s = scf.for %s = %%c0 to %s step %%c1 iter_args(%s) -> (%s) {", names(results), iv, g.index(), assigned(args, g.fitting(args)), types(args))
		g.block(args, iv, g.yield(args))
	case kind < 4:
		g.line("%s = scf.if %s -> (%s) {", names(results), g.condition(), types(results))
		g.block(nil, "", g.yield(results))
		g.line("} else {")
		g.block(nil, "", g.yield(results))
	case kind == 4:
		g.while(results)
	case kind == 5:
		g.grow()
		return
	case kind == 6 && !g.sequential:
		results = g.forall()
	case kind > 6 && len(g.functions) > 0:
		f := g.functions[g.IntN(len(g.functions))]
		results = g.renamed(f.results)
		g.line("%s = func.call @%s(%s, %s) : (%s, i32) -> (%s)", names(results), f.name, names(g.fitting(f.args)), g.scalar(), types(f.args), types(results))
		g.keep(results...)
		return
	default:
		v := results[0]
		g.line("%s = arith.select %s, %s : %s", v.name, g.condition(), names(g.fitting([]value{v, v})), v.typ)
		g.keep(v)
		return
	}
	g.line("}")
	g.keep(results...)
}

func (g *generator) while(results []value) {
	args, passed, count, again := g.renamed(results), g.renamed(results), g.name(), g.name()
	if g.IntN(3) == 0 {
		args = g.slots()
	}
	g.line("%s, %s = scf.while (%s, %s = %%c0) : (%s, index) -> (%s, index) {", names(results), g.name(), assigned(args, g.fitting(args)), count, types(args), types(results))
	g.block(args, count, func() {
		values := g.fitting(results)
		g.line("scf.condition(%s) %s, %s : %s, index", g.op("arith.cmpi slt, %s, %%c2 : index", count), names(values), count, types(values))
	})
	g.line("} do {\n^bb0(%s, %s: index):", declared(passed), again)
	g.block(passed, again, func() {
		values := g.fitting(args)
		g.line("scf.yield %s, %s : %s, index", names(values), g.op("arith.addi %s, %%c1 : index", again), types(values))
	})
}

// forall updates some rows. An iteration sees only its own row of the shared tensor.
func (g *generator) forall() []value {
	init, iv := g.pick(square), g.name()
	result, shared, own := g.renamed([]value{init}), g.name(), value{g.name(), row, staticTypes[row]}
	slice := fmt.Sprintf("[%s, 0] [1, 4] [1, 1]", iv)
	g.line("%s = scf.forall (%s) in (3) shared_outs(%s = %s) -> (%s) {", names(result), iv, shared, init.name, init.typ)
	g.line("%s = tensor.extract_slice %s%s : %s to %s", own.name, shared, slice, init.typ, own.typ)
	g.block([]value{own}, iv, func() {
		update := fmt.Sprintf("tensor.parallel_insert_slice %s into %s%s : %s into %s", g.static(row).name, shared, slice, own.typ, init.typ)
		g.line("scf.forall.in_parallel {\n%s\n}", [...]string{update, update, update, ""}[g.IntN(4)])
	})
	return result
}

// grow writes a loop that carries a tensor whose size changes, and may or may not do so in each iteration.
func (g *generator) grow() {
	t := dynamicTypes[row]
	result, arg, iv, next := g.name(), g.name(), g.name(), g.name()
	g.line("%s = scf.for %s = %%c0 to %s step %%c1 iter_args(%s = %s) -> (%s) {", result, iv, g.index(), arg, g.cast(g.pick(row), t).name, t)
	front := value{g.op("tensor.extract_slice %s[0] [4] [1] : %s to tensor<4xi32>", arg, t), row, staticTypes[row]}
	g.block([]value{front}, iv, func() {
		more := g.pick(row)
		g.line("%s = scf.if %s -> (%s) {", next, g.condition(), t)
		g.line("scf.yield %s : %s", g.op("tensor.concat dim(0) %s, %s : (%s, %s) -> %[4]s", more.name, arg, more.typ, t), t)
		g.line("} else {\nscf.yield %s : %s\n}\nscf.yield %s : %[2]s\n}", arg, t, next)
	})
	g.line("vector.print %s : index", g.op("tensor.dim %s, %%c0 : %s", result, t))
	g.keep(value{g.op("tensor.extract_slice %s[0] [4] [1] : %s to tensor<4xi32>", result, t), row, staticTypes[row]})
}
