// Package english words the parts of messages that depend on a number.
package english

import "strconv"

// Count returns a number and a noun whose plural adds an s: "1 thread", "2 threads".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
