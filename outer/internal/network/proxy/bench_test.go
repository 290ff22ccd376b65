package proxy

import (
	"io"
	"net/http"
	"strconv"
	"testing"
)

func BenchmarkDownload(b *testing.B) {
	const size = 1 << 30
	w := newTestNetwork(b)
	block := make([]byte, 128<<10)
	server := w.web(func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Length", strconv.Itoa(size))
		for range size / len(block) {
			_, _ = rw.Write(block)
		}
	})
	proxy := w.proxy(server)
	run := func(name string, open func() *peer) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			sink := make([]byte, len(block))
			for b.Loop() {
				client := open().say("GET http://" + server + "/ HTTP/1.1|Host: x||")
				_, err := http.ReadResponse(client.in, nil) //nolint:bodyclose // The body is read from the socket.
				for left := size; left > 0 && err == nil; left -= len(sink) {
					_, err = io.ReadFull(client.in, sink)
				}
				check(b, err)
			}
		})
	}
	run("direct", func() *peer { return w.client(server) })
	run("tunnel", func() *peer { return w.client(proxy).connect(server) })
	run("plain", func() *peer { return w.client(proxy) })
}
