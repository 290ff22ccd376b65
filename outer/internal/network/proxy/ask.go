package proxy

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/network/names"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const (
	askTimeout   = 2 * time.Minute
	maxQuestions = 64 // calls of Approver.Ask that have not returned
)

// Approver decides on the targets that are refused only for want of their own allow rule.
type Approver struct {
	// Ask reports whether to allow a target. Once ctx has ended, its answer is ignored.
	Ask func(ctx context.Context, target hostrule.Target) bool
	// Allow follows a yes, and is to [Proxy.Add] the target's rule.
	Allow func(hostrule.Target) error
}

type questions struct {
	timeout time.Duration

	mu       sync.Mutex
	approver *Approver
	open     map[hostrule.Target]*question
	asking   int // counts a call that outlasts its question too
}

// question is shared by all the connections that wait for one target.
type question struct {
	asked   time.Time
	decided chan struct{}
	allowed bool // valid once decided is closed
}

// SetApprover makes later connections wait for a, where they would be refused.
func (p *Proxy) SetApprover(a Approver) {
	p.questions.mu.Lock()
	defer p.questions.mu.Unlock()
	p.questions.approver, p.questions.open = &a, map[hostrule.Target]*question{}
}

// approved reports whether a refused target has gained its rule, and waits for the answer if need be.
func (p *Proxy) approved(refused *refusedTarget, waits func(asked time.Time)) bool {
	// Any other remedy is for an address, which whoever runs the name's DNS has chosen.
	if refused.refusal.Remedy != refused.target.String() {
		return false
	}
	q, allowed := p.questionAbout(refused.target)
	if q == nil {
		return allowed
	}
	waits(q.asked)
	<-q.decided
	return q.allowed
}

// questionAbout returns the open question about target, or a new one, or else the outcome without one.
func (p *Proxy) questionAbout(target hostrule.Target) (_ *question, allowed bool) {
	all := &p.questions
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case all.open[target] != nil:
		return all.open[target], false
	case slices.Contains(p.currentRules().Allow, target.Rule()): // A yes has come since the refusal.
		return nil, true
	case all.approver == nil, all.asking >= maxQuestions, p.ctx.Err() != nil:
		return nil, false
	}
	q := &question{asked: time.Now(), decided: make(chan struct{})}
	all.open[target] = q
	all.asking++
	go func(a *Approver) {
		q.allowed = all.ask(p.ctx, a, target) && a.Allow(target) == nil
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.open, target)
		close(q.decided)
	}(all.approver)
	return q, false
}

// ask returns in time even if the approver does not.
func (all *questions) ask(ctx context.Context, a *Approver, target hostrule.Target) bool {
	ctx, cancel := context.WithTimeout(ctx, all.timeout)
	defer cancel()
	answer := make(chan bool, 1)
	go func() {
		yes := a.Ask(ctx, target)
		all.mu.Lock()
		defer all.mu.Unlock()
		all.asking--
		answer <- yes
	}()
	select {
	case yes := <-answer:
		return yes && ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// askable reports whether a name that the rules refuse is to get an address, so that a connection can follow.
func (p *Proxy) askable(name hostrule.Host) bool {
	p.questions.mu.Lock()
	asks := p.questions.approver != nil
	p.questions.mu.Unlock()
	_, isAddr := name.Addr()
	return asks && !isAddr && p.unlisted(name.String()) && !p.onlySearched(name)
}

// unlisted reports whether no rule allows the name, and none denies it on every port.
func (p *Proxy) unlisted(name string) bool {
	host, err := hostrule.ParseHost(name)
	refusal := p.currentRules().CheckName(host)
	return err != nil || refusal != nil && refusal.Remedy != ""
}

// onlySearched reports whether name looks like a resolver's try at another name, under a search
// domain. A resolver stops at the first address, and would never come to the name that was meant.
func (p *Proxy) onlySearched(name hostrule.Host) bool {
	stem := names.Stem(name.String(), p.config.Search)
	if stem == "" {
		return false
	}
	dots := strings.Count(stem, ".")
	listedUnder := func(domain string) bool {
		other, err := hostrule.ParseHost(stem + "." + domain)
		return err == nil && p.currentRules().ListsName(other)
	}
	return dots > 0 && dots < p.config.Ndots || !p.unlisted(stem) || slices.ContainsFunc(p.config.Search, listedUnder)
}
