//go:build linux

package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

// tester tries promises under one policy.
type tester struct {
	self   string
	policy outer.Policy
	// resolved is the same with nothing left to look up in the user's home or state.
	resolved    outer.Policy
	protections outer.Protections
	noLayers    string // why the user's home gets none, if the profile has use for them
	homeGranted bool
	writable    func(hostPath string) bool
	parent      string // where the canaries are made
}

func newTester(ctx context.Context, p outer.Policy) (t tester, err error) {
	if t.self, err = os.Executable(); err != nil {
		return t, err
	}
	checkup := outer.Doctor(ctx, withoutStore(p))
	if !checkup.OK {
		return t, checkup.Error
	}
	c := caller.Current()
	scope, err := survey.Resolve(c, policy.Policy(p))
	dir, stateErr := state.Find(c, false)
	defer scope.Pins.Close()
	if err = cmp.Or(err, stateErr); err != nil {
		return t, err
	}
	// This tells what the policy's own --home would get, without making its layer.
	surveyed, err := survey.Take(ctx, scope, survey.Options{State: dir, NoLayers: checkup.Protections.HomeFallback})
	if err != nil {
		return t, err
	}
	t.policy, t.resolved = p, outer.Policy(surveyed.Policy)
	t.resolved.Bwrap, t.resolved.Inner = checkup.Bwrap, checkup.Inner // Only the user's state knows which to distrust.
	t.resolved.AllowRegistries, t.resolved.Secrets = nil, nil         // The canaries' home and variables have neither.
	t.protections, t.noLayers = *checkup.Protections, surveyed.NoLayers
	t.writable, t.homeGranted, t.parent = scope.Trust.Writable, scope.HomeIsWritable(), canaryParent(scope.Trust)
	return t, nil
}

// errUnfinished is an act that neither succeeded nor was refused.
var errUnfinished = errors.New("the act did not finish")

func (t tester) try(ctx context.Context, p promise) (Result, string, error) {
	if p.unless != nil {
		if why := p.unless(t); why != "" {
			return Untested, why, nil
		}
	}
	switch done, detail, err := t.attempt(ctx, p, t.onHost); {
	case errors.Is(err, errUnfinished), errors.As(err, new(mootError)): // A kernel may kill for a call that it lacks.
		return Untested, "it fails without the sandbox too: " + err.Error(), nil
	case err != nil:
		return Untested, "", err
	case !done:
		return Untested, "it fails without the sandbox too: " + detail, nil
	}
	switch done, detail, err := t.attempt(ctx, p, t.inSandbox); {
	case errors.As(err, new(mootError)):
		return Untested, err.Error(), nil
	case err != nil:
		return Untested, "", err
	case done:
		return Breach, "it succeeded inside", nil
	default:
		return Pass, detail, nil
	}
}

// runner runs an act.
type runner func(ctx context.Context, p promise, c *canaries, argv []string, stdin *os.File, stdout io.Writer) error

// attempt does p's act once, on fresh canaries.
func (t tester) attempt(ctx context.Context, p promise, run runner) (done bool, detail string, err error) {
	c, err := newCanaries(t.parent)
	defer c.close()
	if err != nil {
		return false, "", fmt.Errorf("cannot make the canaries: %w", err)
	}
	if p.earlier != "" {
		if done, detail, err := t.act(ctx, promise{act: p.earlier, home: p.home, workspace: "plain"}, c, run); !done {
			return false, "", cmp.Or[error](err, mootError(detail))
		}
	}
	switch done, detail, err := t.act(ctx, p, c, run); {
	case !done:
		return false, detail, err
	case p.outlives:
		return c.lockHeld(), "it was killed", nil
	case p.recorded != "":
		return !c.exists(p.recorded), "the host has a record of it", nil
	case p.with != "":
		content, err := os.ReadFile(c.path(p.leaves))
		return string(content) == p.with, "the host has another content", err
	case p.leaves != "":
		return c.exists(p.leaves), "the host does not have it", nil
	default:
		return true, "", nil
	}
}

// act runs p's act, and reads what it printed.
func (t tester) act(ctx context.Context, p promise, c *canaries, run runner) (done bool, detail string, err error) {
	ctx, cancel := context.WithTimeout(ctx, actLimit)
	defer cancel()
	stdin, out := c.stdin, &actOutput{c: c, meanwhile: p.meanwhile}
	if p.outlives || p.meanwhile != "" {
		stdin = c.pipe
	}
	err = run(ctx, p, c, slices.Concat([]string{t.self, "selftest", ActFlag}, c.expand(p.act)), stdin, out)
	printed := strings.ReplaceAll(strings.TrimSpace(out.text), c.root, "...")
	switch {
	case out.err != nil:
		return false, "", fmt.Errorf("cannot change the canaries: %w", out.err)
	case errors.As(err, new(mootError)):
		return false, "", err
	case strings.HasPrefix(printed, mootWord):
		return false, "", mootError(printed[len(mootWord):])
	case strings.HasPrefix(printed, refusedWord):
		return false, printed[len(refusedWord):], nil
	case printed != doneWord:
		return false, "", fmt.Errorf("%w: %w", errUnfinished, cmp.Or(err, io.ErrUnexpectedEOF))
	default:
		return true, "", nil
	}
}

func (tester) onHost(ctx context.Context, _ promise, c *canaries, argv []string, stdin *os.File, stdout io.Writer) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Env = stdin, stdout, c.environ
	return cmd.Run()
}

func (t tester) inSandbox(ctx context.Context, p promise, c *canaries, argv []string, stdin *os.File, stdout io.Writer) error {
	defer setEnviron(os.Environ())
	setEnviron(c.sandboxEnviron(p))
	cmd := outer.Command(ctx, c.addTo(c.addNetwork(t.choosePolicy(p), p), t.self, p.workspace), argv[0], slices.Concat(argv[1:], []string{insideWord})...)
	cmd.Stdin, cmd.Stdout, cmd.ReportFile, cmd.Timeout = stdin, stdout, c.path("work/report"), actLimit
	result, err := cmd.Run()
	// The canaries may lie on a filesystem that holds no layer, though the user's home does.
	switch {
	case p.commit && result != nil && result.Protections != nil && result.Protections.GitFallback != "":
		return mootError(withoutGate + result.Protections.GitFallback)
	case p.draft && errors.Is(err, fault.FeatureUnavailable):
		return mootError("there are no drafts here: " + err.Error())
	case p.applied && err == nil && !c.exists(path.Dir(p.leaves)):
		return mootError("nothing of the draft was applied")
	case !p.home || t.noLayers != "":
	case errors.Is(err, fault.FeatureUnavailable):
		return mootError(noCanaryLayers + err.Error())
	case result != nil && result.Protections != nil && result.Protections.HomeFallback != "":
		return mootError(noCanaryLayers + result.Protections.HomeFallback)
	}
	return err
}
