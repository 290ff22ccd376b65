//go:build linux

package serve

import (
	"bytes"
	"context"
	"io"
	"sync"
)

const (
	// window is how much of a stream may be sent and not yet acknowledged.
	window = 1 << 20
	// maxPiece keeps one stream's message from delaying the others' for long.
	maxPiece = 64 << 10
)

// output is a stream to the client. Write waits while its window is full, until the call is cancelled.
type output struct {
	call *call
	name string

	mu      sync.Mutex
	changed sync.Cond
	unacked int
	givenUp bool // a full window is no longer waited for
	cut     bool // something was not sent

	sending sync.Mutex // held from the look at closed until the message is on its way
	closed  bool
}

func newOutput(c *call, name string) *output {
	o := &output{call: c, name: name}
	o.changed.L = &o.mu
	return o
}

func (o *output) Write(data []byte) (written int, err error) {
	for written < len(data) {
		n := o.reserve(min(len(data)-written, maxPiece))
		if n == 0 || !o.send(data[written:written+n]) {
			return written, context.Canceled
		}
		written += n
	}
	return written, nil
}

// reserve waits for room in the window, and takes at most n bytes of it. It returns 0 if it gave up.
func (o *output) reserve(n int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unacked == window {
		defer context.AfterFunc(o.call.Context, o.giveUp)()
	}
	for o.cut = true; o.unacked == window; o.changed.Wait() {
		if o.givenUp {
			return 0
		}
	}
	n = min(n, window-o.unacked)
	o.unacked, o.cut = o.unacked+n, false
	return n
}

func (o *output) send(data []byte) bool {
	o.sending.Lock()
	defer o.sending.Unlock()
	if !o.closed {
		o.call.conn.Notify("output", outputParams{about{o.call.ID}, o.name, data})
	}
	return !o.closed
}

func (o *output) acknowledge(n uint32) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unacked -= int(min(n, uint32(o.unacked)))
	o.changed.Broadcast()
}

func (o *output) giveUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.givenUp = true
	o.changed.Broadcast()
}

// close ends the stream, and reports whether some of it was never sent.
func (o *output) close() (cut bool) {
	o.sending.Lock()
	defer o.sending.Unlock()
	o.closed = true
	o.giveUp()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.cut
}

// input is a stream from the client. Only the client's word makes it end
// with io.EOF, so a cancellation never looks like complete input.
type input struct {
	call *call

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	used    int // and not yet acknowledged
	ended   bool
	closed  bool
}

func newInput(c *call) *input {
	in := &input{call: c}
	in.changed.L = &in.mu
	return in
}

func (in *input) add(data []byte, end bool) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.call.Context.Err() != nil: // There may be a gap before this.
	case in.ended && len(data) > 0:
		return invalid("input came after its end")
	case in.unread.Len()+in.used+len(data) > window:
		return invalid("more than the window of %d bytes of input came without waiting for an ack", window)
	default:
		in.unread.Write(data)
		in.ended = in.ended || end
		in.changed.Broadcast()
	}
	return nil
}

func (in *input) Read(buf []byte) (int, error) {
	n, ack, err := in.take(buf)
	if ack > 0 {
		in.call.conn.Notify("ack", ackParams{about{in.call.ID}, "stdin", uint32(ack)})
	}
	return n, err
}

// take waits for input, and also returns how much it is time to acknowledge.
func (in *input) take(buf []byte) (n, ack int, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.unread.Len() == 0 && !in.ended && !in.closed {
		in.changed.Wait()
	}
	if in.closed {
		return 0, 0, io.ErrClosedPipe
	}
	n, err = in.unread.Read(buf)
	if in.used += n; in.used >= window/4 {
		ack, in.used = in.used, 0
	}
	return n, ack, err
}

func (in *input) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.changed.Broadcast()
}
