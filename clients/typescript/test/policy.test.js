import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { test } from "node:test";
import { clean, doctor, dryRun, pin, run } from "airlock";
import { fails, folders, start, webServer } from "./support.js";

test("a policy", async (t) => {
  const policy = { workspace: folders(t).workspace, profile: "read-only", clearEnv: true, env: { aB: "c" } };
  const result = await run("cat; echo $aB; touch x", { ...policy, input: "in " });
  assert.deepEqual([`${result.stdout}`, result.exitCode], ["in c\n", 1]);
  await assert.rejects(start(t, { allowHosts: ["example.test"] }), /allow-hosts/);
});

test("granting a denial", async (t) => {
  const { outside } = folders(t);
  const sandbox = await start(t, { explain: true });
  const [denial] = (await sandbox.run(["touch", `${outside}/file`])).denials;
  assert.deepEqual(denial.allow, ["--write", outside]);
  await sandbox.allow({ write: denial.allow[1] });
  assert.equal((await sandbox.run(["touch", `${outside}/file`])).exitCode, 0);
  assert.ok(existsSync(`${outside}/file`));
});

test("allowing a host", async (t) => {
  const [sandbox, { port, fetch }] = [await start(t), await webServer(t)];
  assert.notEqual((await sandbox.run(fetch)).exitCode, 0);
  await sandbox.allow({ allowHost: `127.0.0.1:${port}` });
  assert.equal(`${(await sandbox.run(fetch)).stdout}`, "hello");
});

test("only true approves a host", async (t) => {
  const [yes, truthy, broken] = await Promise.all([t, t, t].map(webServer));
  const warn = t.mock.method(process, "emitWarning", () => {});
  async function approve({ port }) {
    if (port === broken.port) throw new Error("broken");
    return port === yes.port || "no";
  }
  const sandbox = await start(t, { approve });
  assert.equal(`${(await sandbox.run(yes.fetch)).stdout}`, "hello");
  for (const { port, fetch } of [truthy, broken]) {
    assert.equal((await sandbox.run(fetch)).denials[0].target, `127.0.0.1:${port}`);
  }
  assert.match(warn.mock.calls[0].arguments[0], /broken/);
});

test("a question that times out is refused and withdrawn", async (t) => {
  let withdrawn;
  function approve({ signal }) {
    withdrawn = once(signal, "abort");
    return withdrawn.then(() => true);
  }
  const sandbox = await start(t, { approve, approveTimeoutMs: 200 });
  assert.equal((await sandbox.run((await webServer(t)).fetch)).denials.length, 1);
  await sandbox.close();
  await withdrawn;
});

test("the host", async (t) => {
  const { workspace, outside } = folders(t);
  assert.equal((await doctor({ workspace })).ok, true);
  assert.ok((await dryRun(["true"], { workspace, write: outside })).includes(outside));
  assert.equal(typeof (await clean()).inUse, "number");

  const pinned = await pin({ workspace, write: [outside] });
  assert.equal((await run("true", pinned)).exitCode, 0);
  renameSync(outside, `${outside}-moved`);
  mkdirSync(outside);
  await fails(run("true", pinned), "path-replaced");
});
