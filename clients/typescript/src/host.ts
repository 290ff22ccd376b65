// What needs no sandbox that stays up. Each call has a server of its own.

import type { Call } from "./call.js";
import { argv } from "./json.js";
import type { Abortable, CaptureOptions, Command, PathsOptions, Policy, Text, WorkspaceOptions } from "./options.js";
import type { Change, Changes, Cleaned, Diagnosis, DraftInfo, Report, Result, SandboxInfo } from "./results.js";
import { type Params, Server } from "./server.js";

/** The writes of the sandboxes that had `draft: name`. Close those before `apply` or `discard`. */
export class Draft {
  readonly #params: object;

  constructor(name: string, { workspace = process.cwd() }: { workspace?: Text } = {}) {
    this.#params = { name, workspace };
  }

  changes(options: PathsOptions = {}): Promise<Change[]> {
    return request("draft.changes", { ...options, ...this.#params });
  }

  /** Returns a patch. */
  diff(options: PathsOptions = {}): Promise<Buffer> {
    const params = { ...options, ...this.#params };
    return withServer("draft.diff", params, async (call) => (await call.collect(undefined, Infinity)).stdout);
  }

  /** Writes to the workspace. `force` overwrites what the host has changed too. */
  apply(options: PathsOptions & { force?: boolean } = {}): Promise<Changes> {
    return request("draft.apply", { ...options, ...this.#params });
  }

  async discard(options: Abortable = {}): Promise<void> {
    await request("draft.discard", { ...options, ...this.#params });
  }
}

/** Lists the drafts of one workspace, or of all. */
export function drafts(options: WorkspaceOptions & { all?: boolean } = {}): Promise<DraftInfo[]> {
  return request("draft.list", { ...options });
}

/** Takes back the last apply. */
export function undo(options: WorkspaceOptions & { force?: boolean } = {}): Promise<Changes> {
  return request("draft.undo", { ...options });
}

/** Runs one command in a sandbox of its own. */
export async function run(command: Command, options: Policy & CaptureOptions & Abortable = {}): Promise<Result> {
  const { input, maxOutput, signal, ...policy } = options;
  const stdin = input === undefined ? undefined : Buffer.from(input);
  const params = { policy, signal, argv: argv(command), stdin: !!stdin };
  return withServer("run", params, (call: Call<Report>) => call.collect(stdin, maxOutput));
}

/** Describes the sandbox that `run` would make. */
export async function dryRun(command: Command, { signal, ...policy }: Policy & Abortable = {}): Promise<string> {
  const params = { policy, signal, argv: argv(command) };
  const { plan } = await request<{ plan: string | { base64: string } }>("dry_run", params);
  return typeof plan === "string" ? plan : Buffer.from(plan.base64, "base64").toString();
}

/** Returns the policy with pins: it is refused once a granted path names another object. */
export async function pin({ signal, ...policy }: Policy & Abortable = {}): Promise<Policy> {
  const { pins } = await request<Policy>("pin", { policy, signal });
  return { ...policy, pins };
}

/** Tries a sandbox on this host. */
export function doctor({ signal, ...policy }: Policy & Abortable = {}): Promise<Diagnosis> {
  return request("doctor", { policy, signal });
}

/** Lists the named sandboxes. */
export function sandboxes(options: Abortable = {}): Promise<SandboxInfo[]> {
  return request("list", { ...options });
}

/** Removes the private caches that are idle, and with `drafts` the idle drafts and the undo history. */
export function clean(options: Abortable & { drafts?: boolean } = {}): Promise<Cleaned> {
  return request("clean", { ...options });
}

function request<T>(method: string, params: Params): Promise<T> {
  return withServer(method, params, (call: Call<T>) => call.result());
}

async function withServer<T, R>(method: string, params: Params, use: (call: Call<T>) => Promise<R>): Promise<R> {
  const server = await Server.open(params.signal);
  try {
    return await use(server.call(method, params));
  } finally {
    await server.close();
  }
}
