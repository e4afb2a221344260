package ir

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// formatElement is one element of a Format, whose language the package comment describes.
type formatElement struct {
	kind     formatKind
	text     string
	ref, arg portRef
	group    []formatElement
}

type formatKind uint8

const (
	formatLiteral formatKind = iota
	formatRef
	formatType
	formatFuncType
	formatSignature
	formatSizes
	formatAttrDict // text is its keyword, if any
	formatGroup    // ref is its anchor
)

// formatCompiler reads the text of a Format.
type formatCompiler struct {
	def          *OpDef
	rest         string
	anchor       portRef
	shown, typed []portRef
	hasAttrDict  bool
	hasSignature bool
	err          error
}

// compiledFormat holds the outcome of reading a Format, once that is needed.
type compiledFormat struct {
	once     sync.Once
	elements []formatElement
	mistake  error
}

// compileFormat returns the compiled Format of a definition that has one.
func (d *OpDef) compileFormat() *compiledFormat {
	d.format.once.Do(func() {
		c := formatCompiler{def: d, rest: d.Format}
		d.format.elements = c.elements()
		if c.rest != "" {
			c.fail("unexpected %q", c.rest)
		}
		c.checkComplete()
		d.format.mistake = c.err
	})
	return d.format
}

func (c *formatCompiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("format: "+format, args...)
	}
	c.rest = ""
}

func (c *formatCompiler) accept(prefix string) (ok bool) {
	c.rest, ok = strings.CutPrefix(strings.TrimLeft(c.rest, " \t\n"), prefix)
	return ok
}

func (c *formatCompiler) expect(prefix string) {
	if !c.accept(prefix) {
		c.fail("expected %q at %q", prefix, c.rest)
	}
}

func (c *formatCompiler) elements() (elements []formatElement) {
	for {
		var e formatElement
		switch {
		case c.accept("`"):
			e.text, c.rest, _ = strings.Cut(c.rest, "`")
		case c.accept("attr-dict-with-keyword"):
			e.kind, e.text, c.hasAttrDict = formatAttrDict, "attributes", true
		case c.accept("attr-dict"):
			e.kind, c.hasAttrDict = formatAttrDict, true
		case c.accept("type("):
			e.kind, e.ref = formatType, c.ref(")", &c.typed, refOperand, refResult)
		case c.accept("functional-type("):
			e.kind, e.ref = formatFuncType, c.ref(",", &c.typed, refOperand)
			e.arg = c.ref(")", &c.typed, refResult)
		case c.accept("functional-type"):
			e.kind, c.hasSignature = formatSignature, true
		case c.accept("sizes("):
			e.kind, e.ref = formatSizes, c.ref(",", &c.shown, refOperand)
			e.arg = c.ref(")", &c.shown, refAttr)
			if e.ref.kind == refOperand && c.def.port(e.ref).isIndex() {
				c.typed = append(c.typed, e.ref)
			}
		case c.accept("("):
			e = c.group()
		case strings.HasPrefix(c.rest, "$"):
			e.kind, e.ref = formatRef, c.ref("", &c.shown, refOperand, refAttr, refRegion, refSuccessor)
		default:
			return elements
		}
		if c.accept("^") {
			c.anchor = e.ref
			if e.kind == formatSizes {
				c.anchor = e.arg
			}
		}
		elements = append(elements, e)
	}
}

func (c *formatCompiler) group() formatElement {
	outer := c.anchor
	c.anchor = portRef{}
	e := formatElement{kind: formatGroup, group: c.elements()}
	e.ref, c.anchor = c.anchor, outer
	c.expect(")?")
	if e.ref.kind == refNone {
		c.fail("an optional group needs an anchor, marked ^")
	} else if first := e.group[0]; first.kind > formatRef && first.kind != formatSizes || first.ref.kind == refAttr {
		c.fail("an optional group must start with a literal, an operand or a region")
	}
	return e
}

// ref reads $name and then the closing text, and adds what it names to the list.
func (c *formatCompiler) ref(closing string, list *[]portRef, allowed ...refKind) portRef {
	c.expect("$")
	end := strings.IndexAny(c.rest+" ", " \t\n^,)`")
	name := c.rest[:end]
	c.rest = c.rest[end:]
	ref := c.def.lookup(name)
	if !slices.Contains(allowed, ref.kind) {
		c.fail("$%s is not declared, or cannot stand there", name)
	}
	c.expect(closing)
	*list = append(*list, ref)
	return ref
}

// checkComplete makes sure that the syntax says, or implies, all there is to say about the op.
func (c *formatCompiler) checkComplete() {
	if !c.hasAttrDict {
		c.fail("attr-dict is missing")
	}
	for i, port := range c.def.Operands {
		if ref := (portRef{refOperand, i}); !slices.Contains(c.shown, ref) {
			c.fail("operand $%s is missing", port.Name)
		} else if !c.hasType(ref, 0) {
			c.fail("the type of $%s is neither given nor implied", port.Name)
		}
	}
	for i, port := range c.def.Results {
		if c.def.Infer == nil && !c.hasType(portRef{refResult, i}, 0) {
			c.fail("the type of $%s is neither given nor implied", port.Name)
		}
	}
	for i, region := range c.def.Regions {
		if !slices.Contains(c.shown, portRef{refRegion, i}) {
			c.fail("region $%s is missing", region.Name)
		}
	}
}

func (c *formatCompiler) hasType(ref portRef, depth int) bool {
	if ref.kind == refAttr || c.hasSignature || slices.Contains(c.typed, ref) {
		return true
	}
	port := c.def.port(ref)
	inCycle := depth > len(c.def.Operands)+len(c.def.Results)
	return port.Type.fixed != nil || port.source.kind != refNone && !inCycle && c.hasType(port.source, depth+1)
}

// isIndex reports whether a port takes indices, as most sizes are.
func (p *Port) isIndex() bool { return p.Is.Holds == nil || p.Is.Holds(Index) }
