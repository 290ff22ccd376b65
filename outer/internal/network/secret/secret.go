// Package secret lets a sandbox use tokens that it never sees.
//
// Commands get a stand-in for each. On a connection to one of a secret's hosts,
// this package is the server that the client talks to, and a client of the real one:
//
//   - serve.go ends TLS, with a certificate from authority.go;
//   - forward.go puts the value into the request's headers;
//   - response.go and websocket.go take it out of what comes back, with forms.go, search.go and redact.go.
//
// The connection's target decides which values may be sent, and nothing in a request adds to them.
package secret

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
)

// Set is the secrets of one sandbox. A nil Set has none.
type Set struct {
	// Notice, unless it is nil, takes a line for the user. Each is said once.
	Notice func(string)

	secrets   []*secret
	forms     forms // of all the values
	roots     *roots
	authority *authority

	holdAll  atomic.Bool // see redactor.release
	inFlight atomic.Int32

	mu   sync.Mutex
	said map[string]bool
}

type secret struct {
	name, value, standIn string
	hosts                hostrule.Set
}

// Hosts returns the rules that the secrets add to those of --allow-host.
func Hosts(secrets ...policy.Secret) (rules []hostrule.Rule, _ error) {
	for _, s := range secrets {
		for _, text := range s.Hosts {
			rule, err := hostrule.Parse(text)
			if err != nil {
				return nil, fault.New(fault.PolicyInvalid, "--secret %s@%s: %v", s.Name, text, err).
					WithHint("write NAME@HOST or NAME@HOST:PORT; *.example.com covers the subdomains")
			}
			rules = append(rules, rule.WithLoopback()...)
		}
	}
	return rules, nil
}

// New takes the values from env, and reads the host's roots. With nothing wanted, it returns nil.
// The stand-ins follow from seed, for a client that remembers them, or are random if that is empty.
func New(wanted []policy.Secret, env environ.List, seed string) (*Set, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	s := &Set{said: map[string]bool{}}
	for _, each := range wanted {
		if err := s.add(each, env.Get(each.Name), cmp.Or(seed, rand.Text())); err != nil {
			return nil, err
		}
	}
	var err error
	s.roots = readRoots(env)
	s.authority, err = newAuthority()
	return s, err
}

func (s *Set) add(wanted policy.Secret, value, seed string) error {
	hosts, err := Hosts(wanted)
	switch {
	case err != nil:
		return err
	case value == "":
		return fault.New(fault.PolicyInvalid, "--secret %s: that variable is empty or not set", wanted.Name).
			WithHint("export %s where airlock is started", wanted.Name)
	case strings.ContainsFunc(value, func(r rune) bool { return r < 0x80 && isControl(byte(r)) }):
		return fault.New(fault.PolicyInvalid, "--secret %s: the value has a line end or another control byte, which no header can carry", wanted.Name).
			WithHint("remove that; or pass the variable in with --env %s", wanted.Name)
	}
	i := slices.IndexFunc(s.secrets, func(old *secret) bool { return old.name == wanted.Name })
	if i < 0 {
		added := &secret{name: wanted.Name, value: value, standIn: standInFor(value, seed+"="+wanted.Name)}
		i, s.secrets, s.forms = len(s.secrets), append(s.secrets, added), append(s.forms, formsOf(added)...)
	}
	s.secrets[i].hosts.Allow = append(s.secrets[i].hosts.Allow, hosts...)
	return nil
}

// standInLength is that of a GitHub token after its prefix, which some clients check.
const standInLength = 36

const standInMark = "airlock"

func standInFor(value, seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return knownPrefix(value) + (standInMark + base32.StdEncoding.EncodeToString(sum[:]))[:standInLength]
}

// HoldsStandIn reports whether text has something of the form of a stand-in.
func HoldsStandIn(text []byte) bool {
	const n = standInLength - len(standInMark)
	return slices.ContainsFunc(bytes.Split(text, []byte(standInMark))[1:], func(rest []byte) bool {
		return len(rest) >= n && len(bytes.TrimLeft(rest[:n], "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")) == 0
	})
}

// knownPrefix returns the start of value that says only what kind of token it is.
// Clients choose by it how to send one.
func knownPrefix(value string) (longest string) {
	for prefix := range strings.FieldsSeq(`ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gloas- npm_ pypi- hf_ dckr_pat_
		sk- sk-proj- sk-svcacct- sk-ant- sk-ant-api03- sk-ant-oat01- sk-or- sk-or-v1- gsk_ xai- pplx- AIza ya29.
		xoxb- xoxp- xoxa- xapp- sk_live_ sk_test_ rk_live_ rk_test_ dop_v1_ lin_api_ ntn_ sntrys_ sntryu_ hvs. SG.`) {
		if len(prefix) > len(longest) && len(value) > len(prefix) && strings.HasPrefix(value, prefix) {
			longest = prefix
		}
	}
	return longest
}

// StandIns returns NAME=STAND-IN for each secret.
func (s *Set) StandIns() (entries environ.List) {
	if s != nil {
		for _, each := range s.secrets {
			entries = append(entries, each.name+"="+each.standIn)
		}
	}
	return entries
}

// minConcealed keeps a short value from spoiling the text that happens to contain it.
const minConcealed = 8

// Conceal returns texts with the stand-ins in place of the values that env gives their variables.
func Conceal(texts []string, standIns, env environ.List) []string {
	var pairs []string
	valueOf := func(entry string) string {
		name, _, _ := strings.Cut(entry, "=")
		return env.Get(name)
	}
	// The longest goes first, since it may begin with another.
	for _, entry := range slices.SortedFunc(slices.Values(standIns), func(a, b string) int { return len(valueOf(b)) - len(valueOf(a)) }) {
		if _, standIn, _ := strings.Cut(entry, "="); len(valueOf(entry)) >= minConcealed {
			pairs = append(pairs, valueOf(entry), standIn)
		}
	}
	if len(pairs) == 0 {
		return texts
	}
	concealed, replacer := make([]string, len(texts)), strings.NewReplacer(pairs...)
	for i, text := range texts {
		concealed[i] = replacer.Replace(text)
	}
	return concealed
}

// Covers reports whether any secret is for target.
func (s *Set) Covers(target hostrule.Target) bool { return s != nil && len(s.at(target)) > 0 }

// at returns the secrets that are for any of the targets.
func (s *Set) at(targets ...hostrule.Target) (found []*secret) {
	for _, each := range s.secrets {
		if slices.ContainsFunc(targets, each.hosts.Lists) {
			found = append(found, each)
		}
	}
	return found
}

// maxNotices bounds the lines that a sandbox can cause.
const maxNotices = 20

// Withheld tells the user why no secret was sent to target.
func (s *Set) Withheld(target hostrule.Target, why string) {
	line := s.forms.redactText(fmt.Sprintf("no secret was sent to %s: %s", target, why))
	s.mu.Lock()
	isNew := !s.said[line] && len(s.said) < maxNotices
	if isNew {
		s.said[line] = true
	}
	s.mu.Unlock()
	if isNew && s.Notice != nil {
		s.Notice(line)
	}
}
