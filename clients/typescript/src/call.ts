export type StreamName = "stdout" | "stderr";

/** The params of a notification from the server. */
export interface Notice {
  stream: StreamName;
  data: string;
  bytes: number;
}

/** What a call needs of its server. */
export interface Link {
  readonly window: number;
  send(message: object): void;
  /** Keeps the program alive until the promise settles. */
  hold<T>(promise: Promise<T>): Promise<T>;
}

class Stream {
  /** What has arrived and is not read yet. */
  readonly chunks: Buffer[] = [];
  /** Bytes that are read and not yet acknowledged. */
  used = 0;
  /** If set, output is acknowledged as it arrives, and this many more bytes are kept. */
  room?: number;
}

/** One request, with its streams and their flow control. */
export class Call<T> {
  readonly #link: Link;
  readonly #id: number;
  readonly #method: string;
  readonly #streams = { stdout: new Stream(), stderr: new Stream() };
  readonly #waiting: (() => void)[] = [];
  readonly #signal: AbortSignal | undefined;
  readonly #abort = () => this.tell("cancel");
  #answer?: { result: T } | { error: unknown };
  #inputRoom: number;
  #started = false;
  #truncated = false;

  constructor(link: Link, id: number, method: string, signal?: AbortSignal) {
    this.#link = link;
    this.#id = id;
    this.#method = method;
    this.#inputRoom = link.window;
    this.#signal = signal;
    signal?.addEventListener("abort", this.#abort);
  }

  get answered(): boolean {
    return this.#answer !== undefined;
  }

  /** Sends a notification about this call. */
  tell(method: string, params?: object): void {
    if (!this.#answer) this.#link.send({ method, params: { id: this.#id, ...params } });
  }

  /** Takes a notification about this call. */
  receive(method: string, { stream, data, bytes }: Notice): void {
    if (method === "started") this.#started = true;
    else if (method === "ack") this.#inputRoom += bytes;
    else if (method === "output") this.#store(stream, Buffer.from(data, "base64"));
    this.#wake();
  }

  /** An aborted command rejects. Other work that was done before the abort could stop it keeps its result. */
  finish(answer: { result: T } | { error: unknown }): void {
    this.#signal?.removeEventListener("abort", this.#abort);
    const stopped = "error" in answer || this.#method === "run";
    this.#answer = stopped && this.#signal?.aborted ? { error: this.#signal.reason } : answer;
    this.#wake();
  }

  async started(): Promise<void> {
    await this.#until(() => this.#started);
    if (!this.#started) await this.result();
  }

  async ended(): Promise<void> {
    await this.#until(() => false);
  }

  async result(): Promise<T> {
    while (!this.#answer) await this.ended();
    if ("error" in this.#answer) throw this.#answer.error;
    return this.#answer.result;
  }

  /** Sends input as fast as it is used. Returns false if the answer came first. */
  async write(data: Buffer): Promise<boolean> {
    for (let rest = data; rest.length > 0; ) {
      await this.#until(() => this.#inputRoom > 0);
      if (this.#answer) return false;
      const piece = rest.subarray(0, Math.min(this.#inputRoom, this.#link.window / 4));
      this.tell("input", { data: piece.toString("base64") });
      this.#inputRoom -= piece.length;
      rest = rest.subarray(piece.length);
    }
    return true;
  }

  /** Returns the next piece of a stream, or null at its end. */
  async read(name: StreamName): Promise<Buffer | null> {
    const stream = this.#streams[name];
    await this.#until(() => stream.chunks.length > 0 || stream.room !== undefined);
    const chunk = stream.chunks.shift();
    if (chunk) this.#acknowledge(name, chunk.length);
    else if (this.#answer) await this.result();
    return chunk ?? null;
  }

  /** Lets a stream flow with no reader, and keeps only its first bytes. */
  capture(name: StreamName, limit: number): void {
    const stream = this.#streams[name];
    stream.room = limit;
    for (const chunk of stream.chunks.splice(0)) this.#store(name, chunk);
    this.#wake();
  }

  /** Sends all the input, and returns the result with the output. */
  async collect(input: Buffer | undefined, limit = 64 << 20) {
    this.capture("stdout", limit);
    this.capture("stderr", limit);
    if (input && (await this.write(input))) this.tell("input", { end: true });
    return {
      ...(await this.result()),
      stdout: Buffer.concat(this.#streams.stdout.chunks),
      stderr: Buffer.concat(this.#streams.stderr.chunks),
      truncated: this.#truncated,
    };
  }

  #store(name: StreamName, chunk: Buffer): void {
    const stream = this.#streams[name];
    if (stream.room === undefined) {
      stream.chunks.push(chunk);
      return;
    }
    if (stream.room > 0) stream.chunks.push(chunk.subarray(0, stream.room));
    stream.room -= chunk.length;
    this.#truncated ||= stream.room < 0;
    this.#acknowledge(name, chunk.length);
  }

  #acknowledge(name: StreamName, bytes: number): void {
    const stream = this.#streams[name];
    stream.used += bytes;
    if (stream.used < this.#link.window / 4) return;
    this.tell("ack", { stream: name, bytes: stream.used });
    stream.used = 0;
  }

  /** Waits for a condition, or else for the answer. */
  async #until(ready: () => boolean): Promise<void> {
    while (!this.#answer && !ready()) await this.#link.hold(new Promise<void>((wake) => this.#waiting.push(wake)));
  }

  #wake(): void {
    for (const wake of this.#waiting.splice(0)) wake();
  }
}
