// What the tests share. They use the airlock on PATH.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { AirlockError, Sandbox } from "airlock";

/** Not UTF-8, and longer than two windows. */
export const big = Buffer.alloc(3_000_000, Buffer.from([0, 255, 10, 128, 65, 13, 200]));

/** Returns an empty workspace, and a folder outside it. */
export function folders(t) {
  const root = mkdtempSync("/var/tmp/airlock-node-");
  t.after(() => rmSync(root, { recursive: true }));
  const made = { workspace: `${root}/work`, outside: `${root}/outside` };
  for (const folder of Object.values(made)) mkdirSync(folder);
  return made;
}

export async function start(t, options = {}) {
  let sandbox;
  t.after(() => sandbox?.close());
  sandbox = await Sandbox.start({ workspace: folders(t).workspace, ...options });
  return sandbox;
}

/** Returns the error. */
export async function fails(promise, code) {
  const error = await promise.then(
    () => assert.fail(`want ${code}`),
    (error) => error,
  );
  assert.ok(error instanceof AirlockError && error.hint, error);
  assert.equal(error.code, code, error.message);
  return error;
}

/** Returns the port of a new server, and a command that gets "hello" from it through the proxy. */
export async function webServer(t) {
  const server = createServer((_, response) => response.end("hello")).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const { port } = server.address();
  return { port, fetch: ["curl", "-fsS", "--noproxy", "", `http://127.0.0.1:${port}`] };
}

export function children(parent = "self") {
  const lists = readdirSync(`/proc/${parent}/task`).map((id) => {
    try {
      return readFileSync(`/proc/${parent}/task/${id}/children`);
    } catch {
      return ""; // The thread has ended.
    }
  });
  return lists.join("").split(" ").filter(Boolean).map(Number);
}
