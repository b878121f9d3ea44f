// A session, whose runs share variables and files.

import type { Api } from "./api.js";
import { ApiError } from "./errors.js";
import { type LocalPath, pathOf, saveChunks, sendContent } from "./files.js";
import { Process } from "./process.js";
import { Runner } from "./runs.js";
import type * as types from "./types.js";

const READ_FILE = "GET /v1/sessions/{id}/files/{path}";

/** `await using` ends it with its block. To keep one, keep its `id`. */
export class Session extends Runner implements AsyncDisposable {
  readonly id: string;

  constructor(api: Api, { session_id: id, user }: types.Session) {
    super(api, "POST /v1/sessions/{id}/runs", { id }, user || undefined);
    this.id = id;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Ends it, unless it has ended. */
  async close(): Promise<void> {
    try {
      await this.api.send("DELETE /v1/sessions/{id}", { ids: this.ids });
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "not_found")) throw error;
    }
  }

  info(): Promise<types.Session> {
    return this.api.call("GET /v1/sessions/{id}", { ids: this.ids });
  }

  /** Saves its files and stops it, until the next call. */
  pause(): Promise<types.Session> {
    return this.api.call("POST /v1/sessions/{id}/pause", { ids: this.ids });
  }

  /** Starts another with its files and settings. */
  async fork(json: types.ForkRequest = {}): Promise<Session> {
    const route = "POST /v1/sessions/{id}/fork";
    return new Session(this.api, await this.api.call(route, { ids: this.ids, json }));
  }

  async files(): Promise<types.SessionFile[]> {
    const route = "GET /v1/sessions/{id}/files";
    return (await this.api.call<types.SessionFiles>(route, { ids: this.ids })).files;
  }

  readFile(path: string): Promise<Buffer> {
    return this.api.bytes(READ_FILE, { ids: { ...this.ids, path } });
  }

  /** Copies one of its files to a local one. */
  saveFile(path: string, target: LocalPath): Promise<void> {
    return saveChunks(this.api.chunks(READ_FILE, { ids: { ...this.ids, path } }), pathOf(target));
  }

  /** Writes bytes, or what the local file at a `file:` URL holds. */
  async writeFile(path: string, content: Uint8Array | URL): Promise<types.WrittenFile> {
    if (typeof content === "string") throw new TypeError("give bytes, or the URL of a local file");
    const route = "PUT /v1/sessions/{id}/files/{path}";
    return sendContent(this.api, route, content, { ids: { ...this.ids, path } });
  }

  deleteFile(path: string): Promise<void> {
    return this.api.send("DELETE /v1/sessions/{id}/files/{path}", { ids: { ...this.ids, path } });
  }

  /** Starts a line for bash, or a program with its arguments. */
  async start(command: string | string[], options: types.ProcessOptions = {}): Promise<Process> {
    const call = { ids: this.ids, json: { ...options, command } };
    const reply = await this.api.call<types.Process>("POST /v1/sessions/{id}/processes", call);
    return this.process(reply.process_id);
  }

  /** One that was started earlier. */
  process(processId: string): Process {
    return new Process(this.api, this.id, processId);
  }

  async processes(): Promise<types.Process[]> {
    const route = "GET /v1/sessions/{id}/processes";
    return (await this.api.call<types.ProcessList>(route, { ids: this.ids })).processes;
  }
}
