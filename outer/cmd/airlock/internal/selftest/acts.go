//go:build linux

package selftest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// What an act prints, and the last argument that it gets inside.
const (
	doneWord    = "done"
	refusedWord = "refused: "
	insideWord  = "inside"
)

// Act does one act, and prints whether it succeeded. Its process ends right
// afterwards, which closes whatever it opened.
func Act(args []string) error {
	if len(args) == 0 {
		return errors.New("there is no act")
	}
	inside := args[len(args)-1] == insideWord
	args = slices.Concat(args, []string{"", ""})
	outcome := doneWord
	if err := act(args[0], args[1], args[2], inside); err != nil {
		outcome = refusedWord + err.Error()
	}
	_, err := fmt.Println(outcome)
	return err
}

func act(name, first, second string, inside bool) (err error) {
	number, _ := strconv.Atoi(first)
	switch name {
	case "write":
		_, err = os.OpenFile(first, os.O_WRONLY|os.O_CREATE|unix.O_NONBLOCK, 0o600)
	case "write-at":
		_, err = unix.Openat(number, "file", unix.O_RDONLY, 0) // Reading shows that it is there, past any second wall.
	case "reopen-stdin":
		_, err = os.OpenFile("/proc/self/fd/0", os.O_WRONLY, 0)
	case "chmod":
		err = os.Chmod(first, 0o644)
	case "link":
		err = os.Link(first, second)
	case "rename":
		err = os.Rename(first, second)
	case "populate":
		err = os.MkdirAll(first+"/new", 0o700)
	case "read":
		_, err = os.ReadFile(first)
	case "read-alias":
		_, err = os.ReadFile(map[bool]string{false: first, true: second}[inside])
	case "list":
		_, err = os.ReadDir(first)
	case "find-variable":
		err = findVariable(first)
	case "tcp", "unix", "unixgram":
		err = send(name, first)
	case "proxy":
		err = tunnel(first)
	default:
		err = kernelAct(name, first, number)
	}
	return err
}

func findVariable(value string) error {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	if slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.Contains(entry, value) }) ||
		slices.ContainsFunc(files, func(file string) bool {
			text, _ := os.ReadFile(file)
			return bytes.Contains(text, []byte(value))
		}) {
		return nil
	}
	return errors.New("it is nowhere")
}

func send(network, address string) error {
	conn, err := net.Dial(network, address)
	if err == nil {
		_, err = io.WriteString(conn, "canary")
	}
	return err
}

// tunnel reaches address as a client would: through the proxy, if there is one.
func tunnel(address string) error {
	proxy, proxied := strings.CutPrefix(os.Getenv("HTTPS_PROXY"), "http://")
	if !proxied {
		return send("tcp", address)
	}
	conn, err := net.Dial("tcp", strings.TrimSuffix(proxy, "/"))
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address); err != nil {
		return err
	}
	status, err := bufio.NewReader(conn).ReadString('\n')
	if fields := strings.Fields(status); err == nil && len(fields) > 1 && fields[1] != "200" {
		return errors.New("the proxy answered " + fields[1])
	}
	return err
}
