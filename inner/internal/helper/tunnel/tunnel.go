//go:build linux

// Package tunnel is ssh's ProxyCommand: it joins its standard streams to a
// host through the sandbox's proxy, which decides whether the host is allowed.
package tunnel

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// Run takes the proxy's port, then the host and port to reach.
func Run(args []string) error {
	if len(args) != 3 {
		return fault.New(fault.PolicyInvalid, "%s takes PROXYPORT HOST PORT", handoff.ProxyConnect)
	}
	target := args[1] + ":" + args[2]
	if strings.Contains(args[1], ":") {
		target = "[" + args[1] + "]:" + args[2]
	}
	if strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' }) {
		return fault.New(fault.PolicyInvalid, "%q is not a host and a port", target)
	}
	fd, err := dialProxy(args[0])
	if err != nil {
		return fmt.Errorf("cannot reach the sandbox's proxy: %w", err)
	}
	proxy := os.NewFile(uintptr(fd), "proxy")
	if _, err := fmt.Fprintf(proxy, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target); err != nil {
		return err
	}

	answer := bufio.NewReader(proxy)
	status, err := answer.ReadString('\n')
	for line := status; err == nil && line != "\r\n"; {
		line, err = answer.ReadString('\n')
	}
	if err != nil {
		return fmt.Errorf("the sandbox's proxy did not answer: %w", err)
	}
	if _, code, _ := strings.Cut(status, " "); !strings.HasPrefix(code, "200") {
		reason, _ := io.ReadAll(answer)
		return fault.New(fault.SetupFailed, "cannot reach %s: %s", target, strings.TrimSpace(code)).
			WithHint("%s", strings.Join(strings.Fields(string(reason)), " "))
	}

	go func() {
		_, _ = io.Copy(proxy, os.Stdin) // A broken stream shows in the other direction.
		_ = unix.Shutdown(fd, unix.SHUT_WR)
	}()
	_, err = io.Copy(struct{ io.Writer }{os.Stdout}, answer)
	return err
}

func dialProxy(port string) (int, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return -1, err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	return fd, unix.Connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(number)})
}
