//go:build linux && !amd64

package selftest

import "errors"

func foreignCall() error { return errors.New("a process has only one entry on this architecture") }
