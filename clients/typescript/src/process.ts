import { constants } from "node:os";
import { Readable, Writable } from "node:stream";
import type { Call, StreamName } from "./call.js";
import type { Report } from "./results.js";

/** A running command, from `Sandbox.spawn`. It pauses while 1 MiB of a stream is unread. */
export class Process implements AsyncDisposable {
  /** At a terminal, its end types Ctrl-D. A write after the command's end fails with EPIPE. */
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly #call: Call<Report>;

  constructor(call: Call<Report>) {
    this.#call = call;
    this.stdin = input(call);
    this.stdout = output(call, "stdout");
    this.stderr = output(call, "stderr");
    // `wait` reports a failure, so a stream that nobody watches must not crash the program with it.
    for (const stream of [this.stdin, this.stdout, this.stderr]) stream.on("error", () => {});
  }

  get running(): boolean {
    return !this.#call.answered;
  }

  kill(signal: NodeJS.Signals | number = "SIGTERM"): void {
    const number = typeof signal === "number" ? signal : constants.signals[signal];
    if (!Number.isInteger(number)) throw new TypeError(`unknown signal: ${signal}`);
    this.#call.tell("signal", { signal: number });
  }

  /** Changes the size of the terminal. */
  resize(rows: number, cols: number): void {
    this.#call.tell("resize", { rows, cols });
  }

  /** Waits for the end, and reads nothing. */
  wait(): Promise<Report> {
    return this.#call.result();
  }

  /** Sends TERM to the command and its descendants, and KILL two seconds later. */
  stop(): Promise<Report> {
    this.#call.tell("cancel");
    return this.wait();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#call.tell("cancel");
    await this.#call.ended();
  }
}

function input(call: Call<Report>): Writable {
  async function send(chunk: Buffer): Promise<void> {
    if (await call.write(chunk)) return;
    await call.result();
    throw Object.assign(new Error("the command has ended"), { code: "EPIPE" });
  }
  return new Writable({
    write(chunk, _, done) {
      send(chunk).then(() => done(), done);
    },
    final(done) {
      call.tell("input", { end: true });
      done();
    },
  });
}

function output(call: Call<Report>, name: StreamName): Readable {
  return new Readable({
    highWaterMark: 0, // To read ahead would keep the program alive, and lose the last output to an error.
    read() {
      call.read(name).then(
        (chunk) => this.push(chunk),
        (error) => this.destroy(error),
      );
    },
    destroy(error, done) {
      call.capture(name, 0);
      done(error);
    },
  });
}
