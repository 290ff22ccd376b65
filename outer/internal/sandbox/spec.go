//go:build linux

// Package sandbox keeps a sandbox from outside: it builds it, watches over its
// protections, serves its network, admits commands, and clears up after it.
package sandbox

import (
	"cmp"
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
	"github.com/airlock/airlock/outer/internal/trust"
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

// Spec is a sandbox that is planned to the last argument, and not yet built.
type Spec struct {
	Survey *survey.Survey
	Bwrap  *bwrap.Binary
	Inner  string

	scope    *survey.Scope
	pins     hostfs.Pins
	options  Options
	state    state.Dir
	command  *bwrap.Command
	masks    map[string]state.Mask
	denyList string
	files    fileMountPoints
}

// Prepare plans a sandbox. Closing the Spec closes the scope's pins, as does an error.
func Prepare(ctx context.Context, scope *survey.Scope, options Options) (_ *Spec, err error) {
	b := &Spec{scope: scope, pins: scope.Pins, options: options}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	if err := cmp.Or(install.CheckPlatform(), checkHosts(scope.Policy())); err != nil {
		return nil, err
	}
	if b.Bwrap, err = bwrap.Find(scope.Bwrap(), scope.Trust); err != nil {
		return nil, err
	}
	if b.Inner, err = install.Inner(scope.Policy().Inner, scope.Trust); err != nil {
		return nil, err
	}
	if b.state, err = state.Find(scope.Trust.Caller, !options.DryRun); err != nil {
		return nil, err
	}
	if err := b.Bwrap.Probe(ctx, b.state.Bwrap(), !options.DryRun); err != nil {
		return nil, err
	}
	return b, b.plan(ctx, false)
}

// plan surveys the host, and turns the result into a command line.
func (b *Spec) plan(ctx context.Context, noCaches bool) error {
	surveyed, err := survey.Take(ctx, b.scope, survey.Options{
		State: b.state, Inner: b.Inner, ReadOnly: []string{b.options.Report, b.Bwrap.Path},
		StayUp: b.options.StayUp, NoCaches: noCaches, Before050: b.Bwrap.Before050, Remember: !b.options.DryRun,
	})
	if err != nil {
		return err
	}
	b.Survey, b.masks = surveyed, map[string]state.Mask{}
	if b.files, err = noteFileMountPoints(b.Survey.Plan, b.Bwrap.Before050); err != nil {
		return err
	}
	if b.denyList, err = denylist.Encode(b.Survey.DeniedSockets); err != nil {
		return err
	}
	points := b.Survey.MountPoints
	b.command, err = b.Bwrap.Assemble(bwrap.Layout{
		Plan: b.Survey.Plan, HostNetwork: b.Survey.Policy.Net == policy.NetHost, Source: b.source, Sockets: b.Survey.AllowedSockets,
		LinkInner: b.canLinkInner(), Listable: points.Listable, Enterable: points.Enterable,
	})
	if err != nil {
		return err
	}
	setup := &b.command.Setup
	setup.KnownSockets, setup.AllowSockets = b.Survey.DeniedSockets, b.Survey.AllowedSockets
	setup.UnixSockets = control.SocketMode(b.Survey.Policy.UnixSockets)
	setup.NoProc, setup.Explain, setup.StayUp = b.Survey.Policy.NoProc, b.Survey.Policy.Explain, b.options.StayUp
	return nil
}

// canLinkInner is false for a sandbox that stays up: a command can replace a
// symlink, and Airlock would run the result on behalf of the next.
func (b *Spec) canLinkInner() bool {
	rule := b.Survey.Plan.At(b.Inner)
	return !b.options.StayUp && !b.Survey.Trust.Is(trust.Granted, b.Inner) && rule.Shows(b.Inner) && rule.Access == plan.Read
}

// source returns what to bind for m, and notes a mask that has to be made.
func (b *Spec) source(m *plan.Mount) string {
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
			mask.MountPoints = append(mask.MountPoints, seat)
		}
		mask.MountPoints = append(mask.MountPoints, deniedNames(m)...)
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

// Close releases what the Spec holds open.
func (b *Spec) Close() {
	if !b.options.DryRun {
		b.files.removeCreated()
	}
	b.pins.Close()
	if b.Bwrap != nil {
		b.Bwrap.Close()
	}
}

// Describe writes the plan and the bubblewrap command. It shows no variable's value.
func (b *Spec) Describe(w io.Writer, argv []string) error {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(fault.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	line("mounts:")
	for _, m := range b.Survey.Plan.Mounts {
		origin := m.Origin.Name
		if m.Source != m.Dest && m.Source != "" {
			origin = strings.TrimSuffix("from "+m.Source+", "+origin, ", ")
		}
		line("%s", strings.TrimSuffix(fmt.Sprintf("  %-6s %s  (%s)", m.Label(), m.Dest, origin), "  ()"))
	}
	for _, name := range b.Survey.Placeholders {
		line("placeholder: %s", name)
	}
	for _, warning := range b.Survey.Warnings {
		line("warning: %s", warning)
	}
	line("dropped variables: %s", strings.Join(b.Survey.EnvDropped, " "))
	line("network: %s", networkName(b.Survey.Policy.Net, wantsProxy(b.Survey.Policy)))
	line("command, in %s: %s", b.Survey.Dir, shellquote.Join(argv...))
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
