// The caller's functions, as tools that the code in a sandbox may call.

import type { PendingToolCall, ToolResult } from "./types.js";

/** The code chooses `input`. Only `parameters` makes sure that it has the type that you declare. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- each function declares its own
export type ToolFunction = (input: any) => unknown;

export interface Tool {
  run: ToolFunction;
  description?: string;
  /** A JSON Schema, against which the service checks each call. */
  parameters?: object;
}

/** By name. */
export type Tools = Record<string, Tool | ToolFunction>;

/** The tools of one run, which are all that its calls can name. */
export class Toolbox {
  readonly #tools = new Map<string, Tool>();

  constructor(tools: Tools = {}) {
    if (Array.isArray(tools)) throw new TypeError("tools must be an object, as in { get_price }");
    for (const [name, given] of Object.entries(tools)) {
      const tool = typeof given === "function" ? { run: given } : given;
      if (typeof tool?.run !== "function") throw new TypeError(`the tool ${name} has no function`);
      this.#tools.set(name, tool);
    }
  }

  describe(): object[] | undefined {
    if (this.#tools.size === 0) return undefined;
    return [...this.#tools].map(([name, { description, parameters }]) => {
      return { name, description, parameters };
    });
  }

  async #answer({ id, name, input }: PendingToolCall): Promise<ToolResult> {
    const tool = this.#tools.get(name);
    if (!tool) return { id, error: `there is no tool ${name}` };
    try {
      // What can't be JSON must fail this call, and not the request that has all the results.
      return { id, output: JSON.parse(JSON.stringify(await tool.run(input)) ?? "null") };
    } catch (error) {
      return { id, error: String(error) };
    }
  }

  /** An abort does not wait for the tools. */
  answerAll(calls: PendingToolCall[], signal?: AbortSignal): Promise<ToolResult[]> {
    return new Promise((resolve, reject) => {
      const abort = () => reject(signal?.reason);
      signal?.throwIfAborted();
      signal?.addEventListener("abort", abort);
      Promise.all(calls.map((call) => this.#answer(call)))
        .then(resolve, reject)
        .finally(() => signal?.removeEventListener("abort", abort));
    });
  }
}
