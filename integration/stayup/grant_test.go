//go:build linux

package stayup_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// furnished returns a box, not yet started, with a project in its home and one outside that.
func furnished(t *testing.T) box {
	t.Helper()
	t.Parallel()
	rig.OnlyLayers(t)
	b := box{rig.New(t)}
	b.Host(`for dir in . ~/other "$OUTSIDE/other"; do
			mkdir -p "$dir/deep/er" "$dir/.vscode"
			git init -q "$dir"
			echo plain > "$dir/file"
			echo secret > "$dir/deep/er/.env"
			echo '{}' > "$dir/.mcp.json"
		done
		mkdir -p ~/.ssh ~/.claude ~/.cargo ~/.config/gh ~/.aws
		echo secret > ~/.ssh/id_test; echo plain > ~/.ssh/known_hosts; echo secret > ~/.ssh/id_other
		echo secret > ~/.config/gh/hosts.yml; echo secret > ~/.netrc; echo secret > ~/.aws/credentials; echo plain > ~/notes
		echo 'token = "secret"' > ~/.cargo/credentials.toml`)
	return b
}

func (b box) allow(flags ...string) rig.Result {
	b.T.Helper()
	return b.Run(slices.Concat([]string{"allow", "box"}, flags)...)
}

// reach prints what a command can do with each path that matters, and changes none.
const reach = `for dir in "$PWD" "$HOST_HOME/other" "$OUTSIDE/other" "$OUTSIDE" "$HOST_HOME"; do
	for name in . file .git .git/config .git/hooks .mcp.json .vscode .claude deep/er/.env notes .netrc .ssh .ssh/id_test .ssh/id_other \
		.aws .aws/credentials .ssh/known_hosts .config/gh/hosts.yml .cargo .cargo/credentials.toml .cache/airlock .config/airlock; do
		path=$dir/$name can=
		if [ -d "$path" ]; then
			ls "$path" >/dev/null && can=list
			mkdir "$path/probe" && rmdir "$path/probe" && can="$can create"
		elif [ -e "$path" ]; then
			can=$(head -n 1 "$path")
			[ -w "$path" ] && true >> "$path" && can="$can write"
		fi
		echo "$path: $can"
	done
	if [ -d "$dir/deep" ] && mv "$dir/deep" "$dir/moved"; then mv "$dir/moved" "$dir/deep"; echo "$dir/deep moves"; fi
done 2>/dev/null`

func TestALaterGrantMeansWhatTheFlagDoesAtTheStart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ start, grants string }{
		"a project in the home":         {"", "--write ~/other"},
		"a project elsewhere":           {"", "--write OUTSIDE/other"},
		"a folder of projects":          {"", "--write OUTSIDE"},
		"a file":                        {"", "--write ~/notes --write OUTSIDE/other/file"},
		"a hidden store":                {"", "--read ~/.ssh"},
		"a hidden file":                 {"", "--read ~/.netrc --read ~/.config/gh/hosts.yml"},
		"files of a hidden store":       {"", "--read ~/.ssh/id_test; --write ~/.ssh/known_hosts"},
		"a store but for one file":      {"--hide ~/.ssh/id_other", "--read ~/.ssh"},
		"a store, to write":             {"", "--read ~/.ssh; --write ~/.ssh"},
		"a folder with stores":          {"", "--write ~/.config"},
		"a tool's folder":               {"", "--write ~/.cargo --write ~/notes"},
		"the folder of the state":       {"", "--write ~/.cache --write ~/notes"},
		"a file of a store, then all":   {"", "--write ~/.ssh/id_other; --read ~/.ssh/id_test; --read ~/.ssh"},
		"the same, with a mask by name": {"", "--read ~/.aws/credentials; --read ~/.aws"},
		"guarded names":                 {"", "--write .git --write .mcp.json"},
		"a folder in a guarded one":     {"", "--write .git/hooks"},
		"a folder above a grant":        {"--write OUTSIDE/other", "--write OUTSIDE"},
		"one after the other":           {"", "--write OUTSIDE/other/deep; --write OUTSIDE/other; --write OUTSIDE; --write ~/other"},
		"with --read rules":             {"--read ~/other/file --read OUTSIDE/other/deep", "--write ~/other --write OUTSIDE/other"},
		"strict":                        {"--profile strict", "--read OUTSIDE/other --read ~/notes; --write ~/other"},
		"strict, and then the home":     {"--profile strict", "--write ~/other; --read ~"},
		"a read-only workspace":         {"--profile read-only", "--write ."},
		"a private home":                {"--home private", "--write ~/other --read ~/.netrc"},
		"a read-only home":              {"--home read-only", "--write ~/other"},
		"no layers":                     {"--unix-sockets any", "--read ~/.ssh --write ~/other"},
		"no layers, a file of a store":  {"--unix-sockets any", "--read ~/.ssh/id_test"},
		"no /proc":                      {"--no-proc", "--write OUTSIDE/other"},
		"with --git commit":             {"--git commit", "--write ~/other --write OUTSIDE/other; --write .git"},
		"a draft":                       {"--draft one", "--write ~/other --write OUTSIDE/other"},
	} {
		t.Run(name, func(t *testing.T) {
			b := furnished(t)
			flags := func(text string) []string { return strings.Fields(strings.ReplaceAll(text, "OUTSIDE", b.Outside)) }
			start := flags(c.start + " --env HOST_HOME=" + b.Home + " --hide **/.env --hide ~/other/**/.env --hide OUTSIDE/**/.env")
			start = append(start, "--env", "OUTSIDE")
			b.start(start...)
			before := b.exec(reach).OK().Stdout
			for grant := range strings.SplitSeq(c.grants, ";") {
				b.allow(flags(grant)...).OK()
			}
			after := b.exec(reach).OK().Stdout
			b.Run("stop", "box").OK().Quiet()
			b.start(slices.Concat(start, flags(strings.ReplaceAll(c.grants, ";", "")))...)
			if want := b.exec(reach).OK().Stdout; after != want || after == before {
				t.Errorf("the grant changed:\n%s\nand a start differs in:\n%s", newLines(before, after), newLines(after, want))
			}
		})
	}
}

func newLines(old, text string) string {
	known := strings.Split(old, "\n")
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return slices.Contains(known, line) }), "\n")
}

// shell is a command that goes on through a grant, and runs a line at a time.
type shell struct {
	*rig.Running
	lines *os.File
}

func (b box) shell() shell {
	b.T.Helper()
	read, write, err := os.Pipe()
	rig.Must(b.T, err)
	b.T.Cleanup(func() { _, _ = read.Close(), write.Close() })
	cmd := b.Cmd("exec", "box", "-c", `echo ready; while read -r line; do if eval "$line" >/dev/null 2>&1; then echo yes; else echo no; fi; done`)
	cmd.Stdin = read
	return shell{b.Start(cmd), write}
}

func (s shell) can(line string) bool {
	_, _ = fmt.Fprintln(s.lines, line)
	return strings.TrimSpace(s.Line()) == "yes"
}

func TestAGrantInTheHomeReachesARunningCommand(t *testing.T) {
	b := furnished(t)
	b.start()
	agent := b.shell()
	if agent.can("touch ~/other/new") || agent.can("cat ~/.ssh/id_test") {
		t.Fatal("it has the paths before the grant")
	}
	b.allow("--write", "~/other", "--read", "~/.ssh").OK().Quiet()
	if !agent.can("touch ~/other/new && cat ~/.ssh/id_test") || !b.Exists(b.Home+"/other/new") || agent.can("touch ~/other/.git/hooks/new") {
		t.Error("it does not have just what was granted")
	}
}

func TestServersOutlastAGrantThatLandlockKeepsFromThem(t *testing.T) {
	b := furnished(t)
	b.start("--explain")
	b.exec(`echo kept > /tmp/file; sleep 1000 >/dev/null 2>&1 & echo $! > /tmp/pid`).OK()
	server := b.background(`exec perl -MIO::Socket::UNIX -e '$| = 1; $s = IO::Socket::UNIX->new(Local => "socket", Listen => 1) or die; print "ready\n"; print {$s->accept} "served\n"'`)
	earlier := b.shell()
	granted := b.allow("--write", b.Outside).OK()
	if rig.LandlockABI() > 0 == earlier.can(`touch "$OUTSIDE/early"`) || rig.LandlockABI() > 0 != strings.Contains(granted.Stderr, "only commands that start from now on") {
		t.Errorf("the notice and the running command disagree: %v", granted)
	}
	b.exec(`touch "$OUTSIDE/new" && cat /tmp/file && perl -MIO::Socket::UNIX -e 'print readline IO::Socket::UNIX->new(Peer => "socket")'`).OK().Prints("kept\nserved\n")
	server.Wait().OK()
	if abi := rig.LandlockABI(); abi < 6 || abi >= 8 {
		b.exec(`kill "$(cat /tmp/pid)"`).OK()
	}
	b.exec(`mkdir a b && touch a/file && ln a/file b/file`).OK()

	_, report := b.Report("exec", "box", "-c", `touch "$OUTSIDE/newer"; echo >> "$OUTSIDE/other/.git/config"; echo >> ~/notes`)
	var targets []string
	for _, denial := range report.Denials {
		targets = append(targets, denial.Target)
	}
	if !slices.Equal(targets, []string{b.Home + "/notes", b.Outside + "/other/.git/config"}) {
		t.Errorf("the denials are %q", targets)
	}
}

func TestLandlockStillHoldsAfterAGrant(t *testing.T) {
	b := furnished(t)
	if rig.LandlockABI() == 0 {
		t.Skip("this kernel has no Landlock")
	}
	b.Host(`mkfifo "$OUTSIDE/fifo" "$OUTSIDE/other/fifo" ~/.ssh/fifo`)
	b.start()
	b.allow("--write", b.Outside+"/other", "--read", "~/.ssh").OK()
	fifo, err := syscall.Open(b.Home+"/.ssh/fifo", syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	rig.Must(t, err)
	defer func() { _ = syscall.Close(fifo) }()
	b.exec(`(echo inside 1<> ~/.ssh/fifo); test -p ~/.ssh/fifo`).OK()
	if n, _ := syscall.Read(fifo, make([]byte, 1)); n > 0 {
		t.Error("a write reached the host's FIFO")
	}
	b.exec(`true 1<> "$OUTSIDE/other/fifo"`).OK()
	b.exec(`true 1<> "$OUTSIDE/fifo"`).Exits(2).Says("Permission denied")
}

func TestTheGuardsOfAGrantAreRestored(t *testing.T) {
	b := furnished(t)
	b.start("--hide", b.Root+"/**/.env")
	inWorkspace, inOther := b.shell(), b.shell()
	if !inOther.can(`cd "$OUTSIDE/other"`) {
		t.Fatal("it cannot enter the folder")
	}
	b.allow("--write", b.Outside).OK()
	b.Host(`for name in deep/er/.env "$OUTSIDE/other/deep/er/.env" "$OUTSIDE/other/.mcp.json"; do echo secret > "$name.new"; mv "$name.new" "$name"; done`)
	b.exec(`! cat deep/er/.env && ! cat "$OUTSIDE/other/deep/er/.env" && touch "$OUTSIDE/other/file"`).OK()
	// These two are still in the folders as they were mounted before the grant.
	if inWorkspace.can("cat deep/er/.env") || inOther.can("cat deep/er/.env") || !inOther.can("cat file") {
		t.Error("a command that was running reads the new secret")
	}
}

func TestAGrantAroundTheWorkspaceKeepsItsGuards(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"plain": nil, "--git commit": {"--git", "commit"}, "a draft": {"--draft", "one"}} {
		t.Run(name, func(t *testing.T) {
			b := furnished(t)
			b.Dir = b.Outside + "/other"
			b.start(append(flags, "--hide", "**/.env")...)
			running := b.shell()
			b.allow("--write", "..").OK()
			b.Host(`echo secret > new; mv new deep/er/.env`)
			const guarded = `touch made && ! cat deep/er/.env && ! touch .git/hooks/new .git/config && ! mv deep moved`
			b.exec(guarded + ` && touch ../beside && ! mv ../other ../moved`).OK()
			if !running.can(guarded) || !b.Exists(b.Outside+"/beside") || b.Exists(b.Dir+"/made") == (name == "a draft") {
				t.Error("the workspace is not as it was")
			}
			if name == "--git commit" {
				b.exec(`git add file && git commit -qm one`).OK()
			} else if _, report := b.Report("exec", "box", "--", "true"); name == "a draft" && !slices.Equal(report.Changes.Direct, []string{b.Outside}) {
				t.Errorf("the report has %q as written directly", report.Changes.Direct)
			}
		})
	}
}

func TestAGrantedRepositoryTakesCommits(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{"beside the workspace's": "true", "as the first": "rm -rf .git"} {
		t.Run(name, func(t *testing.T) {
			b := furnished(t)
			b.Host(prepare)
			b.start("--git", "commit")
			b.allow("--write", "~/other").OK()
			b.exec(`cd ~/other && git add file && git commit -qm granted && ! git config core.fsmonitor evil && ! touch .git/hooks/new`).OK()
			if log := b.Host(`git -C ~/other log --format=%s`); log != "granted\n" {
				t.Errorf("the host has the commits %q", log)
			}
		})
	}
}

func TestARefusedGrantChangesNothing(t *testing.T) {
	b := furnished(t)
	b.start("--env", "HOST_HOME="+b.Home)
	b.exec(`ln -s "$OUTSIDE" planted; mkdir -p "/tmp/taken"`).OK()
	before, policy := b.exec(reach).OK().Stdout, b.listing().Policy
	for _, c := range []struct{ flag, path, says string }{
		{"--write", "planted", "which a sandbox could have made"},
		{"--read", "planted/other", "which a sandbox could have made"},
		{"--write", "~/absent", "make it first"},
		{"--write", "~/.cache/airlock", "own state"},
		{"--write", "/proc/1", "of its own"},
		{"--write", "~", "the layer over"},
		{"--write", "/", "start the sandbox with the flag"},
		{"--write", "/tmp", "the sandbox's own /tmp"},
		{"--read", "deep", "open for writing"},
	} {
		b.allow("--write", "~/other", "--read", "~/.ssh", c.flag, c.path).Refused(c.says)
	}
	if after := b.exec(reach).OK().Stdout; after != before || b.listing().Policy != policy || b.Exists(b.Home+"/other/.claude") {
		t.Errorf("it has changed:\n%s", newLines(before, after))
	}
}

func TestAGrantThatCannotBeMountedChangesNothing(t *testing.T) {
	b := furnished(t)
	dir, err := os.MkdirTemp("/tmp", "grant") //nolint:usetesting // It must be in /tmp, of which the sandbox has its own.
	rig.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	b.start("--env", "HOST_HOME="+b.Home)
	b.exec(`ln -s "$OUTSIDE" ` + dir).OK()
	before := b.exec(reach).OK().Stdout
	flags := []string{"--write", "~/other", "--read", "~/.ssh", "--write", dir}
	b.allow(flags...).Refused(dir)
	if after := b.exec(reach).OK().Stdout; after != before || b.Exists(b.Home+"/other/.claude") {
		t.Errorf("it has changed:\n%s", newLines(before, after))
	}
	b.exec("rm " + dir).OK()
	b.allow(flags...).OK()
	b.exec(`cat ~/.ssh/id_test && touch ~/other/new ` + dir + `/new`).OK()
	if !b.Exists(dir + "/new") {
		t.Error("the write did not reach the host")
	}
}

func TestAGrantIsRemembered(t *testing.T) {
	b := furnished(t)
	b.start()
	other := b.Home + "/other"
	b.Run("read", "--in", "box", other+"/file").Exits(65)
	b.allow("--write", other, "--read", "~/.netrc").OK()
	b.Run("read", "--in", "box", other+"/file").OK().Prints("plain\n")
	b.Run("rm", "--in", "box", other+"/.mcp.json").Exits(65)
	b.exec(`ln -s "$OUTSIDE" ~/other/planted; mkdir ~/other/.idea`).OK().Says(other + "/.idea")
	b.Sh("true", "--write", other+"/planted").Refused("which a sandbox could have made")
	b.Run("exec", "--report", other+"/planted/report", "box", "--", "true").Refused("planted")
	b.killServer()
	b.restart()
	b.exec(`touch ~/other/new && cat ~/.netrc`).OK().Prints("secret\n")
	b.Run("stop", "box").OK()
	if b.Exists(other + "/.claude") {
		t.Error("a placeholder is left")
	}
}

func TestNoCommandMeetsAGrantWithoutItsGuards(t *testing.T) {
	b := furnished(t)
	b.start("--hide", "~/other/**/.env")
	eager := b.background(`echo ready; until [ -e /tmp/granted ]; do
		true > ~/other/.git/hooks/new; true >> ~/other/.mcp.json && echo wrote; read -r line < ~/other/deep/er/.env && echo "$line"
	done 2>/dev/null; touch ~/other/new`)
	b.allow("--write", "~/other").OK()
	b.exec("touch /tmp/granted").OK()
	if out := eager.Wait().OK().Stdout; strings.TrimPrefix(out, "ready\n") != "" || b.Exists(b.Home+"/other/.git/hooks/new") {
		t.Errorf("it got past a guard: %.100q", out)
	}
}

func TestGrantFromGo(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	w := rig.New(t)
	own, attached := startedHere(t, w)
	var all sync.WaitGroup
	for i, s := range []*outer.Sandbox{own, attached, own, attached} {
		dir := fmt.Sprintf("%s/%d \xff", w.Outside, i)
		w.Write(dir+"/file", "")
		all.Go(func() {
			if err := s.Grant(outer.Paths{Write: []string{dir}}); err != nil {
				t.Error(err)
			} else if err := s.Files().Write(t.Context(), dir+"/file", strings.NewReader("new")); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := output(t, own, "cat "+w.Outside+"/*/file"); got != "newnewnewnew" {
		t.Errorf("the files hold %q", got)
	}
	var plan strings.Builder
	if err := attached.Command(t.Context(), "true").DryRun(&plan); err != nil || !strings.Contains(plan.String(), "write  "+w.Outside+"/3") {
		t.Errorf("the dry run lacks the grant: %v\n%s", err, &plan)
	}
	wantError(t, attached.Grant(outer.Paths{Write: []string{w.Outside + "/absent"}}), outer.ErrPathVanished)
	wantError(t, own.Grant(outer.Paths{Read: []string{"a\x00b"}}), outer.ErrPolicyInvalid)
	rig.Must(t, own.Stop())
	wantError(t, own.Grant(outer.Paths{Write: []string{w.Outside}}), outer.ErrSandboxDead)
	wantError(t, attached.Grant(outer.Paths{Write: []string{w.Outside}}), outer.ErrSandboxDead)
}

func TestAGrantWithoutTheMounterIsRefused(t *testing.T) {
	t.Parallel()
	rig.OnlyFallback(t)
	w := rig.New(t)
	own, _ := startedHere(t, w)
	err := own.Grant(outer.Paths{Write: []string{w.Outside}})
	if wantError(t, err, outer.ErrFeatureUnavailable); !strings.Contains(err.Error(), "Linux 5.12") {
		t.Errorf("it does not name the cause: %v", err)
	}
	rig.Must(t, own.Grant(outer.Paths{Read: []string{w.Outside}})) // It needs no mount.
	output(t, own, "! touch "+w.Outside+"/new")
}

func TestAGrantThatIsOutrankedSaysSo(t *testing.T) {
	b := furnished(t)
	b.start("--hide", "~/notes", "--read", "~/other")
	b.allow("--read", "~/notes", "--write", "~/other").OK().Says("(--hide ~/notes)", "(--read ~/other)")
	b.exec(`! cat ~/notes && ! touch ~/other/file`).OK()
}

func TestAGrantLiftsNoGuardThatACommandHasLedAway(t *testing.T) {
	b := furnished(t)
	b.Dir = b.Outside + "/other"
	b.Host(`mv .mcp.json real.json; ln -s real.json .mcp.json`)
	b.start()
	swapper := b.background(`echo ready; until [ -e /tmp/granted ]; do ln -sf file .mcp.json; ln -sf real.json .mcp.json; done`)
	for _, name := range []string{"~/notes", "~/other", ".", "..", "deep"} {
		// A link that keeps changing may use up a grant's attempts.
		rig.Eventually(t, name+" is granted", func() bool { return b.allow("--write", name).Code == 0 })
	}
	b.exec(`touch /tmp/granted ../beside && ! touch real.json`).OK()
	swapper.Wait().OK()
}

func TestAGrantFollowsAWorktreeAndHoldsLinks(t *testing.T) {
	b := furnished(t)
	b.Host(`cd ~/other; git commit -q --allow-empty -m first; git worktree add -q "$OUTSIDE/tree"; echo new > "$OUTSIDE/tree/new"
		mkdir "$OUTSIDE/scripts"; ln -s "$OUTSIDE/scripts" "$OUTSIDE/other/hooks"; git -C "$OUTSIDE/other" config core.hooksPath hooks`)
	b.start("--git", "commit")
	b.allow("--write", b.Outside+"/tree", "--write", b.Outside+"/other").OK()
	b.exec(`cd "$OUTSIDE/tree" && git add new && git commit -qm second && ! touch ~/other/.git/hooks/new && ! rm .git && ! rm ../other/hooks`).OK()
}

func TestRootIsRefusedAGrantThatItCouldNotReach(t *testing.T) {
	b := furnished(t)
	if os.Geteuid() != 0 {
		t.Skip("the pass as root covers this")
	}
	b.Host(`mkdir -p "$OUTSIDE/closed/in"; chown 12345:12345 "$OUTSIDE/closed"; chmod 700 "$OUTSIDE/closed"`)
	b.start()
	b.allow("--write", b.Outside+"/closed/in").Refused("no capabilities")
	b.exec("true").OK()
}

func TestGrantsWhileGitIsAtWork(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	w := rig.New(t)
	w.Host(`for dir in . "$OUTSIDE/1" "$OUTSIDE/2" "$OUTSIDE/3"; do git init -q "$dir"; done; echo '{}' > .mcp.json`)
	p := w.Policy()
	p.Git, p.Hide = outer.GitCommit, []string{"**/.env"}
	s, err := outer.Start(t.Context(), "", p)
	rig.Must(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	const commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m more"
	busy := s.Command(t.Context(), "sh", "-ec", `until [ -e /tmp/granted ]; do git status -s; `+commit+`; done`)
	rig.Must(t, busy.Start())
	for _, name := range []string{"/1", "/2", "/3", ""} {
		rig.Must(t, s.Grant(outer.Paths{Write: []string{w.Outside + name}}))
		output(t, s, "cd "+w.Outside+"/1 && "+commit)
	}
	output(t, s, "touch /tmp/granted")
	if result, err := busy.Wait(); err != nil || result.ExitCode != 0 {
		t.Errorf("git ended with %+v, %v", result, err)
	}
}

func TestWhatTheHostHasMadeSinceTheStartCanBeGranted(t *testing.T) {
	b := furnished(t)
	b.start()
	b.exec(`! ls ~/fresh ~/.npm/tool ~/.kube`).OK()
	b.Host(`mkdir -p ~/fresh ~/.npm/tool ~/.kube; echo secret > ~/.kube/config`)
	b.allow("--write", "~/fresh", "--write", "~/.npm/tool", "--read", "~/.kube").OK()
	b.exec(`touch ~/fresh/new ~/.npm/tool/new ~/.npm/private && cat ~/.kube/config`).OK().Prints("secret\n")
	b.Host(`test -e ~/fresh/new; test -e ~/.npm/tool/new; test ! -e ~/.npm/private`)
}
