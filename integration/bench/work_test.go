//go:build linux

package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

func BenchmarkBuild(b *testing.B) {
	w := gitWorld(b)
	// gofmt and the part of the standard library that it needs, from nothing.
	const build = `rm -rf cache; GOCACHE=$PWD/cache GOFLAGS=-buildvcs=false CGO_ENABLED=0 go build -o /dev/null cmd/gofmt`
	w.Host("mkdir tmp")
	w.Env = append(w.Env, "GOTMPDIR="+w.Path("tmp")) // Else only the sandbox would have a tmpfs.
	compare("A cold go build", 5, program(w, "host", "sh", "-ec", build), airlock(w, "airlock", "-c", build), airlock(w, "--explain", "--explain", "-c", build))
}

// BenchmarkWarmBuild gives each run inside a new workspace, whose layer is empty.
func BenchmarkWarmBuild(b *testing.B) {
	w := rig.New(b)
	w.Write("go.mod", "module hello\n")
	w.Write("hello.go", "package main\nimport \"fmt\"\nfunc main() { fmt.Println(\"hello\") }\n")
	w.Write(w.Home+"/.config/go/telemetry/mode", "off")
	const build = "go build -trimpath" // Else the workspace's path is part of the cache's keys.
	w.Host(build + "; rm hello")
	inNewWorkspace := func(name, prepare string, argv ...string) contender {
		return contender{name, func() time.Duration {
			w.Dir = strings.TrimSpace(w.Host(prepare + `; dir=$(mktemp -d "$OUTSIDE/XXXXXX"); cp ` + w.Workspace + `/*.* "$dir"; echo "$dir"`))
			return program(w, name, argv...).run()
		}}
	}
	for _, cache := range []struct{ title, prepare string }{
		{"A go build that the host has just made", "true"},
		// Go touches each entry that it uses and that is over an hour old, which copies it into the layer.
		{"A go build that the host made two hours ago", "find ~/.cache/go-build -type f -exec touch -d '2 hours ago' {} +"},
	} {
		compare(cache.title, 15, inNewWorkspace("host", cache.prepare, "sh", "-c", build), inNewWorkspace("airlock", cache.prepare, rig.Bin("airlock"), "-c", build))
	}
}

func BenchmarkSystemCalls(b *testing.B) {
	rig.Need(b, "gcc")
	w := gitWorld(b)
	for i := range 100 {
		w.Write(fmt.Sprintf("src/f%d.c", i), fmt.Sprintf("#include <stdio.h>\n#include <pthread.h>\nint f%d(void) { return puts(\"\"); }\n", i))
	}
	const compile = `cd src; for f in *.c; do gcc -pipe -c $f; done`
	compare("Compiling 100 tiny C files", 15, program(w, "host", "sh", "-ec", compile), airlock(w, "airlock", "-c", compile))
	const tiny = `dd if=/dev/zero of=/dev/null bs=1 count=2000000`
	compare("4,000,000 one-byte reads and writes", 9, program(w, "host", "sh", "-ec", tiny), airlock(w, "airlock", "-c", tiny))
}

const socketLoop = `#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>
static long now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1000000000L + t.tv_nsec; }
int main(int argc, char **argv) {
	struct sockaddr_un a = {AF_UNIX, "s"};
	int server = socket(AF_UNIX, SOCK_STREAM, 0), client = -1, peer = -1;
	char byte = 0;
	long total = 0;
	unlink("s");
	if (bind(server, (void *)&a, sizeof a) || listen(server, 8)) return 1;
	for (int i = 0; i < 1000; i++) {
		close(client), close(peer);
		client = socket(AF_UNIX, SOCK_STREAM, 0);
		total -= now();
		if (connect(client, (void *)&a, sizeof a)) return 1;
		total += now();
		peer = accept(server, 0, 0);
	}
	if (argc > 1) {
		total = -now();
		for (int i = 0; i < 100000; i++)
			if (write(client, &byte, 1) + read(peer, &byte, 1) != 2) return 1;
		total += now();
	}
	printf("%ldns", total);
}`

func BenchmarkBroker(b *testing.B) {
	rig.Need(b, "gcc")
	w := gitWorld(b)
	w.Host("gcc -O1 -o loop " + w.Write("loop.c", socketLoop))
	selfTimed := func(name, words string) contender {
		argv := strings.Fields(words)
		return contender{name, func() time.Duration {
			took, err := time.ParseDuration(w.Finish(w.Program(argv[0], argv[1:]...)).OK().Stdout)
			rig.Must(b, err)
			return took
		}}
	}
	const brokered, unbrokered = "airlock --unix-sockets brokered -- ", "airlock --unix-sockets any -- "
	compare("1,000 Unix connects", 21, selfTimed("host", "./loop"), selfTimed("brokered", brokered+"./loop"))
	compare("100,000 messages afterwards", 21, selfTimed("without the broker", unbrokered+"./loop traffic"), selfTimed("brokered", brokered+"./loop traffic"))
}
