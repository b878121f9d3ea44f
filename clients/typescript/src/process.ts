// A process in a session.

import type { Api, Cancellable } from "./api.js";
import type { ProcessInput, ProcessOutput, ReadProcessQuery } from "./types.js";

const POLL_MS = 30_000;

export class Process {
  readonly #api: Api;
  readonly #ids: Record<string, string>;

  constructor(
    api: Api,
    sessionId: string,
    readonly id: string,
  ) {
    this.#api = api;
    this.#ids = { id: sessionId, name: id };
  }

  /** Its status, and its output from `offset` on. */
  read({ signal, ...query }: ReadProcessQuery & Cancellable = {}): Promise<ProcessOutput> {
    return this.#api.call("GET /v1/sessions/{id}/processes/{name}", {
      ids: this.#ids,
      query,
      signal,
    });
  }

  /** Each new piece of its output. The last says how it exited. */
  async *follow(options: { offset?: number } & Cancellable = {}): AsyncGenerator<ProcessOutput> {
    for (let offset = options.offset; ;) {
      const piece = await this.read({ ...options, offset, wait_ms: POLL_MS });
      if (piece.output || piece.status !== "running") yield piece;
      if (piece.status !== "running") return;
      offset = piece.next_offset;
    }
  }

  /** Waits for it to exit, and gives all that the service has kept of its output. */
  async wait(options: Cancellable = {}): Promise<ProcessOutput> {
    const pieces = this.follow(options);
    while (!(await pieces.next()).done);
    return this.read(options);
  }

  /** Writes `text` to its stdin, closes that, resizes its terminal or signals it. */
  send(json: ProcessInput): Promise<void> {
    return this.#api.send("POST /v1/sessions/{id}/processes/{name}/input", {
      ids: this.#ids,
      json,
    });
  }

  kill(): Promise<void> {
    return this.#api.send("DELETE /v1/sessions/{id}/processes/{name}", { ids: this.#ids });
  }
}
