//go:build linux

// Package presets_test runs `airlock agent`: the real agents against a mock of
// their vendors' servers, and a shell in an agent's place.
package presets_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m, rig.RemoteHosts) }
