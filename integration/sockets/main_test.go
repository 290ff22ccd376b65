//go:build linux

// Package sockets_test covers Unix sockets, and that programs do not notice the broker.
package sockets_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
