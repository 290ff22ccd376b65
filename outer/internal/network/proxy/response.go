package proxy

import (
	"bufio"
	"strconv"
	"strings"
)

const (
	codeSwitching   = 101
	codeNoContent   = 204
	codeNotModified = 304
	codeProxyAuth   = 407
)

// response is the head of a server's response.
type response struct {
	version string
	code    int
	reason  string
	fields  fields
}

func readResponse(in *bufio.Reader) (*response, error) {
	lines := lineReader{in: in}
	line, err := lines.line()
	if err != nil {
		return nil, err
	}
	version, rest, _ := strings.Cut(line, " ")
	digits, reason, _ := strings.Cut(rest, " ")
	code, err := strconv.Atoi(digits)
	if err != nil || len(digits) != 3 || code < 100 || (version != http10 && version != http11) {
		return nil, malformed("the status line is not HTTP/1.1 CODE REASON")
	}
	r := &response{version: version, code: code, reason: reason}
	if r.fields, err = lines.fields(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *response) isInterim() bool { return r.code < 200 && r.code != codeSwitching }
func (r *response) isSuccess() bool { return r.code/100 == 2 }
func (r *response) isError() bool   { return r.code >= 400 }

func (r *response) hasBody(method string) bool {
	return method != "HEAD" && r.code != codeNoContent && r.code != codeNotModified
}

// head is the response as it is sent on, with the proxy's own fields added.
func (r *response) head(own fields) string {
	return formatHead(http11+" "+strconv.Itoa(r.code)+" "+r.reason, r.fields.endToEnd(), own)
}
