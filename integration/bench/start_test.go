//go:build linux

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func BenchmarkStart(b *testing.B) {
	w := gitWorld(b)
	plain := airlock(w, "airlock run, in an empty home", "run", "--", "true")
	lived := livedIn(w, w.Outside)
	contenders := []contender{bare(w), airlock(lived, "airlock run, in a lived-in home", "run", "--", "true"), plain}
	compare("Start-up", 300, append(contenders,
		airlock(lived, "in a lived-in home, with mounts for layers", "run", "--unix-sockets", "any", "--", "true"),
		airlock(w, "under --profile strict, which has no layer", "run", "--profile", "strict", "--", "true"))...)
	compare("What the two programs cost when they do nothing", 300, bare(w), airlock(w, "airlock --version", "--version"),
		program(w, "airlock-inner --succeed", rig.Bin("airlock-inner"), "--succeed"), program(w, "true", "true"))
	if others := peers(w); len(others) > 0 {
		lived.Run("start", "bench").OK()
		compare("Start-up beside the peers", 200, slices.Concat(contenders, []contender{airlock(lived, "airlock exec", "exec", "bench", "--", "true")}, others)...)
		lived.Run("stop", "bench").OK()
	}

	w.Env = append(w.Env, "TOKEN=ghp_not-a-real-token")
	medians := compare("What options add to start-up", 300, plain,
		airlock(w, "--allow-host", "run", "--allow-host", "example.com", "--", "true"),
		airlock(w, "--secret", "run", "--secret", "TOKEN@example.com", "--", "true"),
		airlock(w, "--unix-sockets brokered", "run", "--unix-sockets", "brokered", "--", "true"),
		airlock(w, "--explain", "run", "--explain", "--", "true"))
	fmt.Printf("  the proxy's packages initialise in %.1f%% of a start without it\n", 100*proxyInitMilliseconds(w)/1000/medians[0].Seconds())

	running := w.Start(w.Cmd("-c", "echo ready; exec sleep 600"))
	below := rig.Descendants(running.Process.Pid) // The mounter, bubblewrap, PID 1 and the command.
	fmt.Printf("\nPeak resident: airlock %.1f MiB, the mounter %.1f MiB, PID 1 %.1f MiB\n",
		mebibytes(running.Process.Pid, "VmHWM"), mebibytes(below[0], "VmHWM"), mebibytes(below[2], "VmHWM"))
}

// livedIn returns w with a home that has credential stores, agents' and editors' folders, and caches.
func livedIn(w *rig.World, home string) *rig.World {
	lived := *w
	lived.Home, lived.Env = home, append(slices.Clip(w.Env), "HOME="+home)
	lived.Host(`cd; mkdir -p .ssh .gnupg .aws .kube .docker .config/gh .claude .codex .vscode .npm .cargo go/pkg
		touch .netrc .claude.json .claude/.credentials.json .codex/auth.json .docker/config.json .bash_history .gitconfig .ssh/config`)
	return &lived
}

func BenchmarkChildRepositories(b *testing.B) {
	var contenders []contender
	for _, children := range []int{0, 30, 300, 1000} {
		w := gitWorld(b)
		w.Host("git init -q --template= $OUTSIDE/child")
		for i := range children {
			rig.Must(b, os.CopyFS(w.Path(fmt.Sprint("child", i)), os.DirFS(w.Outside+"/child")))
		}
		contenders = append(contenders, airlock(w, fmt.Sprint(children), "--", "true"))
	}
	compare("Start-up by the number of repositories directly under the workspace", 21, contenders...)
}

func proxyInitMilliseconds(w *rig.World) (sum float64) {
	cmd := w.Cmd("--version")
	cmd.Env = append(cmd.Env, "GODEBUG=inittrace=1")
	for line := range strings.Lines(w.Finish(cmd).Stderr) {
		var name string
		var at, took float64
		_, _ = fmt.Sscanf(line, "init %s @%f ms, %f ms", &name, &at, &took)
		if slices.ContainsFunc([]string{"net", "crypto", "pkcs12", "asn1", "mime", "unique", "x/text", "hostrule"}, func(part string) bool { return strings.Contains(name, part) }) {
			sum += took
		}
	}
	return sum
}

func peers(w *rig.World) (found []contender) {
	modules := os.Getenv("AIRLOCK_TEST_PEERS")
	if modules == "" {
		return nil
	}
	direct, _ := filepath.Glob(modules + "/@openai/codex-linux-*/vendor/*/bin/codex")
	nested, _ := filepath.Glob(modules + "/@openai/codex/node_modules/@openai/codex-linux-*/vendor/*/bin/codex")
	if binaries := append(direct, nested...); len(binaries) > 0 {
		helper := w.Root + "/codex-linux-sandbox"
		rig.Must(w.T, os.Symlink(binaries[0], helper))
		profile := fmt.Sprintf(`{"type": "managed", "network": "restricted", "file_system": {"type": "restricted", "entries": [
			{"path": {"type": "special", "value": {"kind": "root"}}, "access": "read"},
			{"path": {"type": "special", "value": {"kind": "slash_tmp"}}, "access": "write"},
			{"path": {"type": "path", "path": %q}, "access": "write"}]}}`, w.Workspace)
		found = append(found, program(w, "Codex", helper, "--sandbox-policy-cwd", w.Workspace, "--command-cwd", w.Workspace, "--permission-profile", profile, "--", "true"))
	}
	if cli := modules + "/@anthropic-ai/sandbox-runtime/dist/cli.js"; w.Exists(cli) {
		settings := w.Write(w.Root+"/srt.json", `{"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": {"allowWrite": ["."], "denyWrite": [], "denyRead": []}}`)
		found = append(found, program(w, "sandbox-runtime", "node", cli, "--settings", settings, "--", "true"))
	}
	return found
}

func BenchmarkLargeTree(b *testing.B) {
	rig.Need(b, "rg")
	small, large := gitWorld(b), gitWorld(b)
	for folder := range 2000 {
		dir := fmt.Sprintf("%s/part%d/folder%d", large.Workspace, folder%40, folder)
		rig.Must(b, os.MkdirAll(dir, 0o755))
		for file := range 100 {
			rig.Must(b, os.WriteFile(fmt.Sprintf("%s/file%d.txt", dir, file), nil, 0o644))
		}
	}
	large.Host("touch .env part1/.env part2/folder2/.env; sync -f .")
	compare("Start-up by the size of the tree", 300, airlock(small, "1 file", "--", "true"), airlock(large, "200,000 files", "--", "true"))
	compare("A glob over 200,000 files", 21, program(large, "rg --files", "rg", "--files"), airlock(large, "--hide '**/.env'", "--hide", "**/.env", "--", "true"))
}

func BenchmarkManyMasks(b *testing.B) {
	contenders := []contender{airlock(gitWorld(b), "none", "--", "true")}
	for _, files := range []int{100, 1000, 10_000} {
		w := gitWorld(b)
		for i := range files {
			w.Write(fmt.Sprintf("part%d/folder%d/.env", i%100, i), "")
			w.Write(fmt.Sprintf("part%d/folder%d/other", i%100, i), "")
		}
		contenders = append(contenders, airlock(w, fmt.Sprintf("%d, each in a folder of its own", files), "--hide", "**/.env", "--", "true"))
	}
	compare("Start-up by the number of hidden files", 11, contenders...)
}
