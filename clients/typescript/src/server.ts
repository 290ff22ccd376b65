import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { Call, type Link, type Notice } from "./call.js";
import { AirlockError } from "./errors.js";
import { decode, encode } from "./json.js";
import type { Abortable, Approver, HostRequest } from "./options.js";

const protocol = 1;
const maxLine = 16 << 20;

export type Params = Abortable & Record<string, unknown>;

interface Failure {
  message: string;
  code: string;
  hint: string;
}

interface Message {
  id: number;
  method?: string;
  params: { id: number; error?: Failure } & Notice & HostRequest;
  result?: unknown;
  error?: { message: string; data: Omit<Failure, "message"> };
}

/** An `airlock serve` process, and JSON-RPC over its standard streams. */
export class Server implements Link {
  window = 0;
  // In a session of its own, it outlives a Ctrl-C that this program handles.
  readonly #child = spawn("airlock", ["serve"], { detached: true });
  readonly #calls = new Map<number, Call<unknown>>();
  readonly #questions = new Map<number, AbortController>();
  readonly #approve: Approver | undefined;
  readonly #exited: Promise<void>;
  #failure?: Failure;
  #endedBy?: Failure;
  #stderr = "";
  #lastId = 0;
  #holds = 0;

  static async open(signal?: AbortSignal, approve?: Approver): Promise<Server> {
    const server = new Server(approve);
    try {
      const hello = server.call<{ window: number }>("hello", { version: protocol, endWithParent: true, signal });
      server.window = (await hello.result()).window;
      return server;
    } catch (error) {
      await server.close();
      throw error;
    }
  }

  private constructor(approve?: Approver) {
    const child = this.#child;
    this.#approve = approve;
    child.on("error", ({ message }) => {
      const hint = "install Airlock, and put its folder on PATH";
      this.#failure ??= { message: `cannot run airlock from PATH: ${message}`, code: "airlock-missing", hint };
    });
    this.#exited = new Promise((resolve) => child.on("close", (status, signal) => resolve(this.#end(status, signal))));
    child.stdin.on("error", () => {}); // Its exit says more than EPIPE does.
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(0, 4096);
    });
    createInterface({ input: child.stdout }).on("line", (line) => this.#receive(line));
    this.#keepAlive(false);
  }

  /** Ends the server, and so all that it started. */
  async close(): Promise<void> {
    this.#failure = { message: "the sandbox is closed", code: "sandbox-dead", hint: "start another" };
    this.#child.stdin.end();
    await this.hold(this.#exited);
  }

  call<T>(method: string, { signal, ...params }: Params): Call<T> {
    signal?.throwIfAborted();
    if (this.#failure) throw failure(this.#failure);
    const id = ++this.#lastId;
    const line = JSON.stringify({ jsonrpc: "2.0", id, method, params: encode(params) });
    if (Buffer.byteLength(line) >= maxLine) {
      const hint = "pass large data as input or in a file";
      throw new AirlockError("the request has over 16 MiB", { code: "limit-exceeded", hint });
    }
    const call = new Call<T>(this, id, method, signal);
    this.#calls.set(id, call);
    this.#child.stdin.write(`${line}\n`);
    return call;
  }

  send(message: object): void {
    if (!this.#failure) this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** Only a promise that waits for the server keeps the program alive. An idle server ends with it. */
  async hold<T>(promise: Promise<T>): Promise<T> {
    if (this.#holds++ === 0) this.#keepAlive(true);
    try {
      return await promise;
    } finally {
      if (--this.#holds === 0) this.#keepAlive(false);
    }
  }

  #keepAlive(keep: boolean): void {
    const child = this.#child;
    for (const handle of [child, child.stdout as Socket, child.stderr as Socket]) {
      if (keep) handle.ref();
      else handle.unref();
    }
  }

  #receive(line: string): void {
    try {
      this.#dispatch(JSON.parse(line));
    } catch (error) {
      this.#stderr += `it sent what is not its protocol: ${error}\n`;
      this.#child.kill("SIGKILL");
    }
  }

  #dispatch({ id, method, params, result, error }: Message): void {
    if (method === "ask") void this.#ask(id, params);
    else if (method === "ended") this.#endedBy = params.error;
    else if (method === "cancel") this.#questions.get(params.id)?.abort();
    else if (method) this.#calls.get(params?.id)?.receive(method, params);
    else {
      const refusal = error && this.#refusal({ message: error.message, ...error.data });
      const call = this.#calls.get(id);
      this.#calls.delete(id);
      if (call) call.finish(refusal ? { error: refusal } : { result: decode(result) });
      else if (refusal) process.emitWarning(refusal);
    }
  }

  #refusal(error: Failure): AirlockError {
    const cause = error.code === "sandbox-dead" && this.#endedBy;
    const detail = cause && { message: `the sandbox has ended: ${cause.message}`, hint: cause.hint };
    return failure({ ...(decode(error) as Failure), ...detail });
  }

  async #ask(id: number, { target, host, port }: HostRequest): Promise<void> {
    const question = new AbortController();
    this.#questions.set(id, question);
    let allow = false;
    try {
      allow = (await this.#approve?.({ target, host, port, signal: question.signal })) === true;
    } catch (error) {
      if (!question.signal.aborted)
        process.emitWarning(`approve failed, so ${JSON.stringify(target)} is refused: ${error}`);
    }
    this.#questions.delete(id);
    this.send({ id, result: { allow } });
  }

  #end(status: number | null, signal: string | null): void {
    this.#failure ??= explain(signal ? `was killed by ${signal}` : `exited with ${status}`, this.#stderr);
    for (const question of this.#questions.values()) question.abort();
    for (const call of this.#calls.values()) call.finish({ error: failure(this.#failure) });
    this.#calls.clear();
  }
}

function explain(how: string, stderr: string): Failure {
  if (stderr.includes('unknown command "serve"')) {
    const message = "the airlock on PATH is too old: it has no serve command";
    return { message, code: "airlock-outdated", hint: "upgrade Airlock" };
  }
  const message = `airlock serve ${how}\n${stderr}`.trim();
  return { message, code: "server-died", hint: "what it started has ended; start another sandbox" };
}

function failure({ message, ...details }: Failure): AirlockError {
  return new AirlockError(message, details);
}
