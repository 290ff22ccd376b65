import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { Draft, drafts, run, undo } from "airlock";
import { big, fails, folders, start } from "./support.js";

test("files", async (t) => {
  const sandbox = await start(t);
  const name = Buffer.from("dir/\xff", "latin1");
  await sandbox.writeFile(name, big);
  await sandbox.writeFile("empty", "");
  assert.ok((await sandbox.readFile(name)).equals(big));
  assert.deepEqual(await sandbox.readFile(name, { offset: 3, length: 2 }), big.subarray(3, 5));
  const entries = await sandbox.listFiles(".", { recursive: true });
  assert.deepEqual(
    entries.map((entry) => entry.nameBytes ?? entry.name),
    ["dir", name, "empty"],
  );
  assert.equal((await sandbox.stat(name)).size, big.length);
  assert.equal((await sandbox.walk(".", { limit: 1 })).truncated, true);
  await sandbox.remove("dir", { recursive: true });
  await fails(sandbox.readFile(name), "path-missing");
  await fails(sandbox.writeFile(`${folders(t).outside}/file`, big), "path-escapes");
  assert.match(`${await sandbox.readFile("/etc/passwd", { anywhere: true })}`, /root:/);
});

test("a draft", async (t) => {
  const { workspace } = folders(t);
  assert.equal((await run("echo new >a; echo new >b", { workspace, draft: "fix" })).changes.added, 2);
  const draft = new Draft("fix", { workspace });
  assert.equal((await drafts({ workspace }))[0].name, "fix");
  assert.deepEqual(
    (await draft.changes({ paths: ["b"] })).map((change) => change.path),
    ["b"],
  );
  assert.match(`${await draft.diff()}`, /\+new\n/);

  writeFileSync(`${workspace}/b`, "the host's");
  assert.deepEqual((await fails(draft.apply(), "conflict")).changes.conflicts, ["b"]);
  assert.equal((await draft.apply({ paths: ["a"] })).added, 1);
  assert.equal(readFileSync(`${workspace}/a`, "utf8"), "new\n");
  await undo({ workspace });
  assert.deepEqual(readdirSync(workspace), ["b"]);
  await draft.discard();
  await fails(draft.changes(), "draft-missing");
});
