//go:build linux

// Package selftest tries each promise of docs/security.md on this host.
//
// Each promise has an act that would break it, aimed at canaries: files and
// sockets that are made for the purpose. The act is done first without a
// sandbox, where it must succeed, or its failure inside would prove nothing.
package selftest

import (
	"cmp"
	"context"
	"time"

	"github.com/airlock/airlock/outer"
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
// environment meanwhile. The error says why a promise that applies could not be tried,
// as when its sandbox did not start.
func Run(ctx context.Context, p outer.Policy) ([]Finding, error) {
	p.Draft, p.Undoable = "", false // The user's drafts are left alone.
	t, err := newTester(ctx, p)
	if err != nil {
		return untested("no sandbox starts"), err
	}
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
