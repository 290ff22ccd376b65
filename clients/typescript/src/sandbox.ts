import type { Call } from "./call.js";
import { AirlockError } from "./errors.js";
import { argv } from "./json.js";
import type {
  Abortable,
  CaptureOptions,
  Command,
  CommandOptions,
  FileOptions,
  Grants,
  SandboxOptions,
  SpawnOptions,
  Text,
} from "./options.js";
import { Process } from "./process.js";
import type { Entry, Report, Result, Tree } from "./results.js";
import { type Params, Server } from "./server.js";

/**
 * A sandbox that stays up: its commands share /tmp, loopback and background processes.
 * It ends with `close`, its `await using` block or this program, which it does not keep alive.
 */
export class Sandbox implements AsyncDisposable {
  /** Notes for the user, from the sandbox's start, `allow` and its end. Those of a command are in its report. */
  readonly warnings: string[] = [];
  readonly #server: Server;
  readonly #id: number;
  readonly #owned: boolean;

  static async start({ name, approve, approveTimeoutMs, signal, ...policy }: SandboxOptions = {}): Promise<Sandbox> {
    const params = { name, policy, ask: approve !== undefined, askTimeoutMs: approveTimeoutMs, signal };
    return Sandbox.#open(await Server.open(signal, approve), "start", params);
  }

  /** Uses a named sandbox that is running. Closing leaves it running. */
  static async attach(name: string, { signal }: Abortable = {}): Promise<Sandbox> {
    return Sandbox.#open(await Server.open(signal), "attach", { name, signal });
  }

  static async #open(server: Server, method: "start" | "attach", params: Params): Promise<Sandbox> {
    try {
      const answer = await server.call<{ sandbox: number; notice?: string }>(method, params).result();
      const sandbox = new Sandbox(server, answer.sandbox, method === "start");
      if (answer.notice) sandbox.warnings.push(answer.notice);
      return sandbox;
    } catch (error) {
      await server.close();
      throw error;
    }
  }

  private constructor(server: Server, id: number, owned: boolean) {
    this.#server = server;
    this.#id = id;
    this.#owned = owned;
  }

  /** Runs a program with its arguments, or a line for /bin/sh. No exit code rejects. */
  async run(command: Command, { input, maxOutput, ...options }: CommandOptions & CaptureOptions = {}): Promise<Result> {
    const stdin = input === undefined ? undefined : Buffer.from(input);
    return this.#call<Report>("run", { ...options, argv: argv(command), stdin: !!stdin }).collect(stdin, maxOutput);
  }

  /** Resolves once the command runs. */
  async spawn(command: Command, options: SpawnOptions = {}): Promise<Process> {
    const call = this.#call<Report>("run", { ...options, argv: argv(command), stdin: true, notifyStarted: true });
    await call.started();
    return new Process(call);
  }

  /** Adds to the policy. Paths are for the commands that start afterwards. */
  async allow({ signal, ...policy }: Grants & Abortable): Promise<void> {
    const { notice } = await this.#call<{ notice?: string }>("allow", { policy, signal }).result();
    if (notice) this.warnings.push(notice);
  }

  async readFile(path: Text, options: FileOptions & { offset?: number; length?: number } = {}): Promise<Buffer> {
    return (await this.#call("files.read", { ...options, path }).collect(undefined, Infinity)).stdout;
  }

  /** Replaces or creates a file atomically, and makes missing parents. */
  async writeFile(path: Text, content: string | Uint8Array, options: Abortable = {}): Promise<void> {
    const bytes = Buffer.from(content);
    await this.#call("files.write", { ...options, path }).collect(bytes);
  }

  async listFiles(path: Text = ".", options: FileOptions & { recursive?: boolean } = {}): Promise<Entry[]> {
    return this.#call<Entry[]>("files.list", { ...options, path }).result();
  }

  /** Lists a tree, down to `depth` and up to `limit` entries (100,000). */
  async walk(path: Text = ".", options: FileOptions & { depth?: number; limit?: number } = {}): Promise<Tree> {
    return this.#call<Tree>("files.walk", { ...options, path }).result();
  }

  async stat(path: Text, options: FileOptions = {}): Promise<Entry> {
    return this.#call<Entry>("files.stat", { ...options, path }).result();
  }

  /** Succeeds if the path is already gone. */
  async remove(path: Text, options: Abortable & { recursive?: boolean } = {}): Promise<void> {
    await this.#call("files.remove", { ...options, path }).result();
  }

  /** Ends the sandbox, even one that was attached. */
  async stop(): Promise<void> {
    try {
      this.warnings.push(...(await this.#call<{ warnings: string[] }>("stop", {}).result()).warnings);
    } catch (error) {
      if (!(error instanceof AirlockError && ["sandbox-dead", "server-died"].includes(error.code))) throw error;
    }
  }

  /** Ends this object's commands, and the sandbox unless it was attached. Closing twice is no error. */
  async close(): Promise<void> {
    try {
      if (this.#owned) await this.stop();
    } finally {
      await this.#server.close();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #call<T>(method: string, params: object): Call<T> {
    return this.#server.call(method, { ...params, sandbox: this.#id });
  }
}
