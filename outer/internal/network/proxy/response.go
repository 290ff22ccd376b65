package proxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
)

// A response is read as leniently as curl reads it, which net/http will not do.
// That is safe here: it is the only one on its connection, and is written anew.

// readResponse reads a head. The body is left in s, and Body says only whether there is one.
func readResponse(s *stream, to *http.Request) (*http.Response, error) {
	return readHead(s, func(in *bufio.Reader) (*http.Response, error) {
		lines := textproto.NewReader(in)
		line, err := lines.ReadLine()
		head := bytes.NewBufferString(line + "\r\n")
		for ; err == nil && line != "" && bytes.HasPrefix(head.Bytes(), []byte("HTTP/")); head.WriteString(mendField(line) + "\r\n") {
			line, err = lines.ReadLine()
		}
		if err != nil {
			return nil, err
		}
		return http.ReadResponse(bufio.NewReader(head), to)
	})
}

// mendField removes space before the colon, and the repeats from a list of equal lengths.
func mendField(line string) string {
	name, value, isField := strings.Cut(line, ":")
	if !isField || line[0] == ' ' || line[0] == '\t' {
		return line
	}
	if name = strings.TrimRight(name, " \t"); strings.EqualFold(name, "Content-Length") {
		value = strings.Join(slices.Compact(strings.Fields(strings.ReplaceAll(value, ",", " "))), ",")
	}
	return name + ":" + value
}

// readChunks copies the content of a chunked body, whose lines may end in a bare LF. It leaves the trailer.
func readChunks(to io.Writer, in *bufio.Reader) error {
	for {
		line, err := in.ReadSlice('\n')
		digits, _, _ := strings.Cut(string(line), ";")
		size, invalid := strconv.ParseUint(strings.TrimSpace(digits), 16, 63)
		if err != nil || invalid != nil || size == 0 {
			return errors.Join(err, invalid)
		}
		if _, err := io.CopyN(to, in, int64(size)); err != nil {
			return err
		}
		if end, err := in.ReadSlice('\n'); err != nil || len(bytes.TrimSpace(end)) > 0 {
			return errors.New("a chunk does not end where its size says")
		}
	}
}

func copyChunked(client, server *stream) error {
	chunks := httputil.NewChunkedWriter(client.conn)
	if err := readChunks(chunks, server.in); err != nil {
		return err // With no last chunk, the client sees that the body is incomplete.
	}
	trailer, err := readHead(server, func(in *bufio.Reader) (*http.Header, error) {
		fields, err := textproto.NewReader(in).ReadMIMEHeader()
		return (*http.Header)(&fields), err
	})
	if err != nil {
		return err
	}
	cleanTrailer(*trailer)
	return errors.Join(chunks.Close(), trailer.Write(client.conn), client.send("\r\n"))
}
