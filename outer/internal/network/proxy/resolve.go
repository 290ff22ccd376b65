package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// upstreamLookupTimeout is short because a host behind a proxy often has no DNS.
const upstreamLookupTimeout = time.Second

// resolve returns the addresses of a target. It returns a refusal for a short
// name that could only be a denied one under a search domain.
func (p *Proxy) resolve(ctx context.Context, r route) (addrs []netip.Addr, _ *hostrule.Refusal, err error) {
	if addr, ok := r.target.Host.Addr(); ok {
		return []netip.Addr{addr}, nil, nil
	}
	if r.via != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, upstreamLookupTimeout)
		defer cancel()
	}
	name := r.target.Host.String()
	candidates, refusal := p.expansions(r.target)
	if refusal == nil {
		addrs, err = p.network.lookup(ctx, name)
		return addrs, nil, err
	}

	// The resolver would try the denied name too, so the search is made here.
	if addrs = p.network.listedAddrs(ctx, name); len(addrs) > 0 {
		return addrs, nil, nil
	}
	if strings.Contains(name, ".") {
		candidates, refusal = slices.Insert(candidates, 0, name), nil // It was most likely meant as it stands.
	} else {
		candidates = append(candidates, name)
	}
	for _, candidate := range candidates {
		if addrs, err = p.network.lookup(ctx, candidate+"."); err == nil {
			return addrs, nil, nil
		} else if !isNotFound(err) {
			break
		}
	}
	return nil, refusal, err
}

// expansions returns t's name under each search domain, less those that are
// denied, and the refusal of one of those. It returns nothing if there is no deny rule.
func (p *Proxy) expansions(t hostrule.Target) (permitted []string, refusal *hostrule.Refusal) {
	rules := p.currentRules()
	if len(rules.Deny) == 0 {
		return nil, nil
	}
	for _, domain := range p.network.searchDomains() {
		host, err := hostrule.ParseHost(t.Host.String() + "." + domain)
		if denied := rules.Denied(hostrule.Target{Host: host, Port: t.Port}); denied != nil {
			refusal = denied
		} else if err == nil {
			permitted = append(permitted, host.String())
		}
	}
	return permitted, refusal
}

// exists looks up a name that the rules allow on some port.
func (p *Proxy) exists(name hostrule.Host) (bool, error) {
	found, refusal, err := p.find(name)
	if refusal != nil {
		p.report(name, name.String(), refusal)
	}
	return found, err
}

func (p *Proxy) find(name hostrule.Host) (bool, *hostrule.Refusal, error) {
	r := route{target: hostrule.Target{Host: name}}
	r.via = p.upstreams.choose(r.target, rawTCP)
	onlyUpstreamKnows := r.via != nil && p.currentRules().ListsName(name)
	if onlyUpstreamKnows && !p.hidesFullName(name) {
		return true, nil, nil
	}
	ctx, cancel := context.WithTimeout(p.ctx, connectTimeout)
	defer cancel()
	_, refusal, err := p.resolve(ctx, r)
	if err != nil && (refusal != nil || onlyUpstreamKnows || isNotFound(err)) {
		return false, refusal, nil
	}
	return err == nil, nil, err
}

// hidesFullName reports whether name is a working name with a search domain added.
// A resolver may try that first, and stops if it is told that it exists.
func (p *Proxy) hidesFullName(name hostrule.Host) bool {
	return slices.ContainsFunc(p.config.Search, func(domain string) bool {
		stem, under := strings.CutSuffix(name.String(), "."+strings.TrimSuffix(domain, "."))
		full, err := hostrule.ParseHost(stem)
		if !under || err != nil || !strings.Contains(stem, ".") || p.currentRules().CheckName(full) != nil {
			return false
		}
		found, _, _ := p.find(full)
		return found
	})
}

func isNotFound(err error) bool {
	failed, ok := errors.AsType[*net.DNSError](err)
	return ok && failed.IsNotFound
}
