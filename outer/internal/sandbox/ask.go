//go:build linux

package sandbox

import (
	"context"
	"errors"
	"net"
)

// OnRefusedHost puts refused targets to ask. Later commands get the proxy's variables.
func (s *Sandbox) OnRefusedHost(ask func(ctx context.Context, target string) bool) error {
	err := s.network.OnRefusedHost(ask)
	if errors.Is(err, net.ErrClosed) {
		return errEnded()
	}
	s.forgetDefaults()
	return err
}
