package secret

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBuffered is the longest body that is read whole, so that its length can be corrected.
	maxBuffered = 32 << 10
	// pause is how long the end of an unfinished line is held back while the server is silent.
	pause = 50 * time.Millisecond
	// gathering is how long redacted bytes may wait for more while the server goes on.
	gathering = 2 * time.Millisecond
)

// responseWriter is the only way from a server to the client, and redacts all that passes.
type responseWriter struct {
	client  http.ResponseWriter
	forms   forms
	holdAll *atomic.Bool

	mu   sync.Mutex // the timer writes too
	body redactor
	// redacted gathers the redactor's pieces, each of which would else be a TLS record or a frame.
	redacted *bufio.Writer
	passedOn time.Time
	timer    *time.Timer
	ended    bool
	messages *grpcMessages // nil for any other body
}

func newResponseWriter(client http.ResponseWriter, all forms, holdAll *atomic.Bool) *responseWriter {
	w := &responseWriter{client: client, forms: all, holdAll: holdAll, body: redactor{forms: all}}
	w.gatherUpTo(maxBuffered)
	return w
}

func (w *responseWriter) gatherUpTo(size int) {
	w.redacted = bufio.NewWriterSize(w.client, size)
	w.body.out = w.redacted
}

// prepare brings a response into a shape that can be redacted, or refuses it.
func (w *responseWriter) prepare(resp *http.Response, hasSecret bool) (err error) {
	resp.Status = "" // The usual text takes its place.
	if hasSecret {
		resp.Header.Del("Accept-Ranges")
	}
	encoding := strings.ToLower(strings.Join(resp.Header["Content-Encoding"], ","))
	switch {
	case resp.StatusCode == http.StatusSwitchingProtocols:
		w.forms.redactHeader(resp.Header) // This head is written past WriteHeader.
		resp.Body, err = redactWebSocket(resp, w.forms)
		return err
	case resp.Request.Method == http.MethodHead, resp.ContentLength == 0, resp.StatusCode == http.StatusNotModified:
		return nil
	case !isPlain(encoding) && !hasSecret && resp.Request.Header.Get("Accept-Encoding") != encoding:
		return nil // A stored archive, which the client wants as it is.
	case encoding == "gzip", encoding == "x-gzip":
		resp.Body, resp.ContentLength = &gunzipper{compressed: resp.Body}, -1
		resp.Header.Del("Content-Encoding")
		resp.Header.Del("Content-Length")
	case !isPlain(encoding), !isPlain(resp.Header.Get("Grpc-Encoding")):
		return errors.New("the response has an encoding that was not asked for, in which a secret would not be recognised")
	case resp.ContentLength > 0 && resp.ContentLength <= maxBuffered && !isGRPC(resp.Header):
		whole, err := io.ReadAll(resp.Body)
		redacted := w.forms.redact(whole, false)
		resp.Header.Set("Content-Length", strconv.Itoa(len(redacted)))
		err, resp.Body = errors.Join(err, resp.Body.Close()), io.NopCloser(bytes.NewReader(redacted))
		return err
	}
	return nil
}

// isPlain is true of the encodings that change nothing, with two labels that object stores leave on files.
func isPlain(encoding string) bool {
	return slices.Contains([]string{"", "identity", "utf-8", "aws-chunked"}, encoding)
}

// gunzipper reads nothing before the first Read, so that the head need not wait for the body.
type gunzipper struct {
	compressed io.ReadCloser
	plain      *gzip.Reader
}

func (g *gunzipper) Read(data []byte) (_ int, err error) {
	if g.plain == nil {
		if g.plain, err = gzip.NewReader(g.compressed); err != nil {
			return 0, err
		}
	}
	return g.plain.Read(data)
}

func (g *gunzipper) Close() error { return g.compressed.Close() }

func (w *responseWriter) Header() http.Header { return w.client.Header() }

// Unwrap lets the connection be taken over for a WebSocket.
func (w *responseWriter) Unwrap() http.ResponseWriter { return w.client }

func (w *responseWriter) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	header := w.Header()
	w.forms.redactHeader(header)
	if _, typed := header["Content-Type"]; !typed && status >= http.StatusOK {
		header["Content-Type"] = nil // Or net/http guesses one.
	}
	if w.body.keepLength = header["Content-Length"] != nil; isGRPC(header) {
		w.body.keepLength, w.messages = true, new(grpcMessages)
	}
	w.client.WriteHeader(status)
}

func (w *responseWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.body.Write(data)
	if now := time.Now(); now.Sub(w.passedOn) > gathering && err == nil {
		w.passedOn, err = now, w.redacted.Flush()
	}
	if w.messages != nil && w.messages.endWith(data) && err == nil {
		return n, w.body.release(w.holdAll)
	} else if w.timer == nil {
		w.timer = time.AfterFunc(pause, w.release)
	} else {
		w.timer.Reset(pause)
	}
	return n, err
}

func (w *responseWriter) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func (w *responseWriter) flush() {
	if w.redacted.Flush() == nil {
		_ = http.NewResponseController(w.client).Flush() // The next write fails too.
	}
}

// release keeps a client from waiting for the last bytes of a message that it must answer.
func (w *responseWriter) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ended && w.body.release(w.holdAll) == nil {
		w.flush()
	}
}

// finish ends a body that came whole, and redacts the trailer.
func (w *responseWriter) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	w.forms.redactHeader(w.Header())
	_ = errors.Join(w.body.finish(), w.redacted.Flush()) // The client has gone.
}

// abandon sends what has been redacted, and drops what is held back. It must be called before the handler returns.
func (w *responseWriter) abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended = true; w.timer != nil {
		w.timer.Stop()
	}
	_ = w.redacted.Flush() // The client has gone.
}
