package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/airlock/airlock/shared/fault"
)

// failure is an error that is sent to the client as an HTTP response.
type failure struct {
	status  int
	message string
	hint    string
	cause   error
}

func (f *failure) Unwrap() error { return f.cause }

func (f *failure) because(cause error) *failure {
	f.cause = cause
	return f
}

func (f *failure) Error() string { return f.message }

func failf(status int, format string, args ...any) *failure {
	return &failure{status: status, message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *failure {
	return failf(http.StatusBadRequest, format, args...)
}

func badGateway(format string, args ...any) *failure {
	return failf(http.StatusBadGateway, format, args...)
}

// hasStatus reports whether err is a failure with that status.
func hasStatus(err error, status int) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.status == status
}

// sendFailure sends a failure as the connection's last response. Any other
// error means that the client has gone.
func sendFailure(client *stream, err error) {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return
	}
	var body strings.Builder
	fault.Say(&body, f.message)
	reason := http.StatusText(f.status)
	if f.hint != "" {
		fault.Say(&body, "hint: "+f.hint)
		// Most clients discard the body of a refused CONNECT, but many print the status line.
		reason += " (airlock: " + f.hint + ")"
	}
	_ = client.send(textResponse(f.status, reason, http.Header{}, body.String()))
}

// textResponse is a whole response, after which the connection closes.
func textResponse(status int, reason string, header http.Header, body string) string {
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Connection", "close")
	return responseHead(status, reason, header) + body
}
