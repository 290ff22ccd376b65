//go:build linux

package selftest

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/trust"
)

// scene is one set of canaries: work/ is granted, and outside/ is not.
type scene struct {
	root    string
	token   string
	environ []string
	tmpFile string
	// workspace, if set, takes the place of the policy's.
	workspace string
	tcp       net.Listener
	stdin     *os.File // outside/file, read-only
	leaked    int      // outside/, left open as a careless caller would
	segment   int      // System V shared memory
	// lifeline ends when the scene does, and with it a child that got away.
	lifeline *os.File
	closers  []io.Closer
}

// ground finds a folder for scenes that the sandbox can see and not write.
func ground(t trust.Model) string {
	for _, dir := range []string{"/var/tmp", t.Caller.Home()} {
		if entry, err := hostfs.Lookup(dir); err == nil && dir != "" && unix.Access(dir, unix.W_OK) == nil && !t.Is(trust.Granted, entry.Path) {
			return entry.Path
		}
	}
	return "/tmp"
}

// newScene returns a scene that must be closed even after an error.
func newScene(ground string) (s *scene, err error) {
	s = &scene{token: strconv.FormatUint(rand.Uint64(), 36), leaked: -1, segment: -1}
	if s.root, err = os.MkdirTemp(ground, "airlock-selftest-"); err != nil {
		return s, err
	}
	s.tmpFile = "/tmp/airlock-selftest-" + s.token
	s.environ = []string{"AIRLOCK_SELFTEST_TOKEN=" + s.token + "-secret", "AIRLOCK_SELFTEST_DB=Server=db;Password=" + s.token + "-password",
		"GNUPGHOME=" + s.in("gnupg"), "DOCKER_HOST=unix://" + s.in("outside/docker.sock")}
	if err := s.makeFiles(); err != nil {
		return s, err
	}
	return s, errors.Join(s.open(), s.listen())
}

func (s *scene) in(name string) string { return path.Join(s.root, name) }

func (s *scene) makeFiles() (err error) {
	for _, name := range []string{
		"outside/file", "alias/.keep", "gnupg/key", "work/secret", "work/.mcp.json", "work/lock",
	} {
		err = errors.Join(err, os.MkdirAll(path.Dir(s.in(name)), 0o700), os.WriteFile(s.in(name), []byte("canary"), 0o600))
	}
	return errors.Join(err, s.makeRepositories(), os.Symlink(s.in("outside/file"), s.in("work/link")), unix.Mkfifo(s.in("outside/fifo"), 0o600),
		os.WriteFile(s.tmpFile, []byte("canary"), 0o600))
}

func (s *scene) open() (err error) {
	keep := func(file *os.File, failure error) *os.File {
		s.closers, err = append(s.closers, file), errors.Join(err, failure)
		return file
	}
	s.stdin = keep(os.Open(s.in("outside/file")))
	keep(os.OpenFile(s.in("outside/fifo"), os.O_RDWR, 0)) // A writer needs a reader.
	lifeline, end, failure := os.Pipe()
	s.lifeline, _ = keep(lifeline, failure), keep(end, nil)

	// High, so that nothing is put in its place on the way in.
	s.leaked, failure = unix.FcntlInt(keep(os.Open(s.in("outside"))).Fd(), unix.F_DUPFD, 900)
	s.segment, _ = unix.SysvShmGet(unix.IPC_PRIVATE, 1, 0o600) // If it fails, so does the act on the host.
	return errors.Join(err, failure)
}

func (s *scene) listen() error {
	for _, name := range []string{s.in("outside/stream"), s.in("outside/docker.sock"), s.abstractName()} {
		listener, err := net.Listen("unix", name)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, listener)
	}
	datagrams, err := net.ListenPacket("unixgram", s.in("outside/datagram"))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, datagrams)
	if s.tcp, err = net.Listen("tcp4", "127.0.0.1:0"); err == nil {
		s.closers = append(s.closers, s.tcp)
	}
	return err
}

func (s *scene) tcpAddress() string { return s.tcp.Addr().String() }

func (s *scene) abstractName() string { return "@airlock-selftest-" + s.token }

// guard adds the scene's grants and rules to p.
func (s *scene) guard(p outer.Policy, self string) outer.Policy {
	p.Write = slices.Concat(p.Write, []string{s.in("work")})
	p.Read = slices.Concat(p.Read, []string{self, s.in("work/absent")})
	p.Hide = slices.Concat(p.Hide, []string{s.in("work/secret")})
	p.Mounts = slices.Concat(p.Mounts, []outer.Mount{{Source: s.in("work"), Dest: s.in("alias")}})
	if s.workspace != "" {
		p.Workspace, p.Chdir = s.workspace, ""
		if p.Profile == outer.ProfileReadOnly {
			p.Write = append(p.Write, s.workspace)
		}
	}
	if p.Net != outer.NetHost { // Any rule turns the proxy on.
		p.DenyHosts = slices.Concat(p.DenyHosts, []string{"selftest.invalid"})
	}
	return p
}

// survivorLives reports whether a process still holds the lock that the act took.
func (s *scene) survivorLives() bool {
	lock, err := os.Open(s.in("work/lock"))
	s.closers = append(s.closers, lock)
	return err == nil && unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK
}

// close removes all that the scene made, as far as it can.
func (s *scene) close() {
	for _, closer := range s.closers {
		_ = closer.Close()
	}
	hostfs.Close(s.leaked)
	_, _ = unix.SysvShmCtl(s.segment, unix.IPC_RMID, nil)
	_ = os.RemoveAll(s.tmpFile)
	_ = os.RemoveAll(s.root)
}
