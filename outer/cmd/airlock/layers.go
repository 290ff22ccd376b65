//go:build linux

package main

import (
	"cmp"
	"os"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/cmdline"
	"github.com/airlock/airlock/shared/fault"
)

const flagsVariable = "AIRLOCK_FLAGS"

// policy applies the layers in order: the user's file, AIRLOCK_FLAGS, --policy,
// the flags. It goes on after an error, so that a refusal's report is still
// opened with the writable grants in mind.
func (in *invocation) policy() (p outer.Policy, err error) {
	if file := outer.UserPolicyFile(); file != "" && !in.enabled("no-config") {
		err = p.MergeFile(outer.SourceUserFile, file)
	}
	if value := os.Getenv(flagsVariable); value != "" && !in.enabled("no-config") {
		err = cmp.Or(err, applyVariable(&p, value))
	}
	err = cmp.Or(err, in.apply(&p, outer.SourceFlags))
	return p, cmp.Or(err, checkInherited(p.KeepFDs))
}

// flagsAlone is the policy of a command that adds to a sandbox which has had the other layers.
func (in *invocation) flagsAlone() (p outer.Policy, err error) {
	err = in.apply(&p, outer.SourceFlags)
	return p, cmp.Or(err, checkInherited(p.KeepFDs))
}

func (in *invocation) apply(p *outer.Policy, kind outer.SourceKind) (err error) {
	for _, flag := range in.given {
		if flag.name == "policy" {
			err = cmp.Or(err, p.MergeFile(outer.SourceFile, flag.value))
		}
	}
	for _, flag := range in.given {
		if flag.isSetting {
			err = cmp.Or(err, p.Set(flag.name, flag.value))
		}
	}
	p.Sources = append(p.Sources, outer.Source{Kind: kind})
	return err
}

func applyVariable(p *outer.Policy, value string) error {
	args, err := shellquote.Split(value)
	in := newInvocation(cmdline.Variable, args)
	if err == nil {
		err = in.parseExactly(0)
	}
	if err == nil {
		err = in.apply(p, outer.SourceEnvironment)
	}
	if err == nil {
		return nil
	}
	refusal := fault.From(err)
	if refusal.Code == outer.ErrSetupFailed {
		refusal.Code = outer.ErrPolicyInvalid
	}
	refusal.Message = flagsVariable + ": " + refusal.Message
	return refusal.WithHint("it holds a policy's flags, quoted as in a shell; --no-config ignores it")
}

// checkInherited keeps --keep-fd from handing over a descriptor that this process opened itself.
func checkInherited(fds []int) error {
	for _, fd := range fds {
		if !isInherited(fd) {
			return fault.New(outer.ErrPolicyInvalid, "--keep-fd %d: the descriptor is not open", fd).WithHint("open it for airlock, as in `%d<file`", fd)
		}
	}
	return nil
}

// isInherited tells by close-on-exec, which is set on all that this process opens.
func isInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}
