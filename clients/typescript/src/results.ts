// What Airlock answers. The fields are those of its JSON, which its manual describes, in camel case.

/** How a command ended. */
export interface Report {
  status: "exited" | "signaled" | "timed-out" | "refused";
  started: boolean;
  exitCode: number;
  signal?: number;
  limitHit?: "memory" | "pids";
  durationMs: number;
  denials: Denial[];
  denialsOmitted?: number;
  observed: Denial["kind"][];
  reached: { target: string; count: number }[];
  warnings: string[];
  envDropped: string[];
  policySources: string[];
  protections?: Protections;
  changes?: Changes;
}

/** A report with the command's output. */
export interface Result extends Report {
  stdout: Buffer;
  stderr: Buffer;
  /** A stream was longer than `maxOutput`. */
  truncated: boolean;
}

/** Something that a command tried and the policy prevented. */
export interface Denial {
  kind: "write" | "connect" | "read";
  target: string;
  rule: string;
  count: number;
  /** The flags that would lift it. */
  allow: string[];
  hint?: string;
}

/** What was in force. */
export interface Protections {
  network: "none" | "proxy" | "public" | "host";
  unixSockets: string;
  seccomp: boolean;
  landlock: boolean;
  home: "layers" | "mounts";
  git: "read" | "gate" | "mounts";
  networkFallback?: string;
  homeFallback?: string;
  gitFallback?: string;
}

/** A file. */
export interface Entry {
  name: string;
  /** The exact name, if it is not UTF-8. */
  nameBytes?: Buffer;
  type: "file" | "directory" | "symlink" | "fifo" | "socket" | "device";
  size: number;
  mode: string;
  mtime: string;
  target?: string;
  targetBytes?: Buffer;
  hidden?: boolean;
}

/** The files below a folder. */
export interface Tree {
  entries: Entry[];
  /** A limit kept some out. */
  truncated: boolean;
}

/** A summary of what a draft holds, or of what was applied. */
export interface Changes {
  draft: string;
  added: number;
  modified: number;
  removed: number;
  git: number;
  applied: boolean;
  kept: boolean;
  withheld: { path: string; why: string }[];
  conflicts: string[];
  direct?: string[];
}

/** What a draft does to one path. */
export interface Change {
  path: string;
  /** The exact path, if it is not UTF-8. */
  pathBytes?: Buffer;
  kind: "added" | "modified" | "removed";
  type: string;
  size: number;
  oldType?: string;
  oldMode?: string;
  newMode?: string;
  count?: number;
  ignored?: boolean;
  runs?: string;
  withheld?: string;
  conflict?: boolean;
}

/** A draft, in a list. */
export interface DraftInfo {
  name: string;
  workspace: string;
  created: string;
  used: string;
  busy: boolean;
}

/** A named sandbox, in a list. */
export interface SandboxInfo {
  name: string;
  state: "running" | "dead";
  workspace: string;
  started: string;
  pid?: number;
  /** As in a policy file. */
  policy?: Record<string, unknown>;
  error?: { code: string; message: string; hint: string };
}

/** Whether this host can run a sandbox, and if not, what would fix it. */
export interface Diagnosis {
  ok: boolean;
  cause: string;
  fixCommands: string[];
  needsRoot: boolean;
  drafts: boolean;
  noDrafts?: string;
  landlockAbi: number;
  warnings: string[];
  protections?: Protections;
  error?: { code: string; message: string; hint: string };
}

/** What `clean` removed, and how much it left because it is in use. */
export interface Cleaned {
  bytes: number;
  layers: number;
  caches: number;
  drafts: number;
  inUse: number;
}
