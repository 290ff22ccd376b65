//go:build linux

package sandbox

import (
	"errors"

	"github.com/airlock/airlock/outer/internal/sandbox/guard"
	"github.com/airlock/airlock/shared/fault"
)

// maxStarts bounds the attempts to start a sandbox on a host that keeps changing.
const maxStarts = 5

// Retry calls start again while it fails because the host changed a path that
// Airlock found by itself. Such errors come only before the command begins.
func Retry(start func() error) (err error) {
	for range maxStarts {
		err = start()
		changed := errors.Is(err, fault.PathVanished) || errors.Is(err, fault.PathReplaced)
		if _, granted := errors.AsType[guard.GrantChanged](err); granted || !changed {
			break
		}
	}
	return err
}
