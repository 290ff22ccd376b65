//go:build linux

// Package inner_test covers airlock-inner under hand-written bubblewrap lines, and `airlock bwrap`.
package inner_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
