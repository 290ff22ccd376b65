//go:build linux

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

// For each line of input, these run true and print the nanoseconds that it took.
const (
	pythonClient = `import airlock, sys, time
with airlock.Sandbox() as sandbox:
    for _ in sys.stdin:
        start = time.perf_counter_ns()
        assert sandbox.run(["true"]).exit_code == 0
        print(time.perf_counter_ns() - start, flush=True)`

	asyncioClient = `import airlock, asyncio, sys, time
async def main():
    async with airlock.aio.Sandbox() as sandbox:
        for _ in sys.stdin:
            start = time.perf_counter_ns()
            assert (await sandbox.run(["true"])).exit_code == 0
            print(time.perf_counter_ns() - start, flush=True)
asyncio.run(main())`

	nodeClient = `import { Sandbox } from "airlock";
const sandbox = await Sandbox.start();
for await (const _ of process.stdin) {
  const start = process.hrtime.bigint();
  if ((await sandbox.run(["true"])).exitCode !== 0) process.exit(1);
  console.log(String(process.hrtime.bigint() - start));
}`
)

func BenchmarkClients(b *testing.B) {
	rig.Need(b, "python3", "node", "npm", "flit")
	w := gitWorld(b)
	w.Env = append(w.Env, "HOME="+os.Getenv("HOME")) // The account's, as for most users. A second home is checked before each command.
	pack := w.Program("sh", "packaging/clients.sh", "pack", w.Outside)
	pack.Dir = "../.."
	w.Finish(pack).OK()
	w.Host(`npm install --offline --no-audit --prefix . "$OUTSIDE"/*.tgz`)
	wheels, _ := filepath.Glob(w.Outside + "/*.whl")
	w.Env = append(w.Env, "PYTHONPATH="+wheels[0])

	compare("A command from a client, in a sandbox that stays up", 500, bare(w),
		client(w, "Python", "python3", "-c", pythonClient),
		client(w, "Python, asyncio", "python3", "-c", asyncioClient),
		client(w, "TypeScript", "node", "--input-type=module", "-e", nodeClient))
}

// client is a contender that times itself, so that asking it does not count.
func client(w *rig.World, name string, argv ...string) contender {
	cmd := w.Program(argv[0], argv[1:]...)
	turns, err := cmd.StdinPipe()
	rig.Must(w.T, err)
	running := w.Launch(cmd)
	return contender{name, func() time.Duration {
		_, _ = fmt.Fprintln(turns)
		took, err := strconv.Atoi(running.Line())
		if err != nil {
			w.T.Fatal(running.Wait())
		}
		return time.Duration(took)
	}}
}
