package proxy

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// upstreamError says what is wrong with the caller's proxy. It is the only kind
// of cause that a client is told, and is never built from the proxy's URL or
// from text that the proxy sent: either may hold the credentials.
type upstreamError string

const (
	errURL         upstreamError = "is not a valid URL; special characters in a password need percent-encoding"
	errScheme      upstreamError = "is not an http://, socks5:// or socks5h:// URL; TLS to a proxy is not supported"
	errUnreachable upstreamError = "could not be reached"
	errProtocol    upstreamError = "gave no valid answer"
	errCredentials upstreamError = "did not accept the credentials, or wants some"
)

func (e upstreamError) Error() string { return string(e) }

// upstream is a proxy that the caller's environment names.
type upstream struct {
	variable string
	unusable error // reported when it is needed: going direct instead would bypass it

	address string
	socks   bool
	user    *url.Userinfo
}

// readUpstream returns nil if the variable is not set.
func readUpstream(environ []string, variable string) *upstream {
	variable, text := eitherCase(environ, variable)
	if text == "" {
		return nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u := &upstream{variable: variable}
	switch parsed, err := url.Parse(text); {
	// An @ after the host means that part of a password was taken for the host.
	case err != nil, parsed.Hostname() == "", strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@"):
		u.unusable = errURL
	case parsed.Scheme == "http":
		u.address, u.user = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "80")), parsed.User
	case parsed.Scheme == "socks5", parsed.Scheme == "socks5h":
		u.address, u.user = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "1080")), parsed.User
		u.socks = true
	default:
		u.unusable = errScheme
	}
	return u
}

func (u *upstream) failed(err error) error {
	cause, ok := err.(upstreamError) //nolint:errorlint // A wrapper's words are not known to be safe.
	if !ok {
		cause = errProtocol
	}
	return badGateway("the proxy in the host's %s %s", u.variable, cause)
}

func (u *upstream) hasCredentials() bool { return u != nil && u.user != nil }

func (u *upstream) token() string {
	password, _ := u.user.Password()
	return base64.StdEncoding.EncodeToString([]byte(u.user.Username() + ":" + password))
}

func (u *upstream) authorization() fields {
	if !u.hasCredentials() {
		return nil
	}
	return fields{{"Proxy-Authorization", "Basic " + u.token()}}
}

// redact returns an error response with a note in place of its body. A proxy's
// error pages may quote the request, credentials and all, and cannot be told
// from the server's own.
func (u *upstream) redact(resp *response) string {
	const note = "airlock: this error's body is withheld: it may quote the credentials of the host's proxy\n"
	safe := response{code: resp.code, reason: "Error"}
	safe.fields = slices.DeleteFunc(resp.fields.endToEnd(), func(f field) bool {
		return strings.HasPrefix(strings.ToLower(f.name), "content-") || strings.Contains(f.value, u.token())
	})
	return safe.head(fields{
		{"Content-Type", "text/plain"}, {"Content-Length", strconv.Itoa(len(note))}, {"Connection", "close"},
	}) + note
}
