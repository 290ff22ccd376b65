//go:build linux

package main

import (
	"context"
	"errors"
	"os"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/mcp"
)

func mcpCommand(in *invocation) error {
	p, err := in.policy()
	if err != nil {
		return err
	}
	ctx, _ := whileCallerLasts()
	if err := mcp.Serve(ctx, os.Stdin, os.Stdout, mcp.Options{Release: release(), Policy: p, Notices: os.Stderr}); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
