import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { test } from "node:test";
import { big, fails, start } from "./support.js";

test("a result has the report and the output", async (t) => {
  const result = await (await start(t)).run("echo out; echo err >&2; exit 3");
  assert.deepEqual(
    [result.status, result.exitCode, `${result.stdout}`, `${result.stderr}`],
    ["exited", 3, "out\n", "err\n"],
  );
  assert.equal(result.protections.network, "none");
});

test("arguments and options", async (t) => {
  const sandbox = await start(t);
  const printed = await sandbox.run(["printf", "%s|", "$HOME", Uint8Array.of(255), ""]);
  assert.equal(printed.stdout.toString("latin1"), "$HOME|\xff||");
  const joined = await sandbox.run("pwd; echo $myVarMs >&2", {
    chdir: "/usr",
    env: { myVarMs: "x" },
    stderr: "stdout",
  });
  assert.equal(`${joined.stdout}`, "/usr\nx\n");
  assert.equal((await sandbox.run("sleep 600", { timeoutMs: 50 })).status, "timed-out");
});

test("long streams", async (t) => {
  const sandbox = await start(t);
  const both = await sandbox.run("tee /dev/stderr", { input: big });
  assert.ok(both.stdout.equals(big) && both.stderr.equals(big) && !both.truncated);
  const cut = await sandbox.run(["cat"], { input: big, maxOutput: 5 });
  assert.deepEqual([cut.exitCode, cut.stdout, cut.truncated], [0, big.subarray(0, 5), true]);
  assert.equal((await sandbox.run(["true"], { input: big })).exitCode, 0);

  const cat = await sandbox.spawn(["cat"]);
  const [copy] = await Promise.all([buffer(cat.stdout), pipeline(Readable.from([big]), cat.stdin)]);
  assert.ok(copy.equals(big));
});

test("refusals", async (t) => {
  const sandbox = await start(t);
  assert.equal((await fails(sandbox.run(["no-such-program"]), "command-not-found")).report.exitCode, 127);
  await fails(sandbox.spawn(["no-such-program"]), "command-not-found");
  await fails(sandbox.run("true", { cwd: "/" }), "request-invalid");
  await fails(sandbox.run(["echo", "x".repeat(16 << 20)]), "limit-exceeded");
  await assert.rejects(sandbox.run("true", { timeoutMs: Number.NaN }), TypeError);
});

test("output waits for a late reader, and flows on without one that has left", async (t) => {
  const sandbox = await start(t);
  const short = await sandbox.spawn("echo kept");
  await short.wait();
  assert.equal(await text(short.stdout), "kept\n");
  short.stdin.write("late");
  assert.equal((await once(short.stdin, "error"))[0].code, "EPIPE");

  const long = await sandbox.spawn("head -c 3000000 /dev/zero");
  for await (const _ of long.stdout) break;
  assert.equal((await long.wait()).exitCode, 0);
});

test("signals and background jobs", async (t) => {
  const sandbox = await start(t);
  const [signalled, stopped, disposed] = await Promise.all([1, 2, 3].map(() => sandbox.spawn(["sleep", "600"])));
  assert.throws(() => signalled.kill("SIGNOPE"), TypeError);
  signalled.kill("SIGUSR1");
  assert.equal((await signalled.wait()).signal, 10);
  assert.equal((await stopped.stop()).signal, 15);
  assert.ok(disposed.running);
  await disposed[Symbol.asyncDispose]();
  assert.ok(!disposed.running);
});

test("a terminal", async (t) => {
  const shell = await (await start(t)).spawn("stty size; read line; stty size", { terminal: { rows: 10, cols: 40 } });
  const lines = [];
  for await (const line of createInterface({ input: shell.stdout, crlfDelay: Infinity })) {
    if (lines.push(line) > 1) continue;
    shell.resize(20, 50);
    shell.stdin.write("\n");
  }
  assert.deepEqual(lines, ["10 40", "", "20 50"]);
});

test("an abort stops the command", async (t) => {
  const sandbox = await start(t);
  const controller = new AbortController();
  const { signal } = controller;
  await sandbox.run("mkfifo /tmp/pid");
  const running = sandbox.run("echo $$ >/tmp/pid; exec sleep 600", { signal });
  const pid = (await sandbox.run("cat /tmp/pid")).stdout;
  controller.abort();
  await assert.rejects(running, { name: "AbortError" });
  assert.match(`${(await sandbox.run(`kill -0 ${pid}`)).stderr}`, /No such process/);
  await assert.rejects(sandbox.writeFile("never", "", { signal }), { name: "AbortError" });
  await fails(sandbox.stat("never"), "path-missing");
});
