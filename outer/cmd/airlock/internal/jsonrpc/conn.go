// Package jsonrpc is one end of a JSON-RPC 2.0 connection, with one message a line.
package jsonrpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 16 << 20

// lastAnswers is how long a peer has to read, once the connection is ending.
const lastAnswers = 5 * time.Second

// Handler serves a connection. Request and Notification are called
// in the order of the messages, one at a time, and must not block.
type Handler interface {
	// Request returns the work that the request asks for, which runs concurrently.
	Request(*Request) (Work, error)
	Notification(method string, params json.RawMessage) error
	// Describe turns any error, also one of this package, into what the peer gets.
	Describe(error) *Error
}

// Work gives the answer to a request. A nil result is sent as {}.
type Work func() (result any, err error)

// ErrNoAnswer, as the error of some Work, leaves the request unanswered.
var ErrNoAnswer = errors.New("jsonrpc: no answer")

// Request is a request of the peer's.
type Request struct {
	ID     ID
	Method string
	Params json.RawMessage // an object
	// Context ends with Cancel, with the answer, or with the connection.
	Context context.Context
	Cancel  context.CancelCauseFunc
	// State is the Handler's own.
	State any
	// Afterwards, if the Work sets it, runs once the answer is on its way. Serve waits for it.
	Afterwards func()
}

// Conn is a connection. It may be used from many goroutines at once.
type Conn struct {
	handler Handler
	ctx     context.Context
	end     func()
	lines   chan []byte   // to be written
	deaf    chan struct{} // closed when the peer is no longer waited for
	working sync.WaitGroup

	handling sync.Mutex // held while a line is handled

	mu       sync.Mutex
	requests map[ID]*Request
	calls    map[ID]chan message
	lastCall int
}

// NewConn returns a connection, which lasts no longer than ctx.
func NewConn(ctx context.Context, handler Handler) *Conn {
	ctx, end := context.WithCancel(ctx)
	return &Conn{
		handler: handler, ctx: ctx, end: end, lines: make(chan []byte, 16), deaf: make(chan struct{}),
		requests: map[ID]*Request{}, calls: map[ID]chan message{},
	}
}

// Context ends with the connection.
func (c *Conn) Context() context.Context { return c.ctx }

// Serve handles messages until in ends, out fails or the context is done. Then it cancels
// every request, and waits for their work. A read or a write may outlast it.
func (c *Conn) Serve(in io.Reader, out io.Writer) {
	written := make(chan struct{})
	go func() {
		defer c.end()
		c.read(bufio.NewReaderSize(in, 64<<10))
	}()
	go func() {
		defer close(written)
		for line := <-c.lines; line != nil; line = <-c.lines {
			if _, err := out.Write(line); err != nil {
				c.end()
			}
		}
	}()

	<-c.ctx.Done()
	time.AfterFunc(lastAnswers, func() { close(c.deaf) })
	c.handling.Lock() // No more work begins.
	defer c.handling.Unlock()
	c.working.Wait()
	c.enqueue(nil)
	select {
	case <-written:
	case <-c.deaf:
	}
}

func (c *Conn) read(in *bufio.Reader) {
	for {
		line, err := readLine(in)
		c.handling.Lock()
		switch {
		case c.ctx.Err() != nil:
			err = c.ctx.Err()
		case len(line) > MaxLine:
			c.answer("", nil, Errorf(InvalidRequest, "the line is longer than %d MiB", MaxLine>>20))
		case len(bytes.TrimSpace(line)) > 0:
			c.handle(line)
		}
		if c.handling.Unlock(); err != nil {
			return
		}
	}
}

// readLine keeps only a little more than MaxLine of a longer line.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; err == bufio.ErrBufferFull; {
		var piece []byte
		if piece, err = in.ReadSlice('\n'); len(line) <= MaxLine {
			line = append(line, piece...)
		}
	}
	return bytes.TrimSuffix(line, []byte("\n")), err
}

func (c *Conn) handle(line []byte) {
	switch m, invalid := parse(line); {
	case invalid != nil && c.Pending(m.id) == nil:
		c.answer(m.id, nil, invalid)
	case invalid != nil: // With its id, this would pass for the answer to another request.
		c.answer("", nil, invalid)
	case m.method == "":
		c.mu.Lock()
		defer c.mu.Unlock()
		if waiting := c.calls[m.id]; waiting != nil {
			waiting <- m
			delete(c.calls, m.id)
		}
	case m.id == "":
		if err := c.handler.Notification(m.method, m.params); err != nil {
			c.answer("", nil, err)
		}
	case c.Pending(m.id) != nil:
		c.answer("", nil, Errorf(InvalidRequest, "the id %.100s is that of a request which is still running", m.id))
	default:
		c.begin(&Request{ID: m.id, Method: m.method, Params: m.params})
	}
}

func (c *Conn) begin(r *Request) {
	r.Context, r.Cancel = context.WithCancelCause(c.ctx)
	work, err := c.handler.Request(r)
	if err != nil {
		r.Cancel(nil)
		c.answer(r.ID, nil, err)
		return
	}
	c.mu.Lock()
	c.requests[r.ID] = r
	c.mu.Unlock()
	c.working.Go(func() {
		result, err := work()
		r.Cancel(nil)
		c.mu.Lock()
		delete(c.requests, r.ID) // First, since the peer may use the id again as soon as it has the answer.
		c.mu.Unlock()
		if c.answer(r.ID, result, err); r.Afterwards != nil {
			r.Afterwards()
		}
	})
}

// Pending returns the peer's request with that id, or nil unless it is running.
func (c *Conn) Pending(id ID) *Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests[id]
}

func (c *Conn) answer(id ID, result any, err error) {
	if result == nil {
		result = struct{}{}
	}
	if err == nil {
		err = c.send(outgoing{ID: &id, Result: result})
	}
	if err != nil && err != ErrNoAnswer {
		_ = c.send(outgoing{ID: &id, Error: c.handler.Describe(err)}) // Nowhere is left to report a failure.
	}
}

// Notify sends a notification. It waits while the peer is not reading.
func (c *Conn) Notify(method string, params any) {
	_ = c.send(outgoing{Method: method, Params: params}) // Only a type that has no JSON fails.
}

// Call sends a request, and decodes its answer into result. It returns the request's id.
func (c *Conn) Call(ctx context.Context, method string, params, result any) (ID, error) {
	answered := make(chan message, 1)
	c.mu.Lock()
	c.lastCall++
	id := ID(strconv.Itoa(c.lastCall))
	c.calls[id] = answered
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.calls, id)
	}()

	if err := c.send(outgoing{ID: &id, Method: method, Params: params}); err != nil {
		return id, err
	}
	select {
	case <-ctx.Done():
		return id, ctx.Err()
	case <-c.ctx.Done():
		return id, c.ctx.Err()
	case m := <-answered:
		if m.error != nil && string(m.error) != "null" {
			return id, Errorf(ServerError, "the answer is an error")
		}
		return id, json.Unmarshal(m.result, result)
	}
}

func (c *Conn) send(m outgoing) error {
	line, err := m.encode()
	if err == nil {
		c.enqueue(line)
	}
	return err
}

func (c *Conn) enqueue(line []byte) {
	select {
	case c.lines <- line:
	case <-c.deaf:
	}
}
