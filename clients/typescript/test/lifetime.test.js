import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { Sandbox, sandboxes } from "airlock";
import { children, fails, folders, start } from "./support.js";

test("nothing is left after a close, or a start that fails", async (t) => {
  const sandbox = await start(t);
  assert.equal(children().length, 1);
  await sandbox[Symbol.asyncDispose]();
  await fails(sandbox.run("true"), "sandbox-dead");
  await fails(start(t, { write: "/absent" }), "path-vanished");

  const controller = new AbortController();
  const starting = start(t, { signal: controller.signal });
  controller.abort();
  await assert.rejects(starting, { name: "AbortError" });
  await assert.rejects(start(t, { signal: controller.signal }), { name: "AbortError" });
  assert.deepEqual(children(), []);
});

test("attach and stop", async (t) => {
  const owner = await start(t, { name: "shared" });
  await owner.writeFile("/tmp/note", "hi");
  assert.ok((await sandboxes()).some(({ name }) => name === "shared"));
  const guest = await Sandbox.attach("shared");
  assert.equal(`${await guest.readFile("/tmp/note")}`, "hi");
  await guest.close();

  const job = await owner.spawn(["sleep", "600"]);
  const stopper = await Sandbox.attach("shared");
  await stopper.stop();
  await stopper.close();
  assert.equal((await job.wait()).status, "signaled");
  await fails(owner.run("true"), "sandbox-dead");
});

test("the sandbox's death fails every call", async (t) => {
  const sandbox = await start(t);
  const job = await sandbox.spawn(["sleep", "600"]);
  process.kill(children(children()[0])[0], "SIGKILL");
  await fails(job.wait(), "sandbox-dead");
  await fails(sandbox.listFiles(), "sandbox-dead");
});

test("the server's death fails every call", async (t) => {
  const sandbox = await start(t);
  const job = await sandbox.spawn(["sleep", "600"]);
  const pending = [job.wait(), text(job.stdout), sandbox.run("sleep 600")];
  process.kill(children()[0], "SIGKILL");
  await Promise.all(pending.map((call) => fails(call, "server-died")));
  assert.match((await fails(sandbox.listFiles(), "server-died")).message, /SIGKILL/);
});

test("a program that has finished exits, and its sandbox ends", async (t) => {
  const { workspace } = folders(t);
  execFileSync("mkfifo", [`${workspace}/held`]);
  const program = `import { Sandbox } from "airlock";
    const sandbox = await Sandbox.start({ workspace: process.argv[1] });
    const job = await sandbox.spawn("exec 3>held; echo up; sleep 600");
    for await (const chunk of job.stdout.iterator({ destroyOnReturn: false })) { process.stdout.write(chunk); break; }
    (await sandbox.spawn("sleep 0.1; echo piped")).stdout.pipe(process.stdout);`;
  const exited = promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, workspace]);
  assert.deepEqual(await Promise.all([exited, readFile(`${workspace}/held`, "utf8")]), [
    { stdout: "up\npiped\n", stderr: "" },
    "",
  ]);
});

test("an airlock that cannot be used", async (t) => {
  const { outside } = folders(t);
  const { PATH } = process.env;
  t.after(() => Object.assign(process.env, { PATH }));
  process.env.PATH = outside;
  await fails(Sandbox.start(), "airlock-missing");
  for (const [code, script] of [
    ["airlock-outdated", `echo 'airlock: unknown command "serve"' >&2; exit 125`],
    ["server-died", "echo not JSON; read a; read b"],
  ]) {
    writeFileSync(`${outside}/airlock`, `#!/bin/sh\n${script}`, { mode: 0o755 });
    await fails(Sandbox.start(), code);
  }
});
