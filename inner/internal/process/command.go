//go:build linux

package process

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// Exec replaces this process with the command, and returns only on failure.
func Exec(argv, env []string) error {
	return run(argv, env, "", func(path string, argv []string) error {
		return syscall.Exec(path, argv, env)
	})
}

// Start starts the command as a child of the calling thread, whose Landlock
// domain and filters it inherits. The command has no descriptors but fds.
func Start(cmd *control.Spawn, fds []int, sys *syscall.SysProcAttr) (pid int, err error) {
	files, err := fileTable(fds, cmd.Targets)
	if err != nil {
		return 0, err
	}
	// ForkExec would report this just as it reports a missing program.
	if cmd.Dir != "" {
		if err := unix.Access(cmd.Dir+"/.", unix.X_OK); err != nil {
			return 0, fault.New(fault.PolicyInvalid, "cannot start in %s: %v", cmd.Dir, err).
				WithHint("give --chdir a folder that exists inside the sandbox; it grants nothing by itself")
		}
	}
	err = run(cmd.Argv, cmd.Env, cmd.Dir, func(path string, argv []string) (err error) {
		pid, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Files: files, Sys: sys})
		return err
	})
	return pid, err
}

// fileTable lays fds out by their target numbers, for ForkExec.
func fileTable(fds, targets []int) ([]uintptr, error) {
	if len(fds) != len(targets) {
		return nil, fmt.Errorf("received %d descriptors for %d numbers", len(fds), len(targets))
	}
	const closed = ^uintptr(0)
	table := []uintptr{closed, closed, closed}
	for i, target := range targets {
		if target < 0 || target >= 1<<20 {
			return nil, fmt.Errorf("descriptor %d is out of range", target)
		}
		for len(table) <= target {
			table = append(table, closed)
		}
		table[target] = uintptr(fds[i])
	}
	return table, nil
}

// run finds the program as execvp does, and hands it to exec.
func run(argv, env []string, dir string, exec func(path string, argv []string) error) error {
	if len(argv) == 0 {
		return fault.New(fault.PolicyInvalid, "there is no command to run")
	}
	path, err := lookPath(argv[0], env, dir)
	if err == nil {
		err = exec(path, argv)
	}
	if err == unix.ENOEXEC { // A script without a #! line.
		err = exec("/bin/sh", append([]string{"sh", path}, argv[1:]...))
	}
	switch err {
	case nil:
		return nil
	case unix.ENOENT, unix.ENOTDIR:
		return fault.New(fault.CommandNotFound, "%s: command not found", argv[0])
	case unix.EAGAIN, unix.ENOMEM, unix.EMFILE, unix.EBADF, unix.EINVAL, unix.E2BIG:
		return fault.New(fault.SetupFailed, "cannot start %s: %v", argv[0], err)
	default:
		return fault.New(fault.CommandNotExecutable, "%s: cannot execute: %v", argv[0], err)
	}
}

func lookPath(name string, env []string, dir string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := defaultPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
			break
		}
	}
	failure := unix.ENOENT
	for folder := range strings.SplitSeq(search, ":") {
		path := filepath.Join(folder, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		var st unix.Stat_t
		if unix.Stat(path, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		if unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
		failure = unix.EACCES
	}
	return "", failure
}
