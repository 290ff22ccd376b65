// Drives `airlock mcp` with the official client.
// Arguments: the SDK's package.json, the scenario, and airlock's own.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";

const [sdk, scenario, ...args] = process.argv.slice(2);
const require = createRequire(sdk);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
const errors = [];
client.onerror = (error) => errors.push(error);
await client.connect(new StdioClientTransport({ command: "airlock", args, env: process.env }));

const call = async (name, given, options) => {
  const result = await client.callTool({ name, arguments: given }, undefined, { timeout: 170_000, ...options });
  return { ...result, ...result.structuredContent, text: result.content.map((part) => part.text).join("\n") };
};
const run = (command, more) => call("run", { command, ...more });
const toolNames = async () => (await client.listTools()).tools.map((tool) => tool.name);
const refused = (result, pattern) => {
  assert.equal(result.isError, true);
  assert.match(result.text, pattern);
};
const airlock = (...words) => execFileSync("airlock", words, { encoding: "utf8" });
const outside = process.env.OUTSIDE;

const scenarios = {
  async run() {
    await client.ping();
    assert.deepEqual(await toolNames(), ["run", "read_file", "write_file", "list_files"]);
    const failed = await run("echo out; echo err >&2; exit 3");
    assert.deepEqual([failed.stdout, failed.stderr, failed.exit_code], ["out\n", "err\n", 3]);
    refused(failed, /^out\n\[stderr\]\nerr\n\[exit code 3\]$/);
    assert.equal((await run("cat >kept", { cwd: "/tmp", stdin: "é" })).isError, false);
    assert.equal((await run("cat /tmp/kept; printf '\\377'")).stdout, "é\\xff");
    assert.equal((await run("sleep 600", { timeout: 0.05 })).status, "timed-out");
    assert.match((await run("seq 1000000")).stdout, /^1\n2\n[^]{1,13000}\[output truncated: \d+ of 6888896 bytes[^]{1,13000}\n1000000\n$/);
    refused(await call("run", {}), /"command" is missing/);
    await assert.rejects(call("grant", {}), /no tool "grant"/);
  },

  async files() {
    const content = "é".repeat(10) + "x" + "€".repeat(30_000);
    await call("write_file", { path: "a/b.txt", content });
    assert.equal(fs.readFileSync("a/b.txt", "utf8"), content);
    const first = await call("read_file", { path: "a/b.txt" });
    const rest = await call("read_file", { path: "a/b.txt", offset: Number(/more from offset (\d+)/.exec(first.text)[1]) });
    assert.equal(first.content[0].text + rest.text, content);
    await call("write_file", { path: "bytes", content: "/wA=", encoding: "base64" });
    assert.equal((await call("read_file", { path: "bytes", encoding: "base64" })).text, "/wA=");
    assert.match((await call("list_files", { recursive: true })).text, /^a\/\na\/b.txt \(90021 bytes\)$/m);
    await run("mkdir many; cd many; seq 1001 | xargs touch");
    assert.match((await call("list_files", { path: "many" })).text, /truncated after 1000 entries/);
    refused(await call("read_file", { path: "nothing" }), /^path-missing/);
  },

  async denials() {
    const denied = await run("touch $OUTSIDE/x");
    assert.deepEqual(denied.denials[0].allow, ["--write", outside]);
    refused(denied, new RegExp(`to allow: --write ${outside}`));
    const name = /airlock allow (\S+)/.exec(denied.text)[1];
    assert.match(airlock("list"), new RegExp(`^${name} +running`));

    refused(await run("touch $OUTSIDE/x", { write: outside }), /unknown key "write"/);
    refused(await run("touch x", { cwd: outside }), /denied: write/);
    refused(await run(`airlock allow ${name} --write $OUTSIDE`), /airlock: /);
    refused(await call("write_file", { path: `${outside}/x`, content: "" }), /^path-escapes/);
    refused(await call("read_file", { path: ".env" }), /^path-forbidden/);
    refused(await run("touch $OUTSIDE/x"), /denied: write/);
    assert.equal(fs.existsSync(`${outside}/x`), false);
  },

  async grant() {
    const denied = await run("touch $OUTSIDE/x");
    airlock("allow", /airlock allow (\S+)/.exec(denied.text)[1], ...denied.denials[0].allow);
    assert.equal((await run("touch $OUTSIDE/x")).exit_code, 0);
  },

  async hosts() {
    assert.match((await run("curl -sf http://name.example")).text, /to allow: --allow-host name\.example/);
    const denied = await run("curl -sf http://$SITE");
    assert.deepEqual(denied.denials[0].allow, ["--allow-host", process.env.SITE]);
    airlock("allow", /airlock allow (\S+)/.exec(denied.text)[1], ...denied.denials[0].allow);
    assert.equal((await run("curl -sf http://$SITE")).stdout, "page");
  },

  async timeout() {
    refused(await run("sleep 600", { timeout: 1e300 }), /timed out after 100ms/);
  },

  async cancellation() {
    const abort = new AbortController();
    const running = call("run", { command: "sleep 600 & echo $! >/tmp/child; wait" }, { signal: abort.signal });
    assert.equal((await run("until test -s /tmp/child; do sleep 0.01; done")).exit_code, 0);
    abort.abort();
    await assert.rejects(running);
    assert.equal((await run("while kill -0 $(cat /tmp/child); do sleep 0.01; done")).exit_code, 0);
  },

  async lostProtection() {
    fs.renameSync(".env", "moved");
    fs.symlinkSync("moved", ".env");
    let result;
    do result = await run("true");
    while (!/restart this server/.test(result.text));
    refused(await call("read_file", { path: "moved" }), /^protection-lost/);
  },

  async draft() {
    assert.match((await call("draft_diff", {})).text, /no changes/);
    await call("write_file", { path: "new.txt", content: "drafted\n" });
    await run("seq 30000 >z.txt");
    assert.equal(fs.existsSync("new.txt"), false);
    assert.match((await call("draft_diff", { paths: ["new.txt"] })).text, /\+drafted\n$/);
    assert.match((await call("draft_diff", {})).text, /more from offset 65536/);
    assert.match((await call("draft_diff", { offset: 190_000 })).text, /\+30000\n$/);
  },
};

try {
  await scenarios[scenario]();
  assert.deepEqual(errors, []);
} finally {
  await client.close();
}
