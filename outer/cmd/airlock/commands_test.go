//go:build linux

package main

import (
	"testing"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/cmdline"
)

func TestCommandsAndHandlersMatch(t *testing.T) {
	for _, c := range cmdline.Commands {
		if handlers()[c.Name] == nil {
			t.Errorf("%s has no handler", c.Name)
		}
	}
	for name := range handlers() {
		if _, err := commandNamed(name); err != nil {
			t.Error(err)
		}
	}
}
