package explain

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	_ "embed" // for the viewer
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// The viewer. Its scripts share one scope, in this order.
var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/style.css
	style string
	//go:embed page/listing.js
	listingScript string
	//go:embed page/ranges.js
	rangesScript string
	//go:embed page/views.js
	viewsScript string
	//go:embed page/main.js
	mainScript string
)

// A partID names one part of the page's data. They count from 1, and the last is the summary.
type partID int

// addPart stores data as JSON, compressed, in base64: an alphabet that means nothing to HTML.
func (r *recorder) addPart(data any) partID {
	var text strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	compressor := gzip.NewWriter(encoder)
	if err := json.NewEncoder(compressor).Encode(data); err != nil {
		panic(err) // a mistake in this package's types
	}
	compressor.Close()
	encoder.Close()
	r.parts = append(r.parts, text.String())
	return partID(len(r.parts))
}

func (r *recorder) writePage(w io.Writer) error {
	r.addPart(r.summary)
	// A browser hashes text after it has turned every line ending into a newline.
	css := strings.ReplaceAll(style, "\r", "")
	script := strings.ReplaceAll(listingScript+rangesScript+viewsScript+mainScript, "\r", "")
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s", hashSource(css), hashSource(script))
	page := strings.NewReplacer("{{policy}}", policy, "{{style}}", css, "{{script}}", script).Replace(pageTemplate)
	before, after, _ := strings.Cut(page, "{{parts}}")

	out := bufio.NewWriter(w)
	out.WriteString(before)
	for _, part := range r.parts {
		fmt.Fprintf(out, "<script type=\"text/plain\" class=\"part\">%s</script>\n", part)
	}
	out.WriteString(after)
	return out.Flush()
}

// hashSource names a text in a content security policy, which then allows that text and no other.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
