package rules

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// operationRule covers the state of a rebase, an am, or a series of picks, which the user may continue on the host.
func operationRule(folder, name string) rule {
	if !oneOf(folder, "rebase-merge rebase-apply sequencer") {
		return rule{}
	}
	switch name {
	case "git-rebase-todo", "git-rebase-todo.new", "todo":
		return checked(Rewritten, checkSteps)
	case "strategy":
		return checked(Rewritten, func(_ *decision, content []byte) error { return checkStrategy(strings.TrimSpace(string(content))) })
	case "opts":
		return checked(Checked, checkPickOptions)
	case "apply-opt":
		return checked(Rewritten, checkApplyOptions)
	case "head-name", "update-refs", "refs-to-delete":
		return checked(Rewritten, checkRefList)
	case "gpg_sign_opt":
		return checked(Rewritten, checkSignOption)
	}
	if strings.Trim(name, "0123456789") == "" || oneOf(name, `
		onto orig-head head abort-safety interactive done end msgnum next last git-rebase-todo.backup dropped
		message message-squash message-fixup current-fixups squash-onto author-script amend stopped-sha patch info msg final-commit
		rewritten rewritten-list rewritten-pending original-commit autostash applying rebasing dirtyindex
		quiet verbose signoff sign threeway utf8 keep messageid scissors quoted-cr strategy_opts rerere-autoupdate allow_rerere_autoupdate
		drop_redundant_commits keep_redundant_commits reschedule-failed-exec no-reschedule-failed-exec cdate_is_adate ignore_date`) {
		return free()
	}
	return rule{}
}

// checkSteps allows no new step that runs a command. An editor may have written only a part of the last line so far.
func checkSteps(d *decision, content []byte) error {
	steps := strings.Fields("pick revert reword edit squash fixup drop break label reset merge update-ref noop t")
	old := setOf(strings.Split(string(d.read(d.name)), "\n"))
	if d.rest == "rebase-merge/git-rebase-todo.new" {
		old = setOf(strings.Split(string(d.read(d.dir+"rebase-merge/git-rebase-todo")), "\n"))
	}
	for line := range strings.SplitSeq(string(content), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || old[line] || !strings.ContainsAny(words[0][:1], "abcdefghijklmnopqrstuvwxyz") { // Any other is a comment or an error.
			continue
		}
		if !slices.ContainsFunc(steps, func(step string) bool { return strings.HasPrefix(step, words[0]) }) {
			return refuse("git on the host would run the step %q", words[0])
		}
	}
	return nil
}

func checkStrategy(name string) error {
	if name != "" && !oneOf(name, "ort recursive resolve octopus ours subtree") {
		return refuse("git on the host would run the merge strategy %q", name)
	}
	return nil
}

func checkPickOptions(d *decision, content []byte) error {
	settings, err := d.parseNewConfig(content)
	for _, s := range settings {
		if s.Key == "options.strategy" && err == nil {
			err = checkStrategy(s.Value)
		}
	}
	return err
}

// checkApplyOptions keeps out those with which `git apply` writes outside the working tree.
func checkApplyOptions(_ *decision, content []byte) error {
	for _, word := range strings.Fields(string(content)) {
		option, _, _ := strings.Cut(strings.Trim(word, "'"), "=")
		short := matches(option, "-[pC][0-9]", "-[pC][0-9][0-9]")
		if !short && !oneOf(option, "--whitespace --ignore-whitespace --ignore-space-change --directory --exclude --include --reject") {
			return refuse("git on the host would apply patches with %s", word)
		}
	}
	return nil
}

// checkRefList covers the refs that git moves or deletes when a rebase ends.
func checkRefList(d *decision, content []byte) error {
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSuffix(line, "\n")
		_, isID := d.hash().ParseID(line)
		if strings.HasSuffix(d.rest, "refs-to-delete") && !strings.HasPrefix(line, "refs/rewritten/") {
			return refuse("git on the host would delete %q", line)
		} else if err := checkRefName(line); err != nil && !isID && line != "detached HEAD" {
			return err
		}
	}
	return nil
}

func checkSignOption(_ *decision, content []byte) error {
	if len(content) > 0 && !strings.HasPrefix(string(content), "-S") {
		return refuse("it names no key")
	}
	return nil
}

// checkNoOption is for a file whose content git passes to `git checkout`.
func checkNoOption(_ *decision, content []byte) error {
	if name := strings.TrimSpace(string(content)); name != "" && (name[0] == '-' || !gitfile.IsRefName(name)) {
		return refuse("%q names no branch", name)
	}
	return nil
}
