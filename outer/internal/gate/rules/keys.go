package rules

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// This file is the allow list of config keys. Each has a test of its value,
// since git refuses to run at all with one that it cannot read.

// pattern is a setting's key, with a star for its subsection.
func pattern(s gitfile.Setting) string {
	section, _, name := s.Parts()
	if strings.Count(s.Key, ".") > 1 {
		return section + ".*." + name
	}
	return s.Key
}

func anyText(string) bool { return true }

func isBool(value string) bool { return oneOf(strings.ToLower(value), "true false yes no on off 1 0") }

func isCount(value string) bool {
	n, err := strconv.ParseInt(value, 10, 32)
	return err == nil && n >= 0 && strconv.FormatInt(n, 10) == value
}

func among(words string) func(string) bool {
	return func(value string) bool { return oneOf(value, words) }
}

func boolOr(words string) func(string) bool {
	return func(value string) bool { return isBool(value) || oneOf(value, words) }
}

// valueTest returns nil for a key that no command may set or remove.
func (c *configChange) valueTest(s gitfile.Setting) func(string) bool {
	switch key := pattern(s); key {
	case "user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email", "user.signingkey",
		"branch.*.description", "branch.*.vscode-merge-base", "branch.*.gh-merge-base", "remote.*.gh-resolved",
		"branch.*.remote", "branch.*.pushremote", "remote.pushdefault", "checkout.defaultremote", "submodule.*.branch":
		return anyText
	case "branch.*.merge", "init.defaultbranch":
		return gitfile.IsRefName
	case "remote.*.url", "remote.*.pushurl", "submodule.*.url":
		return c.isHarmlessURL
	case "remote.*.fetch":
		return isHarmlessRefspec

	case "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode", "core.quotepath", "core.preloadindex", "core.longpaths",
		"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse", "user.useconfigonly",
		"commit.gpgsign", "commit.verbose", "tag.gpgsign", "tag.forcesignannotated", "format.signoff", "log.follow", "log.showsignature",
		"push.autosetupremote", "push.followtags", "fetch.prune", "remote.*.prune", "rerere.enabled", "rerere.autoupdate",
		"rebase.autostash", "rebase.autosquash", "rebase.updaterefs", "rebase.stat", "merge.autostash", "merge.stat", "diff.noprefix",
		"status.short", "status.branch", "maintenance.auto", "gc.autodetach", "submodule.*.active", "submodule.*.shallow", "lfs.*.locksverify", "lfs.locksverify":
		return isBool
	case "gc.auto", "gc.autopacklimit", "diff.context", "diff.renamelimit", "merge.renamelimit", "lfs.repositoryformatversion":
		return isCount
	case "core.autocrlf":
		return boolOr("input")
	case "core.safecrlf":
		return boolOr("warn")
	case "core.eol":
		return among("lf crlf native")
	case "core.logallrefupdates":
		return among("true always")
	case "core.abbrev":
		return func(value string) bool { n, _ := strconv.Atoi(value); return isCount(value) && n >= 4 && n <= 40 }
	case "color.ui", "color.diff", "color.status", "color.branch":
		return boolOr("auto always never")
	case "pull.rebase", "branch.*.rebase":
		return boolOr("merges")
	case "pull.ff", "merge.ff":
		return boolOr("only")
	case "push.default":
		return among("nothing current upstream simple")
	case "branch.autosetupmerge":
		return boolOr("always inherit")
	case "branch.autosetuprebase":
		return among("never local remote always")
	case "merge.conflictstyle":
		return among("merge diff3 zdiff3")
	case "diff.algorithm":
		return among("default myers minimal patience histogram")
	case "diff.renames", "status.renames":
		return boolOr("copies")
	case "status.showuntrackedfiles":
		return among("normal all")
	case "gpg.format":
		return among("openpgp ssh x509")
	case "remote.*.tagopt":
		return among("--tags --no-tags")
	case "submodule.*.update":
		return among("checkout rebase merge none")
	case "submodule.active":
		return among(".")
	case "lfs.*.access":
		return among("none basic")
	case "filter.*.clean", "filter.*.smudge", "filter.*.process", "filter.*.required":
		return lfsFilterTest(s)

	case "core.repositoryformatversion":
		return among("0 1")
	case "extensions.worktreeconfig":
		return among("true")
	case "core.worktree":
		if c.common != "" {
			return c.checkWorktreeSetting
		}
	case "core.bare":
		if s.Value == "false" && !s.Bare && !slices.ContainsFunc(c.commonConfig(), func(old gitfile.Setting) bool { return old.Key == key && old != s }) {
			return anyText
		}
	case gitfile.ObjectFormat, "extensions.refstorage":
		if c.rest == "config" && c.isBlankModule() {
			return among(map[string]string{gitfile.ObjectFormat: "sha1 sha256", "extensions.refstorage": "files reftable"}[key])
		}
	default:
		if section, subsection, _ := s.Parts(); section == "advice" && subsection == "" {
			return isBool
		}
	}
	return nil
}

// lfsFilterTest allows what `git lfs install` sets.
func lfsFilterTest(s gitfile.Setting) func(string) bool {
	standard := map[string]string{
		"filter.lfs.clean": "git-lfs clean -- %f", "filter.lfs.smudge": "git-lfs smudge -- %f", "filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true",
	}
	if value, ok := standard[s.Key]; ok && value == s.Value {
		return anyText
	}
	return nil
}

// isHarmlessRefspec keeps a fetch on the host from moving a branch, or replacing an object.
func isHarmlessRefspec(value string) bool {
	from, to, stores := strings.Cut(strings.TrimPrefix(value, "+"), ":")
	isName := func(name string) bool { return gitfile.IsRefName(strings.Replace(name, "*", "x", 1)) }
	if !stores {
		return gitfile.IsRefName(strings.TrimPrefix(value, "^"))
	}
	parts := strings.SplitN(to, "/", 3)
	return isName(from) && isName(to) && strings.Contains(from, "*") == strings.Contains(to, "*") &&
		len(parts) == 3 && parts[0] == "refs" && oneOf(parts[1], "remotes notes pull")
}

// isHarmlessURL allows git's own protocols, and a repository on this host whose hooks no command can write.
func (c *configChange) isHarmlessURL(address string) bool {
	if strings.ContainsFunc(address, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return false
	}
	scheme, rest, hasScheme := strings.Cut(address, "://")
	host, _, hasColon := strings.Cut(address, ":")
	switch {
	case hasScheme && scheme == "file":
		return path.IsAbs(rest) && !strings.Contains(rest, "%") && c.isHarmlessURL(rest)
	case hasScheme:
		host, _, _ = strings.Cut(rest, "/")
		return oneOf(scheme, "https http ssh git git+ssh") && isPlainHost(host)
	case hasColon && !strings.Contains(host, "/"): // As for scp. Two colons name a helper program.
		return isPlainHost(host) && !strings.HasPrefix(address[len(host):], "::")
	case !isPlainPath(strings.TrimSuffix(address, "/")):
		return false
	case path.IsAbs(address):
		return c.Host.Trusts(address)
	default:
		tops := c.tops()
		return strings.HasPrefix(address, "../") && len(tops) > 0 && !slices.ContainsFunc(tops, func(top string) bool { return !c.Host.Trusts(top + "/" + address) })
	}
}

// isPlainHost keeps a user and a host from being taken for an option of ssh's, or for shell code in its config.
func isPlainHost(authority string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-+:@[]"
	return authority != "" && strings.Trim(authority, plain) == "" && !strings.HasPrefix(strings.TrimPrefix(authority, "["), "-") && !strings.Contains(authority, "@-")
}
