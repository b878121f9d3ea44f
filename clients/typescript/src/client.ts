// The client, and the calls that belong to no session.

import { Api, type Call, type Cancellable, type ClientOptions } from "./api.js";
import * as files from "./files.js";
import { Runner } from "./runs.js";
import { Session } from "./session.js";
import type * as types from "./types.js";

const CREATE_TASK = "POST /v1/tasks";
const READ_FILE = "GET /v1/files/{id}";

export interface AskArguments extends types.TaskOptions, Cancellable {
  inputs?: files.InputLike[];
}

export class Cloche extends Runner {
  constructor(options: ClientOptions = {}) {
    if (typeof options !== "object") throw new TypeError("give the URL as new Cloche({ url })");
    super(new Api(options), "POST /v1/runs");
  }

  /** Closes its connections, which cancels the runs on them. Idle ones keep no program alive. */
  close(): void {
    this.api.close();
  }

  cancel(id: string): Promise<types.Record | types.EndedRun> {
    return this.api.call("POST /v1/runs/{id}/cancel", { ids: { id } });
  }

  record(id: string): Promise<types.Record> {
    return this.api.call("GET /v1/runs/{id}", { ids: { id } });
  }

  /** All that match, newest first. `limit` is the size of a page. */
  async *records(query: types.ListRunsQuery = {}): AsyncGenerator<types.Record> {
    for await (const page of this.api.pages<types.RecordPage>("GET /v1/runs", query)) {
      yield* page.runs;
    }
  }

  /** Starts a session. */
  async session(json: types.SessionRequest = {}): Promise<Session> {
    return new Session(this.api, await this.api.call("POST /v1/sessions", { json }));
  }

  /** A session that was started earlier. */
  async attach(id: string): Promise<Session> {
    return new Session(this.api, await this.api.call("GET /v1/sessions/{id}", { ids: { id } }));
  }

  async sessions(): Promise<types.Session[]> {
    return (await this.api.call<types.SessionList>("GET /v1/sessions")).sessions;
  }

  async #taskRequest(question: string, { signal, ...rest }: AskArguments): Promise<Call> {
    const inputs = await files.prepareInputs(this.api, rest.inputs, rest.user, signal);
    return { signal, json: { ...rest, question, inputs } };
  }

  /** Has the service's model answer a question with checked code. */
  async ask(question: string, options: AskArguments = {}): Promise<types.Task> {
    return this.api.call(CREATE_TASK, await this.#taskRequest(question, options));
  }

  /** As `ask`, with events. Leaving the loop cancels the task. */
  async *askStream(question: string, options: AskArguments = {}): AsyncGenerator<types.TaskEvent> {
    yield* this.api.events<types.TaskEvent>(
      CREATE_TASK,
      await this.#taskRequest(question, options),
    );
  }

  cancelTask(id: string): Promise<types.Task | types.EndedTask> {
    return this.api.call("POST /v1/tasks/{id}/cancel", { ids: { id } });
  }

  task(id: string): Promise<types.Task> {
    return this.api.call("GET /v1/tasks/{id}", { ids: { id } });
  }

  /** All that match, newest first. `limit` is the size of a page. */
  async *tasks(query: types.ListTasksQuery = {}): AsyncGenerator<types.TaskSummary> {
    for await (const page of this.api.pages<types.TaskPage>("GET /v1/tasks", query)) {
      yield* page.tasks;
    }
  }

  /** Stores a local file, or a name with its content. The reply can be an input. */
  upload(
    source: files.NamedContent,
    { user, signal }: { user?: string } & Cancellable = {},
  ): Promise<types.Upload> {
    return files.upload(this.api, source, user, signal);
  }

  download(id: string): Promise<Buffer> {
    return this.api.bytes(READ_FILE, { ids: { id } });
  }

  /** Downloads artifacts into a folder, where each replaces any file of its name. */
  async save(artifacts: types.Artifact[], folder: files.LocalPath): Promise<string[]> {
    const root = files.pathOf(folder);
    const targets = await Promise.all(artifacts.map(({ name }) => files.placeWithin(root, name)));
    for (const [index, { file_id: id }] of artifacts.entries()) {
      await files.saveChunks(this.api.chunks(READ_FILE, { ids: { id } }), targets[index]);
    }
    return targets;
  }

  /** Reads a stored file as checks would. */
  table(id: string, query: types.InspectFileQuery = {}): Promise<types.Table> {
    return this.api.call("GET /v1/files/{id}/table", { ids: { id }, query });
  }

  deleteFile(id: string): Promise<void> {
    return this.api.send("DELETE /v1/files/{id}", { ids: { id } });
  }

  /** What holds for this caller's runs. */
  host(): Promise<types.Host> {
    return this.api.call("GET /v1/host");
  }

  async environments(): Promise<types.Environments["environments"]> {
    return (await this.api.call<types.Environments>("GET /v1/environments")).environments;
  }
}
