//go:build linux

package serve

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/airlock/airlock/outer"
)

// commandParams are what run and dry_run share.
type commandParams struct {
	place
	Agent string `json:"agent"`
	Argv  texts  `json:"argv"`
	Chdir text   `json:"chdir"`
}

// command returns the command, and the sandbox that is up if it is for one.
func (c *call) command(p commandParams) (cmd *outer.Cmd, box *sandbox, err error) {
	box, own, err := c.locate(p.place)
	switch {
	case err != nil:
		return nil, nil, err
	case p.Agent != "" && box != nil:
		return nil, nil, invalid(`an "agent" has a sandbox of its own: give "policy" in place of "sandbox"`)
	case p.Agent != "":
		agent, err := outer.LoadAgent("", p.Agent)
		if err != nil {
			return nil, nil, err
		}
		cmd = agent.Command(c.Context, own, p.Argv...)
	case len(p.Argv) == 0:
		return nil, nil, invalid(`"argv" needs at least the program`)
	case box != nil:
		cmd = box.Command(c.Context, p.Argv[0], p.Argv[1:]...)
	default:
		cmd = outer.Command(c.Context, own, p.Argv[0], p.Argv[1:]...)
	}
	cmd.Dir = string(p.Chdir)
	return cmd, box, nil
}

type runParams struct {
	commandParams
	Env           texts    `json:"env"`
	Timeout       duration `json:"timeout"`
	Stdin         bool     `json:"stdin"`
	Stdout        string   `json:"stdout"`
	Stderr        string   `json:"stderr"`
	Terminal      *size    `json:"terminal"`
	NotifyStarted bool     `json:"notify_started"`
	SkipChanges   bool     `json:"skip_changes"`
}

func (p runParams) prepare(c *call) {
	c.process = &process{hasTerminal: p.Terminal != nil}
	if p.Stdin || p.Terminal != nil {
		c.stdin = newInput(c)
	}
}

func (c *call) run(p runParams) (any, error) {
	cmd, box, err := c.command(p.commandParams)
	if err == nil {
		err = c.connect(cmd, p)
	}
	if err != nil {
		return nil, err
	}
	cmd.Env, cmd.Timeout, cmd.SkipChanges = p.Env, time.Duration(p.Timeout), p.SkipChanges
	if box != nil {
		defer context.AfterFunc(box.ended, func() { c.stdout.giveUp(); c.stderr.giveUp() })()
	}
	if cmd.Start() == nil {
		if p.NotifyStarted {
			c.conn.Notify("started", about{c.ID})
		}
		c.process.started(cmd)
	}
	report, err := cmd.Wait()
	for _, stream := range []*output{c.stdout, c.stderr} {
		if stream.close() {
			report.Warnings = append(report.Warnings, "the rest of the command's "+stream.name+" was dropped, since nothing was reading it")
		}
	}
	switch {
	case report.Error == nil:
		return report, nil
	case errors.Is(err, context.Canceled) && !report.Started:
		return nil, err
	default:
		return nil, detailed{error: report.Error, report: report}
	}
}

// connect gives the command its streams.
func (c *call) connect(cmd *outer.Cmd, p runParams) error {
	if cmd.DropUnread = true; c.stdin != nil {
		cmd.Stdin = c.stdin
	}
	var ok bool
	if cmd.Stdout, ok = map[string]io.Writer{"": c.stdout, "stream": c.stdout, "discard": nil}[p.Stdout]; !ok {
		return invalid(`"stdout" must be "stream" or "discard"`)
	}
	if cmd.Stderr, ok = map[string]io.Writer{"": c.stderr, "stream": c.stderr, "discard": nil, "stdout": cmd.Stdout}[p.Stderr]; !ok {
		return invalid(`"stderr" must be "stream", "discard" or "stdout"`)
	}
	if cmd.Terminal = (*outer.TerminalSize)(p.Terminal); p.Terminal != nil {
		return p.Terminal.check()
	}
	return nil
}
