//go:build linux

package bench_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

// filled returns a workspace of n small files, a hundred to a folder.
func filled(b *testing.B, n int) *rig.World {
	rig.OnlyLayers(b)
	w := gitWorld(b)
	for i := range n {
		w.Write(fmt.Sprintf("tree/%d/%d", i/100, i), fmt.Sprintln(i))
	}
	w.Host("sync -f .")
	return w
}

// after returns c, with a script that runs before each turn and is not timed.
func after(w *rig.World, script string, c contender) contender {
	return contender{c.name, func() time.Duration {
		w.Host(script + "; sync -f .")
		return c.run()
	}}
}

const discard = "airlock draft discard d 2>/dev/null || :"

func BenchmarkDraftStart(b *testing.B) {
	small, large := filled(b, 10), filled(b, 200_000)
	fresh := func(w *rig.World, name string) contender {
		return after(w, discard, airlock(w, name, "--draft", "d", "--", "true"))
	}
	compare("Starting a new draft", 61, after(small, "true", airlock(small, "no draft, 10 files", "--", "true")), fresh(small, "10 files"), fresh(large, "200,000 files"))
}

func BenchmarkDraftWork(b *testing.B) {
	rig.Need(b, "npm", "cargo")
	for _, c := range []struct {
		title, setup, reset, work string
		rounds                    int
	}{
		{
			"npm ci of 100 packages with 50 files each, over an earlier one",
			`mkdir packs; for p in $(seq 100); do mkdir package; echo '{"name": "p'$p'", "version": "1.0.0"}' >package/package.json
				for f in $(seq 49); do seq $f 400 >package/$f.js; done; tar czf packs/$p.tgz package; rm -r package; done
				printf 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n' >~/.npmrc; echo {} >package.json; npm install ./packs/*.tgz`,
			"true", "npm ci", 9,
		},
		{
			"A cold go build, with its cache in the workspace", "mkdir tmp", "rm -rf cache",
			"GOTMPDIR=$PWD/tmp GOCACHE=$PWD/cache GOFLAGS=-buildvcs=false CGO_ENABLED=0 go build -o gofmt cmd/gofmt", 5,
		},
		{
			"A cold cargo build of 10 crates",
			`cargo init -q --vcs none --name top; for c in $(seq 10); do cargo new -q --vcs none --lib c$c; echo "c$c = { path = 'c$c' }" >>Cargo.toml
				for f in $(seq 20); do echo "pub fn f$f(v: &[u64]) -> String { format!(\"{:?}\", v.iter().map(|x| x * $f).collect::<Vec<_>>()) }"; done >c$c/src/lib.rs; done`,
			"rm -rf target", "cargo build -q", 5,
		},
		{
			"A rebase of 100 commits among 10,000 files",
			`git config gc.auto 0; git add .; git commit -qm all; git branch -M base; git switch -qc topic
				for i in $(seq 0 99); do echo x >>tree/$i/$((i * 100)); git commit -qam $i; done; git tag tip
				git switch -q base; echo x >file; git commit -qam other; git switch -q topic; git gc -q`,
			"git reset -q --hard tip; sleep 1; git status >/dev/null", "git rebase -q base", 9,
		},
	} {
		w := filled(b, 10_000)
		w.Host(c.setup)
		reset := discard + "; " + c.reset
		compare(c.title, c.rounds, after(w, reset, airlock(w, "direct", "--git", "commit", "-c", c.work)),
			after(w, reset, airlock(w, "in a draft", "--git", "commit", "--draft", "d", "-c", c.work)), after(w, reset, program(w, "on the host", "sh", "-c", c.work)))
	}
}

func BenchmarkDraftSettling(b *testing.B) {
	var diffs, applies []contender
	for _, c := range [][2]int{{10_000, 10_000}, {10_000, 200_000}, {100_000, 200_000}} {
		w, name := filled(b, c[1]), fmt.Sprint(c[0], " changed among ", c[1])
		change := "for d in $(seq 0 " + strconv.Itoa(c[0]/100-1) + "); do for f in tree/$d/*; do echo x >>$f; done; done"
		w.Sh(change, "--draft", "kept").OK()
		diffs = append(diffs, airlock(w, name, "draft", "diff", "kept"))
		applies = append(applies, after(w, "airlock --draft d -c '"+change+"'", airlock(w, name, "draft", "apply", "d")))
	}
	compare("draft diff", 3, diffs...)
	compare("draft apply", 3, applies...)
}
