package explain

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A browser is a headless Chromium with one tab. It speaks the DevTools protocol over a pair of pipes.
type browser struct {
	requests *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// complaints holds uncaught exceptions, refusals of the page's policy, and failed loads.
	complaints []string
}

const browserTimeout = 5 * time.Minute

func startBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	if runtime.GOOS == "windows" || testing.Short() {
		t.Skip("the browser is not started on Windows, or with -short")
	}
	profile, err := os.MkdirTemp("", "kiln-chromium")
	require.NoError(t, err)
	cmd := exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--window-size=1440,900", "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium refuses to start as root without it
	}
	itsInput, requests, err := os.Pipe()
	require.NoError(t, err)
	replies, itsOutput, err := os.Pipe()
	require.NoError(t, err)
	cmd.ExtraFiles = []*os.File{itsInput, itsOutput}
	require.NoError(t, cmd.Start())
	itsInput.Close()
	itsOutput.Close()
	replies.SetReadDeadline(time.Now().Add(browserTimeout))
	t.Cleanup(func() {
		requests.Close() // which makes it quit
		defer time.AfterFunc(10*time.Second, func() { cmd.Process.Kill() }).Stop()
		cmd.Wait()
		replies.Close()
		os.RemoveAll(profile)
	})

	b := &browser{requests: requests, replies: bufio.NewReader(replies)}
	target := b.call(t, "Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.call(t, "Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Runtime", "Log", "Page"} {
		b.call(t, domain+".enable", nil)
	}
	return b
}

type params map[string]any

type message struct {
	ID     int
	Method string
	Error  json.RawMessage
	Result reply
}

type reply struct {
	TargetID, SessionID string
	Result              struct{ Value any }
	ExceptionDetails    json.RawMessage
}

func (b *browser) send(t *testing.T, method string, p params) {
	b.lastID++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
		Session string `json:"sessionId,omitempty"`
	}{b.lastID, method, p, b.session})
	require.NoError(t, err)
	_, err = b.requests.Write(append(request, 0))
	require.NoError(t, err)
}

func (b *browser) await(t *testing.T, wanted func(message) bool) reply {
	for {
		text, err := b.replies.ReadBytes(0)
		require.NoError(t, err)
		var m message
		require.NoError(t, json.Unmarshal(text[:len(text)-1], &m))
		require.Empty(t, string(m.Error))
		if m.Method == "Runtime.exceptionThrown" || m.Method == "Log.entryAdded" {
			b.complaints = append(b.complaints, string(text))
		}
		if wanted(m) {
			return m.Result
		}
	}
}

func (b *browser) call(t *testing.T, method string, p params) reply {
	b.send(t, method, p)
	return b.await(t, func(m message) bool { return m.ID == b.lastID })
}

func (b *browser) visit(t *testing.T, url string) {
	b.send(t, "Page.navigate", params{"url": url})
	b.await(t, func(m message) bool { return m.Method == "Page.loadEventFired" })
}

// eval returns the value of a JavaScript expression, or of the promise that it gives.
func (b *browser) eval(t *testing.T, expression string) any {
	r := b.call(t, "Runtime.evaluate", params{"expression": expression, "awaitPromise": true, "returnByValue": true})
	require.Empty(t, string(r.ExceptionDetails), "%s\n%s", expression, b.complaints)
	return r.Result.Value
}
