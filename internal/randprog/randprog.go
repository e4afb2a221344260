// Package randprog makes random, valid programs for testing the compiler, and
// shrinks one that fails.
//
// A program is a chain of steps on tensors or on memrefs: linalg ops, slices,
// pads, reshapes, loops and calls. It has one right answer however it is
// compiled. Integers wrap, so the order of a sum cannot show. Floats hold whole
// numbers, and each value carries a bound that keeps every partial sum exact.
// Under strict arithmetic, and in loops that are written element by element, they
// hold fractions, so that any reordering does show.
package randprog

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// Entry is the name of a program's one public function.
const Entry = "f"

// A Program is a function, its arguments, and how to compile it.
type Program struct {
	Recipe Recipe
	Settings
	Source string
	Args   []Argument
	// Approximate says that some outputs, all within [0, 1], are right only to rounding.
	Approximate bool
	// EitherZero says that the program has a maxnumf or a minnumf which may meet both
	// zeros, and may then give either. In any other, even a reordered sum has one right sign.
	EitherZero bool

	inputs, results []*value
}

// Settings are the choices that hold for a whole program.
type Settings struct {
	MemRefs     bool // the program works on memrefs, and not on tensors
	NonFinite   bool // some of its inputs are NaN or infinite
	Zeros       bool // most of its floats are -0, which only the right start of a sum keeps
	StrictFP    bool
	Unchecked   bool
	MayFail     bool // some of its accesses may be out of bounds
	SmallCaches bool // so that small problems tile
	Audit       bool // verify each pass, which is slow
	Threads     int
	// Scramble seeds the changes to the model's schedules. With 0 there are none.
	Scramble int
}

// New returns the program with the given number.
func New(seed uint64) *Program {
	source := rand.New(rand.NewPCG(seed, 0))
	return generate(make(Recipe, firstStepRow+1+source.IntN(1+source.IntN(6))), source)
}

// Program returns the program that the recipe makes.
func (r Recipe) Program() *Program { return generate(r, nil) }

// String returns the source, followed by the settings and the arguments' sizes as comments.
func (p *Program) String() string {
	args := each(p.inputs, func(v *value) string {
		if v.kind == "" {
			return fmt.Sprint(v, " = ", v.number)
		}
		if v.memory != nil {
			return fmt.Sprint(v, v.shape.numbers(), " at element ", v.start, " of the memory of ", p.inputs[p.owner(v)])
		}
		return fmt.Sprint(v, v.shape.numbers())
	})
	return fmt.Sprintf("%s// %+v\n// %s\n", p.Source+p.Script(), p.Settings, join(args))
}

// generator holds a program while it is written.
type generator struct {
	chooser
	*Program
	*function
	declarations strings.Builder
	names        int
	// depth counts the regions and calls around the op being written.
	depth int
	// dynamism is how many in four of the new sizes are dynamic.
	dynamism int
	// sizes lists those chosen so far. Repeating one lets a value meet itself in another role.
	sizes []int
	// inOrder says that the ops being written are computed as written, so that they may round.
	inOrder bool
}

// function holds a function while it is written.
type function struct {
	params []*value
	body   strings.Builder
	// pool holds the values that the next op may use, oldest first.
	pool []*value
	// final holds the outputs that no step may use, since they are not whole numbers or share their memory.
	final []*value
}

// steps lists what a program is made of. Each takes a value and adds to the pool.
var steps []func(*generator, *value)

func init() {
	type g = *generator
	steps = append(steps,
		g.elementwise, g.elementwise, g.generic, g.generic, g.generic, g.contraction, g.contraction, g.contraction,
		g.window, g.window, g.reduce, g.argMax, g.rows, g.softmax, g.move, g.overwrite,
		g.slice, g.insert, g.pad, g.concat, g.reshape, g.cast,
		g.gather, g.scan, g.transfer, g.pack, g.raggedLoop, g.tileLoop, g.repeat, g.branch, g.call,
		g.spread, g.resample, g.resample, g.lookUp, g.requantize, g.requantize, g.zeroPoints, g.tinyMatrices, g.interleave, g.interleave,
		g.moments, g.longSum, g.vectorProduct, g.vectorProduct, g.vectorFilter, g.vectorRows, g.parallelSum, g.overlapping,
	)
	for range len(steps) / 3 {
		steps = append(steps, g.writtenLoops)
	}
}

func generate(recipe Recipe, source *rand.Rand) *Program {
	g := &generator{Program: &Program{Recipe: recipe}, function: &function{}}
	read := func(row int) { g.chooser = chooser{row: &recipe[row], source: source} }

	read(settingsRow)
	g.Settings = Settings{
		MemRefs: g.below(5) > 2, NonFinite: g.oneIn(8), Zeros: g.oneIn(10), StrictFP: g.oneIn(4), Unchecked: g.oneIn(4),
		Audit: g.oneIn(10), SmallCaches: g.oneIn(2), Threads: 1 + g.below(3), Scramble: min(g.below(4), 1) * g.below(1000),
	}
	g.MayFail = g.oneIn(8) && !g.Unchecked
	g.dynamism = pick(g, 0, 0, 0, 1, 2, 4)
	g.add(g.input(g.anyElem(), g.anyShape(pick(g, 1, 2, 2, 2, 2, 3, 3, 4, 0), maxElements)))
	for row := firstStepRow; row < len(recipe); row++ {
		read(row)
		g.step()
	}
	read(outputsRow)
	g.results = g.outputs()
	g.inputs = g.params
	g.Source = g.declarations.String() + g.text("@"+Entry, "", g.results)
	for i, param := range g.params {
		g.Args = append(g.Args, g.argumentFor(param, i))
	}
	return g.Program
}

// step applies a step to a value: most often the newest, which makes chains.
func (g *generator) step() {
	step, v := pick(g, steps...), g.newest()
	if g.oneIn(4) {
		v = g.recent(g.pool)
	}
	step(g, v)
}

func (g *generator) newest() *value { return g.pool[len(g.pool)-1] }

func (g *generator) recent(values []*value) *value {
	return values[len(values)-1-g.below(len(values))]
}

// outputs makes the newest value, those that nothing reads, and a few others
// visible to the caller. It returns those that the function must return.
func (g *generator) outputs() (results []*value) {
	outputs := g.final
	for _, v := range g.pool {
		if v == g.newest() || !v.read && !v.storage.outside || g.oneIn(8) {
			outputs = append(outputs, v)
		}
	}
	if !g.MemRefs {
		return outputs
	}
	for _, v := range outputs {
		if !v.storage.outside {
			g.copy(v, g.param(g.shaped(v.elem, v.shape)))
		}
	}
	return nil
}

// text returns the function, which ends by returning the given values.
func (f *function) text(name, attributes string, results []*value) string {
	return fmt.Sprintf("func.func %s(%s) -> (%s)%s {\n%s  return %s\n}\n",
		name, declared(f.params), typesOf(results), attributes, &f.body, typed(results...))
}

func (g *generator) name() string {
	g.names++
	return "%v" + strconv.Itoa(g.names)
}

func (g *generator) line(format string, args ...any) {
	g.body.WriteString("  ")
	fmt.Fprintf(&g.body, format, args...)
	g.body.WriteByte('\n')
}

// op writes an op with one result, and returns the result's name.
func (g *generator) op(format string, args ...any) string {
	name := g.name()
	g.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func join[T any](items []T) string {
	return strings.Join(each(items, func(item T) string { return fmt.Sprint(item) }), ", ")
}
