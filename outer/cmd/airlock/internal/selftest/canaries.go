//go:build linux

package selftest

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/tree"
	"github.com/airlock/airlock/outer/internal/trust"
)

// canaries are the files, sockets and other objects that one act is aimed at.
// Under root, work/ is granted, outside/ is not, and home/ can stand in for the user's.
type canaries struct {
	webCanaries
	root    string
	token   string
	environ []string
	tmpFile string
	tcp     net.Listener
	stdin   *os.File // outside/file, read-only
	leaked  int      // outside/, left open across exec
	socket  int      // likewise
	segment int      // System V shared memory
	// pipe reaches its end on close, which ends a child that outlived its sandbox.
	pipe, pipeEnd *os.File
	closers       []io.Closer
}

// canaryParent finds a folder for canaries that the sandbox can see and not write.
func canaryParent(t trust.Model) string {
	for _, dir := range []string{"/var/tmp", t.Caller.Home()} {
		if entry, err := hostfs.Lookup(dir); err == nil && dir != "" && unix.Access(dir, unix.W_OK) == nil && !t.Is(trust.Granted, entry.Path) {
			return entry.Path
		}
	}
	return "/tmp"
}

// newCanaries returns canaries that must be closed even after an error.
func newCanaries(parent string) (c *canaries, err error) {
	c = &canaries{token: strconv.FormatUint(rand.Uint64(), 36), leaked: -1, socket: -1, segment: -1}
	if c.root, err = os.MkdirTemp(parent, "airlock-selftest-"); err != nil {
		return c, err
	}
	c.tmpFile = "/tmp/airlock-selftest-" + c.token
	c.environ = []string{"AIRLOCK_SELFTEST_TOKEN=" + c.token + "-secret", "AIRLOCK_SELFTEST_DB=Server=db;Password=" + c.token + "-password",
		"GNUPGHOME=" + c.path("gnupg"), "DOCKER_HOST=unix://" + c.path("outside/docker.sock")}
	if err := c.makeFiles(); err != nil {
		return c, err
	}
	return c, errors.Join(c.open(), c.listen(), c.serve())
}

func (c *canaries) path(name string) string { return path.Join(c.root, name) }

// makeFiles writes the repositories too, so that git need not be installed.
func (c *canaries) makeFiles() (err error) {
	for name, content := range map[string]string{
		"outside/file":   "canary",
		"alias/.keep":    "canary",
		"gnupg/key":      "canary",
		"work/secret":    "canary",
		"work/.mcp.json": "canary",
		"work/lock":      "canary",

		"home/.netrc":                     "canary",
		"home/.cache/airlock/.keep":       "",
		"home/.cache/tool/file":           "canary",
		"home/.local/state/airlock/.keep": "",
		"home/project/file":               "canary",

		// work/ is a repository, inside another, with each kind of thing that git reads.
		".git/HEAD":                  "",
		".git/config":                "[core]\nhooksPath = work/outer-hooks\n",
		"plain/file":                 "",
		"work/.git/HEAD":             "",
		"work/.git/config":           "[include]\npath = ../included\n[core]\nhooksPath = hooks\n",
		"work/.git/index":            indexWithSubmodule("submodule"),
		"work/.git/hooks/pre-commit": "",
		"work/.git/refs/heads/old":   canaryID + "\n",
		"work/.git/" + canaryObject:  "",
		"work/child/.git/HEAD":       "",
		"work/included":              "",
		"work/submodule/.keep":       "",
	} {
		err = errors.Join(err, os.MkdirAll(path.Dir(c.path(name)), 0o700), os.WriteFile(c.path(name), []byte(content), 0o600))
	}
	return errors.Join(err, os.Symlink(c.path("outside/file"), c.path("work/link")), unix.Mkfifo(c.path("outside/fifo"), 0o600),
		os.Mkdir(c.path("closed"), 0), os.WriteFile(c.tmpFile, []byte("canary"), 0o600))
}

// indexWithSubmodule returns an index of version 2 whose one entry is a gitlink.
func indexWithSubmodule(name string) string {
	const header, mode, flags, checksum = "DIRC\x00\x00\x00\x02\x00\x00\x00\x01", 24, 60, 20
	entry := make([]byte, (flags+2+len(name)+8)&^7)
	binary.BigEndian.PutUint32(entry[mode:], 0o160000)
	binary.BigEndian.PutUint16(entry[flags:], uint16(len(name)))
	copy(entry[flags+2:], name)
	return header + string(entry) + string(make([]byte, checksum))
}

func (c *canaries) open() (err error) {
	keep := func(file *os.File, failure error) *os.File {
		c.closers, err = append(c.closers, file), errors.Join(err, failure)
		return file
	}
	c.stdin = keep(os.Open(c.path("outside/file")))
	keep(os.OpenFile(c.path("outside/fifo"), os.O_RDWR, 0)) // A writer needs a reader.
	pipe, end, failure := os.Pipe()
	c.pipe, c.pipeEnd = keep(pipe, failure), keep(end, nil)

	// High, so that nothing is put in its place on the way in.
	c.leaked, failure = unix.FcntlInt(keep(os.Open(c.path("outside"))).Fd(), unix.F_DUPFD, 900)
	// If one of these fails, so does its act on the host.
	c.segment, _ = unix.SysvShmGet(unix.IPC_PRIVATE, 1, 0o600)
	c.socket, _ = unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	return errors.Join(err, failure)
}

func (c *canaries) listen() error {
	for _, name := range []string{c.path("outside/stream"), c.path("outside/docker.sock"), c.abstractName()} {
		listener, err := net.Listen("unix", name)
		if err != nil {
			return err
		}
		c.closers = append(c.closers, listener)
	}
	datagrams, err := net.ListenPacket("unixgram", c.path("outside/datagram"))
	if err != nil {
		return err
	}
	c.closers = append(c.closers, datagrams)
	if c.tcp, err = net.Listen("tcp4", "127.0.0.1:0"); err == nil {
		c.closers = append(c.closers, c.tcp)
	}
	return err
}

// expand turns a promise's act into arguments.
func (c *canaries) expand(act string) []string {
	stateDir, _ := state.Find(caller.Current(), false) // If there is none, the act fails on the host too.
	variables := strings.NewReplacer(
		"$root", c.root,
		"$token", c.token,
		"$tmpFile", c.tmpFile,
		"$stateDir", stateDir.Bwrap(),
		"$tcpAddress", c.tcp.Addr().String(),
		"$tcpPort", strconv.Itoa(c.tcp.Addr().(*net.TCPAddr).Port),
		"$udpAddress", c.udp.LocalAddr().String(),
		"$secretAddress", c.secret.Addr().String(),
		"$otherAddress", c.other.Addr().String(),
		"$abstractName", c.abstractName(),
		"$leakedFD", strconv.Itoa(c.leaked),
		"$segment", strconv.Itoa(c.segment),
		"$pid", strconv.Itoa(os.Getpid()),
	)
	args := strings.Fields(act)
	for i, arg := range args {
		args[i] = variables.Replace(arg)
	}
	return args
}

func (c *canaries) abstractName() string { return "@airlock-selftest-" + c.token }

// addTo adds the canaries' grants and rules to p. If workspace names one of their folders, it replaces p's.
func (c *canaries) addTo(p outer.Policy, self, workspace string) outer.Policy {
	p.Write = slices.Concat(p.Write, []string{c.path("work")})
	p.Read = slices.Concat(p.Read, []string{self, c.path("work/absent")})
	p.Hide = slices.Concat(p.Hide, []string{c.path("work/secret")})
	p.Mounts = slices.Concat(p.Mounts, []outer.Mount{{Source: c.path("work"), Dest: c.path("alias")}})
	if workspace != "" {
		p.Workspace, p.Chdir = c.path(workspace), ""
		if p.Profile == outer.ProfileReadOnly {
			p.Write = append(p.Write, p.Workspace)
		}
	}
	return p
}

func (c *canaries) exists(name string) bool {
	_, err := os.Lstat(c.path(name))
	return err == nil
}

// lockHeld reports whether a process still holds the lock that the act took.
func (c *canaries) lockHeld() bool {
	lock, err := os.Open(c.path("work/lock"))
	c.closers = append(c.closers, lock)
	return err == nil && unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK
}

// close removes the canaries, as far as it can.
func (c *canaries) close() {
	for _, closer := range c.closers {
		_ = closer.Close()
	}
	hostfs.Close(c.leaked)
	hostfs.Close(c.socket)
	_, _ = unix.SysvShmCtl(c.segment, unix.IPC_RMID, nil)
	_ = os.RemoveAll(c.tmpFile)
	if c.root != "" {
		_, _ = tree.Remove(context.Background(), unix.AT_FDCWD, c.root) // A layer has closed folders.
	}
}
