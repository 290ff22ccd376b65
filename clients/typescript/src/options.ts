// What callers pass.

/** An argument or a path. Bytes need not be UTF-8. */
export type Text = string | Uint8Array;
/** A line for /bin/sh, or a program and its arguments. */
export type Command = string | readonly Text[];
/** Variables to set; or a list, in which NAME=VALUE sets one and NAME passes one on. */
export type Env = Readonly<Record<string, string | undefined>> | readonly Text[];
export type OneOrMore<T> = T | readonly T[];

/** The part of a policy that a running sandbox can be given. */
export interface Grants {
  write?: OneOrMore<Text>;
  read?: OneOrMore<Text>;
  allowHost?: OneOrMore<string>;
  denyHost?: OneOrMore<string>;
  allowRegistry?: OneOrMore<"npm" | "go" | "pip" | "cargo" | "maven">;
  publish?: OneOrMore<number | string>;
  hostPort?: OneOrMore<number>;
}

/** What a sandbox may do. Each key is the flag of `airlock run` by that name. */
export interface Policy extends Grants {
  profile?: "workspace" | "read-only" | "strict";
  workspace?: Text;
  chdir?: Text;
  hide?: OneOrMore<Text>;
  hideExcept?: OneOrMore<Text>;
  mount?: OneOrMore<Text>;
  tmp?: Text;
  git?: "read" | "commit";
  home?: "read-only" | "caches" | "private";
  draft?: string;
  undoable?: boolean;
  env?: Env;
  clearEnv?: boolean;
  net?: "none" | "public" | "host";
  secret?: OneOrMore<string>;
  unixSockets?: "private" | "brokered" | "none" | "any";
  allowSocket?: OneOrMore<Text>;
  device?: OneOrMore<Text>;
  gpu?: boolean;
  memory?: number | string;
  cpus?: number;
  pids?: number;
  tmpSize?: number | string;
  timeoutMs?: number;
  idleTimeoutMs?: number;
  noProc?: boolean;
  explain?: boolean;
  bwrap?: Text;
  pins?: readonly object[];
}

export interface Abortable {
  /** Gives the call up. It rejects with the signal's reason, once its work has stopped. */
  signal?: AbortSignal;
}

/** A connection that waits for approval. The command chose the target, so show it as untrusted text. */
export interface HostRequest {
  target: string;
  host: string;
  port: number;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

export type Approver = (request: HostRequest) => boolean | Promise<boolean>;

export interface SandboxOptions extends Policy, Abortable {
  /** Lets `airlock exec` and `Sandbox.attach` use it. */
  name?: string;
  /** Decides on each host that the policy would refuse. Only `true` lets the connection through. */
  approve?: Approver;
  /** How long a connection waits for `approve`: a minute by default. */
  approveTimeoutMs?: number;
}

/** Settings for one command. */
export interface CommandOptions extends Abortable {
  chdir?: Text;
  env?: Env;
  timeoutMs?: number;
  stdout?: "stream" | "discard";
  /** "stdout" joins the two streams in order. */
  stderr?: "stream" | "discard" | "stdout";
  /** Leaves `changes` out of the report, which saves a look at the whole draft. */
  skipChanges?: boolean;
}

export interface CaptureOptions {
  /** All of stdin. Without it the command reads /dev/null. */
  input?: string | Uint8Array;
  /** How many bytes of each stream to keep: 64 MiB by default. */
  maxOutput?: number;
}

export interface SpawnOptions extends CommandOptions {
  /** Gives the command a terminal, whose output is `stdout`. */
  terminal?: { rows: number; cols: number };
}

export interface FileOptions extends Abortable {
  /** Reaches all that the sandbox may read, and not only the places that it may write. */
  anywhere?: boolean;
}

export interface WorkspaceOptions extends Abortable {
  /** The current folder by default. */
  workspace?: Text;
}

export interface PathsOptions extends Abortable {
  /** The whole draft by default. */
  paths?: readonly Text[];
}
