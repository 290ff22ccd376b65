//go:build linux

// Package run_test covers `airlock run` as a caller meets it: arguments, streams, statuses and refusals.
package run_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
