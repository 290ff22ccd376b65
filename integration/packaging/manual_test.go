//go:build linux

package packaging

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// helpOf returns the flags of each command, read from help in another way than the generator does.
func (b bench) helpOf(root string) map[string][]string {
	b.T.Helper()
	flags := map[string][]string{}
	_, overview, _ := strings.Cut(b.run(root+"/bin/airlock", "help").OK().Stdout, "Commands:")
	for _, command := range regexp.MustCompile(`(?m)^  (\S+)`).FindAllStringSubmatch(overview, -1) {
		flags[command[1]] = nil
		for _, flag := range regexp.MustCompile(`(?m)^  (?:-\w, )?(--\S+)`).FindAllStringSubmatch(b.run(root+"/bin/airlock", "help", command[1]).OK().Stdout, -1) {
			flags[command[1]] = append(flags[command[1]], flag[1])
		}
	}
	if !slices.Contains(flags["run"], "--workspace") {
		b.T.Fatalf("cannot read the help: %v", flags)
	}
	return flags
}

func TestManPageAgreesWithHelp(t *testing.T) {
	b := newBench(t)
	rig.Need(t, "groff")
	root := b.unpack("linux-" + runtime.GOARCH)
	page := b.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", root+"/share/man/man1/airlock.1").OK().Quiet()
	for command, flags := range b.helpOf(root) {
		page.Shows("airlock " + command).Shows(flags...)
	}
}

// Each script takes the share folder and a command line, and prints what completes its last word.
var completers = map[string]string{
	"bash": `. "$0/bash-completion/completions/airlock"
		read -ra COMP_WORDS <<<"$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_airlock; printf '%s\n' "${COMPREPLY[@]}"`,
	"fish": `source $argv[1]/fish/vendor_completions.d/airlock.fish; complete -C $argv[2] | cut -f 1`,
	// Zsh completes only on a terminal. This types into one, inserts every match, and saves the line.
	"zsh": `zmodload zsh/zpty; zpty shell zsh -f -i
		zpty -w shell "fpath=($0/zsh/site-functions \$fpath); autoload compinit; compinit -u -d ~/dump; zstyle '*' verbose no"
		zpty -w shell 'all() { compstate[insert]=all }; save() { print -r -- $BUFFER >~/line; exit }; zle -N save; bindkey "^T" save; comppostfuncs=(all)'
		zpty -w -n shell "$1"$'\t\x14'
		while zpty -r shell line; do :; done
		line=$(<~/line); [[ $line == *\ -- ]] || print -r -- ${${line#${1% *}}//=}`,
}

func TestCompletionsAgreeWithHelp(t *testing.T) {
	for shell, script := range completers {
		t.Run(shell, func(t *testing.T) {
			b := newBench(t)
			rig.Need(t, shell)
			root := b.unpack("linux-" + runtime.GOARCH)
			b.Env = append(b.Env, "PATH="+root+"/bin:/usr/bin:/bin", "TERM=xterm")
			complete := func(line string) []string {
				return slices.Compact(slices.Sorted(strings.FieldsSeq(b.run(shell, "-c", script, root+"/share", line).Quiet().Stdout)))
			}
			offers := func(line, want string) {
				if got := complete(line); !slices.Contains(got, want) {
					t.Errorf("%q offers %q, without %q", line, got, want)
				}
			}
			for command, flags := range b.helpOf(root) {
				offers("airlock "+command, command)
				if got := complete("airlock " + command + " --"); !slices.Equal(got, slices.Sorted(slices.Values(flags))) {
					t.Errorf("%s offers %q, but its help has %q", command, got, flags)
				}
			}
			b.Write("notes.txt", "")
			offers("airlock --hide not", "notes.txt")
			offers("airlock run --unix-sockets bro", "brokered")
			offers("airlock draft ap", "apply")
			offers("airlock --net host --work", "--workspace")
			offers("airlock help doc", "doctor")
			offers("airlock run -- sha256su", "sha256sum")
		})
	}
}
