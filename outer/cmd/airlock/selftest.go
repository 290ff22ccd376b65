//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/selftest"
	"github.com/airlock/airlock/shared/fault"
)

const exitBreach = 1

func selftestCommand(in *invocation) (int, error) {
	if len(in.args) > 0 && in.args[0] == selftest.ActFlag {
		return 0, selftest.Act(in.args[1:])
	}
	if err := in.parseExactly(0); err != nil {
		return 0, err
	}
	p, err := in.policy()
	if err != nil {
		return 0, err
	}
	ctx, release := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM) // So that the canaries are removed.
	defer release()
	findings, failure := selftest.Run(ctx, p)

	counts, table := map[selftest.Result]int{}, ""
	for _, f := range findings {
		counts[f.Result]++
		table += fmt.Sprintf("%s\t%s\t%s\n", f.Result, f.Name, fault.Printable(f.Detail))
	}
	if in.enabled("json") {
		var refusal *outer.Error
		if failure != nil {
			refusal = fault.From(failure)
		}
		err = printJSON(struct {
			OK     bool               `json:"ok"`
			Checks []selftest.Finding `json:"checks"`
			Error  *outer.Error       `json:"error,omitempty"`
		}{failure == nil && counts[selftest.Breach] == 0, findings, refusal})
	} else {
		err = printColumns(table)
	}
	if counts[selftest.Breach] > 0 {
		fault.Say(os.Stderr, fmt.Sprintf("promises broken on this host: %d of %d", counts[selftest.Breach], len(findings)))
		return exitBreach, err
	}
	if failure != nil {
		fault.Print(os.Stderr, failure) // Its own status, such as 127, would be taken for a command's.
		return fault.ExitRefused, err
	}
	return 0, err
}
