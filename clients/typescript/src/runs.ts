// Running code and answering its tool calls, which is the same in a session and outside one.

import type { Api, Call, Cancellable } from "./api.js";
import { ApiError } from "./errors.js";
import { type InputLike, prepareInputs } from "./files.js";
import { Toolbox, type Tools } from "./tools.js";
import type {
  RunEvent,
  Record as RunRecord,
  RunOptions,
  RunReply,
  RunResult,
  PendingToolCalls,
} from "./types.js";

export interface RunArguments extends RunOptions, Cancellable {
  inputs?: InputLike[];
  tools?: Tools;
}

/** Whether results were refused because the run had ended while its tools were at work. */
function isTooLate(error: unknown): boolean {
  return error instanceof ApiError && error.code === "conflict";
}

export class Runner {
  constructor(
    protected readonly api: Api,
    private readonly route: string,
    protected readonly ids: Record<string, string> = {},
    private readonly user?: string,
  ) {}

  async #request(code: string, toolbox: Toolbox, { signal, ...rest }: RunArguments): Promise<Call> {
    const inputs = await prepareInputs(this.api, rest.inputs, rest.user || this.user, signal);
    return { ids: this.ids, signal, json: { ...rest, code, inputs, tools: toolbox.describe() } };
  }

  async #answer<T>(
    toolbox: Toolbox,
    waiting: PendingToolCalls,
    signal: AbortSignal | undefined,
    post: (route: string, call: Call) => Promise<T>,
  ): Promise<T> {
    const ids = { id: waiting.run_id };
    try {
      const results = await toolbox.answerAll(waiting.tool_calls, signal);
      return await post("POST /v1/runs/{id}/tool_results", { ids, signal, json: { results } });
    } catch (error) {
      // While it waits for tools, there is no connection whose closing would end the run.
      await this.api.send("POST /v1/runs/{id}/cancel", { ids }).catch(() => {});
      throw error;
    }
  }

  /** A run-only key can't read it. */
  async #recordedResult(id: string, error: unknown): Promise<RunResult> {
    if (!isTooLate(error)) throw error;
    const reading = this.api.call<RunRecord>("GET /v1/runs/{id}", { ids: { id } });
    const record = await reading.catch(() => null);
    if (record?.status !== "finished") throw error;
    return record;
  }

  /** Runs code to its end, however long that takes. Branch on the result's `next`. */
  async run(code: string, options: RunArguments = {}): Promise<RunResult> {
    const toolbox = new Toolbox(options.tools);
    const post = (route: string, call: Call) => this.api.call<RunReply>(route, call);
    let reply = await post(this.route, await this.#request(code, toolbox, options));
    while (reply.outcome === "tool_calls") {
      const id = reply.run_id;
      const answered: Promise<RunReply> = this.#answer(toolbox, reply, options.signal, post);
      reply = await answered.catch((error) => this.#recordedResult(id, error));
    }
    return reply;
  }

  /**
   * As `run`, with events. The calls of a `tool_calls` event are made once it is read. Leaving the
   * loop cancels the run.
   */
  async *stream(code: string, options: RunArguments = {}): AsyncGenerator<RunEvent> {
    const toolbox = new Toolbox(options.tools);
    const request = await this.#request(code, toolbox, options);
    for await (const event of this.api.events<RunEvent>(this.route, request)) {
      yield event;
      if (event.event === "tool_calls") {
        const post = this.api.send.bind(this.api);
        await this.#answer(toolbox, event.data, options.signal, post).catch((error) => {
          if (!isTooLate(error)) throw error;
        });
      }
    }
  }
}
