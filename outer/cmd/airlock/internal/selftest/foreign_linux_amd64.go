package selftest

import "golang.org/x/sys/unix"

func getpid386() int32

func foreignCall() error {
	if result := getpid386(); result < 0 {
		return unix.Errno(-result)
	}
	return nil
}
