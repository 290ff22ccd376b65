//go:build linux

package git

import (
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// meaning is what git does with a setting's value, where that can lead to code.
type meaning int

const (
	inert       meaning = iota
	include             // a config file, relative to the one that names it
	hooksPath           // a folder of hooks, relative to where they run
	workingTree         // relative to the git folder
	remote              // a repository, whose hooks a push runs
	command             // a shell's command line
	alias               // the same, after a "!"
)

// meaningOf follows git-config(1) and git-lfs-config(5).
func meaningOf(key string) meaning {
	section, name := key[:strings.IndexByte(key+".", '.')], key[strings.LastIndexByte(key, '.')+1:]
	switch section + "." + name {
	case "include.path", "includeif.path":
		return include
	case "core.hookspath", "init.templatedir":
		return hooksPath
	case "core.worktree":
		return workingTree
	case "remote.url", "remote.pushurl":
		return remote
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

var interpreters = []string{"env", "exec", "sh", "bash", "dash", "zsh", "python", "node", "perl", "ruby", "php", "source"}

// programsIn returns the files with which a command line starts: the program, if
// it is named by a path, and the script, if that is an interpreter.
func programsIn(line string) (files []string) {
	words, _ := shellquote.Split(strings.TrimPrefix(line, "!")) // The words before a mistake still count.
	script := false
	for _, word := range words {
		if strings.HasPrefix(word, "-") || strings.Contains(word, "=") {
			script = script && word != "-c" && word != "-m" && word != "-e"
			continue
		}
		isInterpreter := slices.Contains(interpreters, strings.TrimRight(path.Base(word), "0123456789."))
		if strings.Contains(word, "/") || script && !isInterpreter {
			files = append(files, strings.TrimSuffix(word, ";"))
		}
		if script = isInterpreter && path.Base(word) != "env" && word != "exec"; !isInterpreter {
			break
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return strings.ContainsAny(file, "$`%*") })
}

// localPath returns the folder that a remote's URL names, or "".
func localPath(url string) string {
	if dir, ok := strings.CutPrefix(url, "file://"); ok {
		return dir
	}
	if host, _, ok := strings.Cut(url, ":"); ok && !strings.Contains(host, "/") {
		return ""
	}
	return url
}
