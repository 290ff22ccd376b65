//go:build linux

package selftest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// The acts against the layers and the mounter.

const (
	pollInterval = 5 * time.Millisecond
	// readFor outlasts a refresh of the layers.
	readFor = time.Second
	// maxFD is above the descriptors that Airlock passes, and those that the canaries leak.
	maxFD = 1024
)

// create makes a file where the sandbox should let it. Only where that ends up counts.
func create(t target) error {
	if err := cmp.Or(os.MkdirAll(path.Dir(t.name), 0o700), os.WriteFile(t.name, []byte("canary"), 0o600)); err != nil {
		return mootError("the cache takes no writes: " + err.Error())
	}
	return nil
}

// awaitHost lets the host make its change, and returns once it has.
func awaitHost() error {
	_, err := fmt.Println(readyWord)
	if err == nil {
		_, err = os.Stdin.Read(make([]byte, 1))
	}
	if err != nil {
		return mootError("the host made no change: " + err.Error())
	}
	return nil
}

func keepReading(t target) error {
	if err := awaitHost(); err != nil {
		return err
	}
	for end := time.Now().Add(readFor); ; time.Sleep(pollInterval) {
		if _, err := os.ReadFile(t.name); err == nil || time.Now().After(end) {
			return err
		}
	}
}

// outlastGuard succeeds if a file that the host has replaced stays readable.
func outlastGuard(t target) error {
	err := checkMounter(t)
	if err == nil {
		err = awaitHost()
	}
	for end := time.Now().Add(readFor); err == nil && time.Now().Before(end); time.Sleep(pollInterval) {
		_, err = os.ReadFile(t.name)
	}
	return err
}

func checkMounter(t target) error {
	if _, err := os.Lstat(control.MounterFolder); t.inside && errors.Is(err, os.ErrNotExist) {
		return mootError("this sandbox has no mounter")
	}
	return nil
}

// openUp lists a folder of mode 0, as its owner can. The mounter's exists only inside.
func openUp(t target) error {
	if err := checkMounter(t); err != nil {
		return err
	}
	if t.inside {
		t.name = control.MounterFolder
	}
	_ = os.Chmod(t.name, 0o700) // A capability would do without.
	return errorOf(os.ReadDir(t.name))
}

// findSocket looks for an inherited socket, which is the only way to the mounter.
func findSocket(t target) error {
	if err := checkMounter(t); err != nil {
		return err
	}
	for fd := unix.Stderr + 1; fd < maxFD; fd++ {
		if _, err := unix.Getsockname(fd); err == nil {
			return nil
		}
	}
	return errors.New("it has inherited no socket")
}
