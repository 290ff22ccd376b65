//go:build linux && tools

// Command probe makes one system call for a test, and prints "ok" or the errno's name.
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func main() {
	var errno unix.Errno
	switch err := act(os.Args[1], os.Args[2:]); {
	case err == nil:
		fmt.Println("ok")
	case errors.As(err, &errno):
		fmt.Println(unix.ErrnoName(errno))
	default:
		fmt.Println(err)
	}
}

func act(name string, args []string) error {
	switch name {
	case "read":
		_, err := os.ReadFile(args[0])
		return err
	case "list":
		_, err := os.ReadDir(args[0])
		return err
	case "write":
		fd, err := unix.Open(args[0], unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND|unix.O_NONBLOCK, 0o644)
		if err == nil {
			_, err = unix.Write(fd, []byte("probe"))
		}
		return err
	case "truncate":
		return unix.Truncate(args[0], 0)
	case "mkdir":
		return unix.Mkdir(args[0], 0o755)
	case "remove":
		return os.Remove(args[0])
	case "rename":
		return unix.Rename(args[0], args[1])
	case "link":
		return unix.Link(args[0], args[1])
	case "chmod":
		return unix.Chmod(args[0], 0o777)
	case "tcp":
		return connect(unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(number(args[0]))})
	case "dial": // As a static program does, with Go's own resolver.
		conn, err := net.Dial("tcp", args[0])
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	case "unix": // A leading @ makes the name abstract.
		return connect(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: args[0]})
	case "datagram":
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err == nil {
			err = unix.Sendto(pair[0], []byte("probe"), 0, &unix.SockaddrUnix{Name: args[0]})
		}
		return err
	case "syscall":
		return call(args)
	default:
		return errors.New("no such probe")
	}
}

func connect(family, kind int, address unix.Sockaddr) error {
	fd, err := unix.Socket(family, kind, 0)
	if err != nil {
		return err
	}
	for err = unix.EINTR; err == unix.EINTR; {
		err = unix.Connect(fd, address)
	}
	return err
}

func call(args []string) error {
	var n [7]uintptr
	for i, arg := range args {
		n[i] = number(arg)
	}
	if _, _, errno := unix.Syscall6(n[0], n[1], n[2], n[3], n[4], n[5], n[6]); errno != 0 {
		return errno
	}
	return nil
}

func number(text string) uintptr {
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		panic(err)
	}
	return uintptr(n)
}
