package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// route is the decision on a permitted target: how to reach it.
type route struct {
	target hostrule.Target
	judged hostrule.Target // its spelling for the rules and the report
	via    *upstream       // nil to dial addrs directly
	addrs  []netip.Addr    // each one checked
}

// traffic is what a connection is for.
type traffic int

const (
	rawTCP      traffic = iota // CONNECT and SOCKS
	plainHTTP                  // one request and its response
	httpUpgrade                // a request after which the protocol may change
)

// refusedTarget is a refusal that has not been reported yet.
type refusedTarget struct {
	target  hostrule.Target
	refusal *hostrule.Refusal
}

func (r *refusedTarget) Error() string { return r.refusal.Reason }

// route applies the rules to a target and to each of its addresses.
func (p *Proxy) route(ctx context.Context, spellings []hostrule.Target, kind traffic) (route, error) {
	rules := p.currentRules()
	target := decisive(rules, spellings)
	// The name comes first: a lookup alone carries data to whoever runs its DNS.
	if refusal := rules.Check(target); refusal != nil {
		return route{}, &refusedTarget{target, refusal}
	}
	r := route{target: spellings[0], judged: target}
	if p.upstreams.choose(target, kind) != nil { // NO_PROXY may list either spelling.
		r.via = p.upstreams.choose(r.target, kind)
	}
	addrs, refused, err := p.resolve(ctx, r)
	switch {
	case refused != nil:
		return route{}, &refusedTarget{target, refused}
	case err != nil && r.via != nil && rules.Lists(target):
		return r, nil // Only the upstream proxy knows this name.
	case err != nil && r.via != nil:
		return route{}, &refusedTarget{target, &hostrule.Refusal{Reason: "this host cannot resolve it to see that it is public", Remedy: target.String()}}
	case err != nil:
		return route{}, badGateway("could not resolve %s: %v", target.Host, err)
	}
	own, err := p.network.ownAddrs()
	if err != nil {
		return route{}, badGateway("could not list this host's addresses to keep them closed: %v", err)
	}
	for _, addr := range addrs {
		switch refusal := cmp.Or(p.deniedByName(rules, addr, target.Port), rules.CheckAddr(target, addr, own)); {
		case refusal == nil:
			r.addrs = append(r.addrs, addr.Unmap())
		case refused == nil, refused.Remedy == "":
			refused = refusal
		}
	}
	// Another proxy picks the address itself, so there all of them must pass.
	if refused != nil && (len(r.addrs) == 0 || r.via != nil) {
		return route{}, &refusedTarget{target, refused}
	}
	return r, nil
}

func (p *Proxy) report(host hostrule.Host, target string, refusal *hostrule.Refusal) Denial {
	denial := Denial{Target: target, Host: host.String(), Rule: refusal.Reason}
	if refusal.Remedy != "" {
		denial.Allow = []string{"--allow-host", refusal.Remedy}
	}
	if p.config.OnDenial != nil {
		p.config.OnDenial(denial)
	}
	return denial
}

// deny reports a refusal to the caller and returns the client's error.
func (p *Proxy) deny(target hostrule.Target, refusal *hostrule.Refusal) error {
	hint := "remove " + refusal.Reason
	if denial := p.report(target.Host, target.String(), refusal); denial.Allow != nil {
		hint = "allow it with " + shellquote.Join(denial.Allow...)
	}
	message := fmt.Sprintf("refused to connect to %s: %s", target, refusal.Reason)
	return &failure{status: http.StatusForbidden, message: message, hint: hint}
}
