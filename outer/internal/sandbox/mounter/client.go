//go:build linux

// Package mounter gives orders to the mounter, the process beside the sandbox
// that mounts layers, guards and the git gate in it. shared/control describes them.
package mounter

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// CheckKernel says why this kernel is too old for the mounter, if it is.
func CheckKernel() error {
	const invalidFlags = 1<<31 - 1
	if unix.MountSetattr(-1, "", invalidFlags, new(unix.MountAttr)) != unix.EINVAL {
		return errors.New("this kernel lacks mount_setattr, which came with Linux 5.12")
	}
	return nil
}

// Client is the connection to one mounter. Any goroutine may use it.
type Client struct {
	conn   *control.Conn
	mu     sync.Mutex // one order at a time
	staged bool       // Stage, Commit and Discard are for one goroutine at a time
}

// New returns a Client, and the descriptor that its mounter must inherit.
func New() (*Client, int, error) {
	conn, theirs, err := control.Pair()
	if err != nil {
		return nil, -1, err
	}
	_ = conn.Send(&control.Hello{Version: control.Version}) // This process still holds the other end.
	return &Client{conn: conn}, theirs, nil
}

// Close hangs up, and ends an order that is under way. The mounts stay.
func (c *Client) Close() {
	if c != nil {
		c.conn.Close()
	}
}

// Masks waits for the mounter to start, and returns its tmpfs, to be filled and closed.
func (c *Client) Masks() (*Masks, error) {
	scratch, err := c.conn.ExpectFD(&control.Mounted{})
	if err != nil {
		return nil, unavailable(err)
	}
	return newMasks(scratch), nil
}

// Stack builds a layer, and returns its device number.
func (c *Client) Stack(order control.Stack) (uint64, error) {
	answer, err := c.order(&order)
	return answer.Device, err
}

// Enter mounts the layers in the sandbox of the process with that pidfd.
func (c *Client) Enter(pidfd int, maskFolder string) error {
	_, err := c.order(&control.Enter{MaskFolder: maskFolder}, pidfd)
	return err
}

// Protect adds guards. A path that has gone, or is of another type now, gives fault.PathReplaced.
func (c *Client) Protect(order control.Protect) error {
	if len(order.Anchors)+len(order.Covers)+len(order.Shares) == 0 {
		return nil
	}
	_, err := c.order(&order)
	return err
}

// Stage builds a grant's mounts out of the commands' reach. Commit or Discard must follow, even an error.
func (c *Client) Stage(order control.Stage) error {
	if len(order.Trees)+len(order.Uncover) == 0 {
		return nil
	}
	c.staged = true
	_, err := c.order(&order)
	return err
}

// Commit puts them in place. After any error but fault.ProtectionLost, none is.
func (c *Client) Commit() error { return c.endStage(control.Commit{}) }

// Discard drops them, unless Commit has been called.
func (c *Client) Discard() { _ = c.endStage(control.Commit{Discard: true}) } // It fails only if the mounter is gone.

func (c *Client) endStage(order control.Commit) error {
	if c == nil || !c.staged {
		return nil
	}
	c.staged = false
	_, err := c.order(&order)
	return err
}

// OpenGate returns a FUSE connection, to be served before any share is mounted, and its device number.
func (c *Client) OpenGate() (connection int, device uint64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var answer control.Mounted
	if err = c.conn.Send(&control.OpenGate{}); err == nil {
		connection, err = c.conn.ExpectFD(&answer)
	}
	return connection, answer.Device, unavailable(err)
}

// Refresh lets the layers show what the host has changed. It returns the folders that were too busy to mount again.
func (c *Client) Refresh(remount []string) (busy []string, err error) {
	answer, err := c.order(&control.Refresh{Remount: remount})
	return answer.Busy, err
}

// RefreshDuring is Refresh with no folder, while this goroutine does other work, which must give no order.
func (c *Client) RefreshDuring(work func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.conn.Send(&control.Refresh{})
	if work(); err == nil {
		_, err = c.conn.Expect(&control.Mounted{})
	}
	return unavailable(err)
}

// RefreshDraft does the same for a draft.
func (c *Client) RefreshDraft() error {
	_, err := c.order(&control.Refresh{Draft: true})
	return err
}

func (c *Client) order(order control.Message, fds ...int) (answer control.Mounted, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err = c.conn.Send(order, fds...); err == nil {
		_, err = c.conn.Expect(&answer)
	}
	return answer, unavailable(err)
}

// Refused reports whether an order failed for another reason than the mounter's end, which is the sandbox's.
func Refused(err error) bool {
	_, refused := errors.AsType[*fault.Error](err)
	return refused
}

// unavailable gives its code to a refusal by the kernel.
func unavailable(err error) error {
	if errors.Is(err, fault.SetupFailed) {
		return fault.New(fault.FeatureUnavailable, "the mounter failed: %s", fault.From(err).Message)
	}
	return err
}
