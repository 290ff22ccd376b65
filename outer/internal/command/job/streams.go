//go:build linux

package job

import (
	"cmp"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// streams are the descriptors that a command gets. A file is passed as it is
// wherever that is safe, so that bytes and errors are as on the host.
type streams struct {
	fds, targets []int
	own          []int // those of fds that were made here
	terminal     *terminal.Terminal
	screen       *copier  // from the command's terminal, once it has one
	headless     *os.File // the master side of a terminal that has no real one behind it
	dropUnread   bool
	copiers      []*copier
	stdin        *os.File // where standard input is copied to, if it is
	input        input    // and from
}

func (s *streams) connect(spec Spec, defaults *Defaults, signals terminal.Signals) error {
	if s.dropUnread = spec.DropUnread; spec.Terminal == nil {
		if err := s.connectStandard(spec, defaults, signals); err != nil {
			return err
		}
	}
	for _, fd := range spec.KeepFDs {
		if reopensGuarded(fd, defaults) {
			return unpassable(fd, "it is open on a protected file, which could be reopened through it")
		}
		if err := s.pass(fd, fd); err != nil {
			return err
		}
	}
	return nil
}

func (s *streams) connectStandard(spec Spec, defaults *Defaults, signals terminal.Signals) error {
	standard := [3]int{descriptorOf(spec.Stdin), descriptorOf(spec.Stdout), descriptorOf(spec.Stderr)}
	var onTerminal []int
	if s.terminal = terminal.Find(standard, signals); s.terminal != nil {
		onTerminal = s.terminal.Streams()
	}
	for target, stream := range []any{spec.Stdin, spec.Stdout, spec.Stderr} {
		var err error
		switch fd := standard[target]; {
		case slices.Contains(onTerminal, target):
		case stream == nil:
			err = s.passNull(target)
		case target == 0 && (fd < 0 || reopensGuarded(fd, defaults)):
			err = s.pipeIn(spec.Stdin)
		case target == 0, fd >= 0 && !terminal.Is(fd) && (!defaults.StayUp || isDevice(fd)):
			err = s.pass(fd, target)
		case target == 2 && len(s.copiers) == 1 && sameStream(spec.Stdout, spec.Stderr):
			s.add(s.fds[len(s.fds)-1], 2) // One pipe keeps their order.
		default:
			// What stays up must not hold the caller's pipe, whose end the caller waits for.
			// And through a second terminal, the command could read what is typed there.
			err = s.pipeOut(stream.(io.Writer), target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func descriptorOf(stream any) int {
	if file, ok := stream.(*os.File); ok && file != nil {
		return int(file.Fd())
	}
	return -1
}

func isDevice(fd int) bool {
	entry, err := hostfs.Fstat(fd)
	return err == nil && entry.Mode&unix.S_IFMT == unix.S_IFCHR
}

func sameStream(a, b io.Writer) bool {
	if x, y := descriptorOf(a), descriptorOf(b); x >= 0 && y >= 0 {
		return hostfs.SameFile(x, y)
	}
	return reflect.ValueOf(a).Comparable() && a == b
}

// reopensGuarded reports whether fd would let a protected file be written.
// /proc/self/fd reopens it through the host's mount, and Landlock allows
// whatever lies in a writable grant.
func reopensGuarded(fd int, defaults *Defaults) bool {
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || flags&unix.O_ACCMODE != unix.O_RDONLY || len(defaults.Guarded) == 0 {
		return false
	}
	if entry, err := hostfs.Fstat(fd); err == nil && !entry.IsRegular() {
		return false
	}
	name, err := os.Readlink(hostfs.OfFD(fd))
	return err != nil || slices.ContainsFunc(defaults.Guarded, func(guarded string) bool { return plan.Within(name, guarded) })
}

func (s *streams) pass(fd, target int) error {
	entry, err := hostfs.Fstat(fd)
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	switch {
	case err != nil:
		return unpassable(target, "it is not open")
	case entry.IsDir() || flags&unix.O_PATH != 0:
		return unpassable(target, "it is a folder or a bare path, which would lead out of the sandbox")
	}
	s.add(fd, target)
	return nil
}

func unpassable(fd int, why string) error {
	return fault.New(fault.PolicyInvalid, "cannot pass descriptor %d: %s", fd, why).WithHint("pass a pipe or an ordinary file, or grant the path with --read")
}

func (s *streams) add(fd, target int) {
	s.fds, s.targets = append(s.fds, fd), append(s.targets, target)
}

func (s *streams) passNull(target int) error {
	fd, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: os.DevNull, Err: err}
	}
	s.own = append(s.own, fd)
	s.add(fd, target)
	return nil
}

// pipe gives the command one end of a new pipe, and returns the other.
func (s *streams) pipe(target int) (*os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	ours, theirs := ends[0], ends[1]
	if target == 0 {
		ours, theirs = theirs, ours
	}
	s.own = append(s.own, theirs)
	s.add(theirs, target)
	return pollable(ours), nil
}

func pollable(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // It cannot fail on an open descriptor.
	return os.NewFile(uintptr(fd), "the command's stream")
}

func (s *streams) pipeIn(from io.Reader) (err error) {
	s.input.from = from
	s.stdin, err = s.pipe(0)
	return err
}

// startInput follows the command's start, so that a failed start consumes nothing.
func (s *streams) startInput() {
	switch {
	case s.input.from == nil:
	case s.headless != nil:
		go typeInto(s.headless, &s.input)
	default:
		go func() {
			_, _ = io.Copy(s.stdin, &s.input) // The command need not read it all.
			_ = s.stdin.Close()
		}()
	}
}

// input is the caller's Reader, and keeps its error for Wait.
type input struct {
	from    io.Reader // nil unless it has to be copied
	failure atomic.Value
}

func (in *input) Read(buf []byte) (int, error) {
	n, err := in.from.Read(buf)
	if err != nil && err != io.EOF {
		in.failure.Store(err)
	}
	return n, err
}

func (s *streams) pipeOut(to io.Writer, target int) error {
	from, err := s.pipe(target)
	if err == nil {
		s.copiers = append(s.copiers, startCopier(to, from, s.dropUnread || descriptorOf(to) >= 0))
	}
	return err
}

func (s *streams) attach(master int) {
	file := pollable(master)
	s.screen = startCopier(s.terminal.Attach(file), file, true)
	s.copiers = append(s.copiers, s.screen)
}

// stopped stops this process along with the command, but first shows what an editor prints to tidy the screen.
func (s *streams) stopped(sig unix.Signal) *control.Resume {
	s.screen.catchUp(false, nil)
	return s.terminal.Stopped(sig)
}

// finish copies what the command has written, and returns the descriptors that
// other processes may still write to. A command that was killed had no chance
// to reset the screen.
func (s *streams) finish(giveUp <-chan struct{}, killed bool) (leftover []int, err error) {
	_ = s.stdin.Close()
	if s.screen != nil {
		s.terminal.StopInput()
		defer s.terminal.Restore()
	}
	for _, c := range s.copiers {
		fd, failure := c.finish(giveUp)
		if err = errors.Join(err, failure); fd >= 0 {
			leftover = append(leftover, fd)
		}
		if c == s.screen && killed && failure == nil {
			s.terminal.ResetScreen()
		}
	}
	inputErr, _ := s.input.failure.Load().(error)
	return leftover, cmp.Or(err, inputErr)
}
