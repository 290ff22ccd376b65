package proxy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/airlock/airlock/shared/fault"
)

// status is the code and the reason of a response that the proxy makes itself.
type status string

const (
	statusMalformed  status = "400 Bad Request"
	statusForbidden  status = "403 Forbidden"
	statusTimeout    status = "408 Request Timeout"
	statusTooLarge   status = "431 Request Header Fields Too Large"
	statusBadGateway status = "502 Bad Gateway"
	statusBusy       status = "503 Service Unavailable"
)

// failure is an error whose words are meant for the client.
type failure struct {
	status  status
	message string
	hint    string
}

func (f *failure) Error() string { return f.message }

func malformed(format string, args ...any) *failure {
	return &failure{status: statusMalformed, message: fmt.Sprintf(format, args...)}
}

func badGateway(format string, args ...any) *failure {
	return &failure{status: statusBadGateway, message: fmt.Sprintf(format, args...)}
}

// hasStatus reports whether err is a failure with that status.
func hasStatus(err error, want status) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.status == want
}

// answer sends a failure as the connection's last response. Any other error
// comes from a connection that has nobody left to tell.
func answer(client *stream, err error) {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return
	}
	var body strings.Builder
	fault.Say(&body, f.message)
	reason := string(f.status)
	if f.hint != "" {
		fault.Say(&body, "hint: "+f.hint)
		// Most clients discard the body of a refused CONNECT, but many print this line.
		reason += " (airlock: " + fault.Printable(f.hint) + ")"
	}
	_ = client.send(fmt.Sprintf("HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s", reason, body.Len(), &body))
}
