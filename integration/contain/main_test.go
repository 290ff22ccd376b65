//go:build linux

// Package contain_test covers harm that must not happen. Each act is also shown to work once it is granted.
package contain_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
