//go:build linux

package git

import (
	"github.com/airlock/airlock/outer/internal/gitfile"
)

// meaning is what git does with a setting's value, where that can lead to code.
type meaning int

const (
	inert       meaning = iota
	include             // a config file, relative to the one that names it
	hooksPath           // a folder of hooks, relative to where they run
	workingTree         // relative to the git folder
	remote              // a repository, whose hooks a push runs
	remoteName          // the name of a remote, or its URL
	urlAlias            // what the key's middle part stands in for
	command             // a shell's command line
	alias               // the same, after a "!"
)

// meaningOf follows git-config(1) and git-lfs-config(5).
func meaningOf(s gitfile.Setting) meaning {
	section, _, name := s.Parts()
	switch section + "." + name {
	case "include.path", "includeif.path":
		return include
	case "core.hookspath", "init.templatedir":
		return hooksPath
	case "core.worktree":
		return workingTree
	case "remote.url", "remote.pushurl":
		return remote
	case "branch.remote", "branch.pushremote", "remote.pushdefault":
		return remoteName
	case "url.insteadof", "url.pushinsteadof":
		return urlAlias
	case "core.fsmonitor", "core.editor", "core.pager", "core.sshcommand", "core.askpass", "core.gitproxy", "core.alternaterefscommand",
		"sequence.editor", "interactive.difffilter", "credential.helper", "hook.command", "gc.recentobjectshook",
		"diff.external", "diff.command", "diff.textconv", "difftool.cmd", "difftool.path", "merge.driver", "mergetool.cmd", "mergetool.path",
		"filter.clean", "filter.smudge", "filter.process", "gpg.program", "gpg.defaultkeycommand",
		"remote.uploadpack", "remote.receivepack", "uploadpack.packobjectshook", "submodule.update", "trailer.cmd", "trailer.command", "tar.command",
		"browser.cmd", "browser.path", "man.cmd", "man.path", "guitool.cmd", "imap.tunnel", "instaweb.httpd",
		"sendemail.sendmailcmd", "sendemail.smtpserver", "sendemail.tocmd", "sendemail.cccmd", "sendemail.headercmd",
		"lfs.path", "lfs.clean", "lfs.smudge":
		return command
	}
	switch section {
	case "pager":
		return command
	case "alias":
		return alias
	default:
		return inert
	}
}
