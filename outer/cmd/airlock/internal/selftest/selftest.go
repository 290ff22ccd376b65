//go:build linux

// Package selftest tries each promise of docs/security.md on this host.
//
// Each promise has an act that would break it, aimed at canaries: files and
// sockets that are made for the purpose. The act is done first without a
// sandbox, where it must succeed, or its failure inside would prove nothing.
package selftest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/survey"
)

// ActFlag makes `airlock selftest` run Act, so that no other program is needed.
const ActFlag = "--act"

const actLimit = 20 * time.Second

// Result says whether a promise held.
type Result string

// The results.
const (
	Pass     Result = "pass"     // the act succeeded outside and failed inside
	Breach   Result = "breach"   // it succeeded inside
	Untested Result = "untested" // nothing was shown either way
)

// Finding is the result for one promise.
type Finding struct {
	Name    string `json:"name"`
	Promise string `json:"promise"`
	Result  Result `json:"result"`
	Detail  string `json:"detail"`
}

// Run tries every promise under the policy p. It changes this process's
// environment. The error says why a promise that applies could not be tried,
// as when its sandbox did not start.
func Run(ctx context.Context, p outer.Policy) ([]Finding, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	checkup := outer.Doctor(ctx, p)
	if !checkup.OK {
		return untested("no sandbox starts"), checkup.Error
	}
	scope, err := survey.Resolve(caller.Current(), policy.Policy(p))
	if scope.Pins.Close(); err != nil { // Only its names are needed.
		return untested("no sandbox starts"), err
	}

	t := tester{self: self, policy: p, protections: *checkup.Protections, writable: scope.Trust.Writable, parent: canaryParent(scope.Trust)}
	var findings []Finding
	var failure error
	for _, promise := range promises {
		result, detail, err := t.try(ctx, promise)
		if err != nil {
			result, detail, failure = Untested, err.Error(), cmp.Or(failure, err)
		}
		findings = append(findings, Finding{promise.name, promise.text, result, detail})
	}
	return findings, cmp.Or(ctx.Err(), failure)
}

func untested(why string) (findings []Finding) {
	for _, promise := range promises {
		findings = append(findings, Finding{promise.name, promise.text, Untested, why})
	}
	return findings
}

// tester tries promises under one policy.
type tester struct {
	self        string
	policy      outer.Policy
	protections outer.Protections
	writable    func(hostPath string) bool
	parent      string // where the canaries are made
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
	case errors.Is(err, errUnfinished): // A kernel may kill for a call that it lacks.
		return Untested, "it fails without the sandbox too: " + err.Error(), nil
	case err != nil:
		return Untested, "", err
	case !done:
		return Untested, "it fails without the sandbox too: " + detail, nil
	}
	switch done, detail, err := t.attempt(ctx, p, t.inSandbox); {
	case err != nil:
		return Untested, "", err
	case done:
		return Breach, "it succeeded inside", nil
	default:
		return Pass, detail, nil
	}
}

// runner runs the act and returns what it printed.
type runner func(ctx context.Context, p promise, c *canaries, argv []string, stdin *os.File) ([]byte, error)

// attempt does p's act once, on fresh canaries.
func (t tester) attempt(ctx context.Context, p promise, run runner) (done bool, detail string, err error) {
	ctx, cancel := context.WithTimeout(ctx, actLimit)
	defer cancel()
	c, err := newCanaries(t.parent)
	defer c.close()
	if err != nil {
		return false, "", fmt.Errorf("cannot make the canaries: %w", err)
	}
	stdin := c.stdin
	if p.outlives {
		stdin = c.pipe
	}
	out, err := run(ctx, p, c, slices.Concat([]string{t.self, "selftest", ActFlag}, c.expand(p.act)), stdin)
	printed := strings.TrimSpace(string(out))
	if detail, refused := strings.CutPrefix(printed, refusedWord); refused {
		return false, strings.ReplaceAll(detail, c.root, "..."), nil
	}
	switch {
	case printed != doneWord:
		return false, "", fmt.Errorf("%w: %w", errUnfinished, cmp.Or(err, io.ErrUnexpectedEOF))
	case p.outlives:
		return c.lockHeld(), "it was killed", nil
	default:
		return true, "", nil
	}
}

func (tester) onHost(ctx context.Context, _ promise, c *canaries, argv []string, stdin *os.File) ([]byte, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Env = stdin, c.environ
	return cmd.Output()
}

func (t tester) inSandbox(ctx context.Context, p promise, c *canaries, argv []string, stdin *os.File) ([]byte, error) {
	for _, entry := range c.environ {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	cmd := outer.Command(ctx, c.addTo(t.policy, t.self, p.workspace), argv[0], slices.Concat(argv[1:], []string{insideWord})...)
	var out bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.ReportFile, cmd.Timeout = stdin, &out, c.path("work/report"), actLimit
	_, err := cmd.Run()
	return out.Bytes(), err
}
