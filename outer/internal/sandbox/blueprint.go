//go:build linux

// Package sandbox keeps a sandbox from outside: it builds it, watches over its
// protections, serves its network, admits commands, and clears up after it.
package sandbox

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/denylist"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// Options are what a sandbox needs beyond its policy.
type Options struct {
	StayUp bool
	DryRun bool     // change nothing on the host
	Report string   // a file to keep read-only
	Argv   []string // the one command of a sandbox that does not stay up
	// Notice takes lines for the user that should not wait for the command's end.
	Notice func(string)
}

// Blueprint is a sandbox that is planned to the last argument, and not yet built.
type Blueprint struct {
	*survey.Survey
	Bwrap *bwrap.Binary
	Inner string

	options  Options
	state    state.Dir
	command  *bwrap.Command
	masks    map[string]state.Mask
	denyList string
	files    fileMountPoints
}

// Draw plans a sandbox for t. Closing the Blueprint closes t, as does an error.
func Draw(ctx context.Context, t *survey.Territory, options Options) (_ *Blueprint, err error) {
	b := &Blueprint{Survey: &survey.Survey{Territory: t}, options: options, masks: map[string]state.Mask{}}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	if err := install.CheckPlatform(); err != nil {
		return nil, err
	}
	if err := checkHosts(t.Policy); err != nil {
		return nil, err
	}
	if b.Bwrap, err = bwrap.Find(bwrap.Search{Chosen: t.Expand(t.Policy.Bwrap), Beside: install.Folders(), Tainted: t.Tainted}); err != nil {
		return nil, err
	}
	if b.Inner, err = install.Inner(t.Policy.Inner, t.Tainted); err != nil {
		return nil, err
	}
	if b.state, err = state.Find(!options.DryRun); err != nil {
		return nil, err
	}
	surveyed, err := survey.Take(t, survey.Setting{State: b.state, Inner: b.Inner, Keep: []string{options.Report, b.Bwrap.Path}, StayUp: options.StayUp, Remember: !options.DryRun})
	if err != nil {
		return nil, err
	}
	b.Survey = surveyed
	if err := b.Bwrap.Probe(ctx, b.state.Bwrap(), !options.DryRun); err != nil {
		return nil, err
	}
	before050, err := b.Bwrap.Before050(ctx, !options.DryRun)
	if err != nil {
		return nil, err
	}
	return b, b.assemble(before050)
}

func (b *Blueprint) assemble(before050 bool) error {
	points, err := b.FitMountPoints(before050)
	if err != nil {
		return err
	}
	if b.files, err = noteFileMountPoints(b.Plan, before050); err != nil {
		return err
	}
	if b.denyList, err = denylist.Encode(b.DeniedSockets); err != nil {
		return err
	}
	b.command, err = b.Bwrap.Assemble(bwrap.Layout{
		Plan: b.Plan, HostNetwork: b.Policy.Net == policy.NetHost, Source: b.source, Sockets: b.AllowedSockets,
		LinkInner: b.canLinkInner(), Before050: before050, Listable: points.Listable, Enterable: points.Enterable,
	})
	if err != nil {
		return err
	}
	setup := &b.command.Setup
	setup.KnownSockets, setup.AllowSockets = b.DeniedSockets, b.AllowedSockets
	setup.UnixSockets = control.SocketMode(b.Policy.UnixSockets)
	setup.NoProc, setup.Explain, setup.StayUp = b.Policy.NoProc, b.Policy.Explain, b.options.StayUp
	return nil
}

// canLinkInner is false for a sandbox that stays up: a command can replace a
// symlink, and Airlock would run the result on behalf of the next.
func (b *Blueprint) canLinkInner() bool {
	rule := b.Plan.At(b.Inner)
	return !b.options.StayUp && !b.Hostile(b.Inner) && rule.Shows(b.Inner) && rule.Access == plan.Read
}

// source returns what to bind for m, and notes a mask that has to be made.
func (b *Blueprint) source(m *plan.Mount) string {
	mask := state.Mask{IsDir: m.IsDir}
	switch m.Access {
	case plan.Redact:
		mask.Content = &m.Content
	case plan.Hide:
		for _, child := range m.Children {
			seat := strings.TrimPrefix(child.Dest[len(m.Dest):], "/")
			if child.IsDir {
				seat += "/"
			}
			mask.Seats = append(mask.Seats, seat)
		}
		mask.Seats = append(mask.Seats, deniedNames(m)...)
	default:
		return m.Source
	}
	name := b.state.MaskPath(mask)
	b.masks[name] = mask
	return name
}

// deniedNames returns the other files of a hidden folder in which Airlock shows
// something unasked, so that opening them still fails with EACCES, not ENOENT.
func deniedNames(m *plan.Mount) (names []string) {
	if len(m.Children) == 0 || slices.ContainsFunc(m.Children, func(child *plan.Mount) bool { return !child.Unwatched }) {
		return nil
	}
	entries, err := hostfs.ReadDir(m.Source, 100)
	if err != nil {
		return nil // They are hidden all the same.
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(m.Children, func(child *plan.Mount) bool { return child.Dest == m.Dest+"/"+name })
	})
	slices.Sort(names)
	return names
}

// Close releases what the Blueprint holds open.
func (b *Blueprint) Close() {
	if !b.options.DryRun {
		b.files.removeCreated()
	}
	b.Territory.Close()
	if b.Bwrap != nil {
		b.Bwrap.Close()
	}
}

// Describe writes the plan and the bubblewrap command. It shows no variable's value.
func (b *Blueprint) Describe(w io.Writer, argv []string) error {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(fault.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	line("mounts:")
	for _, m := range b.Plan.Mounts {
		what := map[plan.Kind]string{plan.Fresh: "fresh", plan.Devices: "fresh", plan.Proc: "fresh", plan.Link: "link"}[m.Kind]
		if m.Kind == plan.Host {
			what = m.Access.String()
		}
		origin := m.Why.Name
		if m.Source != m.Dest && m.Source != "" {
			origin = strings.TrimSuffix("from "+m.Source+", "+origin, ", ")
		}
		line("%s", strings.TrimSuffix(fmt.Sprintf("  %-6s %s  (%s)", what, m.Dest, origin), "  ()"))
	}
	for _, name := range b.Placeholders {
		line("placeholder: %s", name)
	}
	for _, warning := range b.Warnings {
		line("warning: %s", warning)
	}
	_, dropped := b.Environ()
	line("dropped variables: %s", strings.Join(dropped, " "))
	line("network: %s", networkName(b.Policy.Net, wantsProxy(b.Policy)))
	line("command, in %s: %s", b.Dir, shellquote.Join(argv...))
	line("descriptors:")
	line("  %d  the control connection", handoff.ControlFD)
	for _, fd := range slices.Sorted(maps.Keys(b.command.Files)) {
		line("  %d %s", fd, b.command.Files[fd])
	}
	line("%s: %s", denylist.Variable, b.denyList)
	line("%s", shellquote.Join(append([]string{b.Bwrap.Path}, b.command.Args...)...))
	_, err := io.WriteString(w, text.String())
	return err
}
