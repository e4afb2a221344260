package bench

import (
	"fmt"
	"image/color"
	"math"
	"slices"
)

// An axis is something that a sweep can vary.
type axis struct {
	name  string
	value func(*Row) string
}

func tileAxis(name string, value func(Tile) any) axis {
	return axis{name, func(row *Row) string {
		if row.Tile == nil {
			return ""
		}
		return fmt.Sprint(value(*row.Tile))
	}}
}

func registerAxis(name string, value func(RegisterTile) any) axis {
	return axis{name, func(row *Row) string {
		if row.Registers == nil {
			return ""
		}
		return fmt.Sprint(value(*row.Registers))
	}}
}

// A grid holds the rows of a sweep by two axes.
type grid struct {
	down, across axis
	ys, xs       []string
	cells        map[[2]int]*Row // by y and x
}

// grid arranges the swept rows by the first two axes that give each a cell of its own and leave none empty. It may be nil.
func (r *Report) grid() *grid {
	m := tileAxis("M tile", func(t Tile) any { return t.M })
	n := tileAxis("N tile", func(t Tile) any { return t.N })
	k := tileAxis("K tile", func(t Tile) any { return t.K })
	for _, pair := range [][2]axis{
		{m, n}, {m, k}, {n, k},
		{registerAxis("rows", func(t RegisterTile) any { return t.Rows }), registerAxis("columns of the register tile", func(t RegisterTile) any { return t.Columns })},
		{tileAxis("cache tile", func(t Tile) any { return t }), registerAxis("register tile", func(t RegisterTile) any { return t })},
	} {
		g := &grid{down: pair[0], across: pair[1], cells: map[[2]int]*Row{}}
		swept := 0
		for i := range r.Rows {
			if row := &r.Rows[i]; row.Tile != nil || row.Registers != nil {
				g.cells[[2]int{place(&g.ys, g.down.value(row)), place(&g.xs, g.across.value(row))}] = row
				swept++
			}
		}
		if len(g.ys) > 1 && len(g.xs) > 1 && len(g.cells) == swept && swept == len(g.ys)*len(g.xs) {
			return g
		}
	}
	return nil
}

// place returns the position of a value, which it adds if it is new.
func place(values *[]string, value string) int {
	if !slices.Contains(*values, value) {
		*values = append(*values, value)
	}
	return slices.Index(*values, value)
}

const cellWidth, cellHeight = 84.0, 50.0

func (r *Report) drawHeatMap(p *picture, g *grid) {
	left, top := margin+textWidth(g.down.name, textSize)+10, plotTop+30
	for _, y := range g.ys {
		left = max(left, margin+textWidth(y, textSize)+10)
	}
	width, height := cellWidth*float64(len(g.xs)), cellHeight*float64(len(g.ys))
	p.text(left+width/2, top-32, textSize, centred, faint, g.across.name)
	p.text(left-10, top-12, textSize, rightAligned, faint, g.down.name)
	for x, text := range g.xs {
		p.text(left+cellWidth*(float64(x)+0.5), top-12, textSize, centred, ink, text)
	}
	least, most := math.Inf(1), 0.0
	for _, row := range g.cells {
		least, most = min(least, r.speed(row)), max(most, r.speed(row))
	}
	least = min(least, 0.9*most) // so that noise alone does not span the colours
	for y, text := range g.ys {
		p.text(left-10, top+cellHeight*(float64(y)+0.5), textSize, rightAligned, ink, text)
		for x := range g.xs {
			row := g.cells[[2]int{y, x}]
			r.drawCell(p, row, left+cellWidth*float64(x), top+cellHeight*float64(y), (r.speed(row)-least)/(most-least))
		}
	}
	marked := r.drawCacheLimits(p, g, left, top)
	bottom := r.drawLegend(p, left+width+24, top, least, most, marked)
	p.width, p.height = left+width+24+200+margin, max(top+height, bottom)+margin
}

func (r *Report) drawCell(p *picture, row *Row, x, y, heat float64) {
	pen := ink
	if heat > 0.62 {
		pen = paper
	}
	p.box(x, y, cellWidth, cellHeight, heatColor(heat))
	if row.Fastest || row.Tied {
		p.frame(x+4, y+4, cellWidth-8, cellHeight-8, 1, pen)
	}
	p.text(x+cellWidth/2, y+19, 14, centred, pen, threeDigits(r.speed(row)))
	if row.TileBytes > 0 {
		p.text(x+cellWidth/2, y+35, smallSize, centred, pen, formatBytes(row.TileBytes))
	}
}

// drawCacheLimits draws a line between any two cells of which a cache holds only one's tile. It says which caches have a line.
func (r *Report) drawCacheLimits(p *picture, g *grid, left, top float64) (marked [len(levelColors)]bool) {
	const thickness = 3.0
	for y := range g.ys {
		for x := range g.xs {
			row, cornerX, cornerY := g.cells[[2]int{y, x}], left+cellWidth*float64(x)-thickness/2, top+cellHeight*float64(y)-thickness/2
			for _, side := range []struct {
				neighbor      *Row
				width, height float64
			}{{g.cells[[2]int{y - 1, x}], cellWidth, 0}, {g.cells[[2]int{y, x - 1}], 0, cellHeight}} {
				if side.neighbor == nil {
					continue
				}
				for i, level := range r.crossings(row, side.neighbor) {
					shift := thickness * float64(i)
					p.box(cornerX+shift, cornerY+shift, side.width+thickness, side.height+thickness, levelColors[level])
					marked[level] = true
				}
			}
		}
	}
	return marked
}

// drawLegend explains the colours and the lines, and lists the rows outside the sweep. It returns the y below it.
func (r *Report) drawLegend(p *picture, x, y, least, most float64, marked [len(levelColors)]bool) float64 {
	const shades, length = 48, 168.0
	p.text(x, y-12, textSize, leftAligned, faint, r.unit())
	for i := range shades {
		p.box(x+length*float64(i)/shades, y, length/shades, 12, heatColor(float64(i)/(shades-1)))
	}
	p.text(x, y+23, textSize, leftAligned, ink, threeDigits(least))
	p.text(x+length, y+23, textSize, rightAligned, ink, threeDigits(most))
	y += 54
	for i := range r.Rows {
		if row := &r.Rows[i]; row.Tile == nil && row.Registers == nil {
			p.text(x, y, textSize, leftAligned, ink, row.Name)
			p.text(x+length, y, textSize, rightAligned, ink, threeDigits(r.speed(row)))
			y += lineStep
		}
	}
	y += 10
	p.frame(x, y-6, 18, 12, 1, ink)
	p.text(x+26, y, textSize, leftAligned, ink, "within noise of the fastest")
	for level := range marked {
		if marked[level] {
			y += lineStep
			p.box(x, y-1.5, 18, 3, levelColors[level])
			p.text(x+26, y, textSize, leftAligned, ink, "tile outgrows "+r.cacheLabel(level))
		}
	}
	p.text(x, y+lineStep+6, smallSize, leftAligned, faint, "Small print: the data that one tile touches.")
	return y + 2*lineStep
}

// heatColor runs from pale for 0 to dark blue for 1, so that it also reads without colour.
func heatColor(heat float64) color.RGBA {
	stops := [...][3]float64{{0xfb, 0xfb, 0xdf}, {0xb8, 0xe2, 0xb8}, {0x5c, 0xbc, 0xc4}, {0x24, 0x78, 0xb4}, {0x10, 0x30, 0x74}}
	position := min(max(heat, 0), 1) * float64(len(stops)-1)
	stop := min(int(position), len(stops)-2)
	mix := func(channel int) uint8 {
		return uint8(stops[stop][channel] + (position-float64(stop))*(stops[stop+1][channel]-stops[stop][channel]))
	}
	return color.RGBA{mix(0), mix(1), mix(2), 0xff}
}
