// Turns a route and its values into a request, and the reply into JSON, events or an error.
// It uses node:http, since fetch gives up on a reply after five minutes, and a run may take longer.

import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";

import { ApiError, TransportError } from "./errors.js";
import type { ErrorReply } from "./types.js";

const DEFAULT_URL = "http://127.0.0.1:5000";
const IDLE_MS = 15_000; // the service drops an idle connection after 30 seconds
const CONNECT_MS = 10_000;
const QUOTED_BYTES = 200;

export interface ClientOptions {
  /** By default $CLOCHE_URL, or else http://127.0.0.1:5000. */
  url?: string;
  /** By default $CLOCHE_KEY. */
  key?: string;
  /** Certificates to trust, in PEM, in place of Node's own. */
  ca?: string | Uint8Array;
}

export interface Cancellable {
  /** Aborting it cancels the work, and the call throws its reason. */
  signal?: AbortSignal;
}

export interface Call extends Cancellable {
  /** What fills the braces of the route. */
  ids?: Record<string, string>;
  query?: object;
  json?: object;
  body?: Uint8Array | AsyncIterable<Uint8Array>;
}

/** So that no id or path, whoever chose it, leads to another route. */
function escape(name: string, value: string): string {
  const parts = name === "path" ? value.split("/") : [value];
  if (parts.some((part) => ["", ".", "..", undefined].includes(part))) {
    throw new TypeError(`the ${name} ${JSON.stringify(value)} has an empty, "." or ".." part`);
  }
  return parts.map(encodeURIComponent).join("/");
}

function targetOf(path: string, { ids = {}, query = {} }: Call): string {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const search = given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  return path.replace(/{(\w+)}/g, (_, name) => escape(name, ids[name])) + (search && `?${search}`);
}

/** Half a character, as slice() may leave, becomes U+FFFD. The service would refuse it. */
function serialize(json: object): string {
  return JSON.stringify(json).replace(/\\(?:\\|ud[89a-f]..)/g, (found) =>
    found === "\\\\" ? found : "\ufffd",
  );
}

function parse<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new TransportError(`the reply is not JSON: ${text.slice(0, QUOTED_BYTES)}`, { cause });
  }
}

async function join(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
}

async function refusal(response: http.IncomingMessage): Promise<ApiError> {
  const text = String(await join(response));
  const status = response.statusCode ?? 0;
  const seconds = Number(response.headers["retry-after"]);
  const wait = Number.isInteger(seconds) ? seconds : null;
  try {
    const { code, message = text.slice(0, QUOTED_BYTES) } = parse<ErrorReply>(text).error;
    return new ApiError(status, code ?? null, message, wait);
  } catch {
    return new ApiError(status, null, text.slice(0, QUOTED_BYTES), wait);
  }
}

async function* readLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines;
  }
}

/** A route is a method and a path as openapi.yaml has it. */
export class Api {
  readonly #url: string;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #headers: Record<string, string>;

  constructor({ url, key = process.env.CLOCHE_KEY, ca }: ClientOptions) {
    this.#url = (url || process.env.CLOCHE_URL || DEFAULT_URL).replace(/\/+$/, "");
    if (!/^https?:\/\//.test(this.#url) || !URL.canParse(this.#url)) {
      throw new TypeError(`the URL must be like ${DEFAULT_URL}, and is "${this.#url}"`);
    }
    this.#protocol = this.#url.startsWith("https:") ? https : http;
    this.#agent = new this.#protocol.Agent({
      keepAlive: true,
      timeout: IDLE_MS, // it ends no socket that is in use
      ca: ca && Buffer.from(ca),
    });
    this.#headers = key?.trim() ? { Authorization: `Bearer ${key.trim()}` } : {};
  }

  #send(method: string, url: string, { json, body, signal }: Call): Promise<http.IncomingMessage> {
    const headers = { ...this.#headers };
    if (json || body) headers["Content-Type"] = `application/${json ? "json" : "octet-stream"}`;
    const content = json ? serialize(json) : body;
    const request = this.#protocol.request(url, { method, headers, signal, agent: this.#agent });

    request.once("socket", (socket) => {
      if (!socket.connecting) return;
      const timer = setTimeout(() => request.destroy(new Error("connect timed out")), CONNECT_MS);
      for (const event of ["connect", "close"]) socket.once(event, () => clearTimeout(timer));
    });
    if (typeof content === "object" && Symbol.asyncIterator in content) {
      const source = Readable.from(content).on("error", (error) => request.destroy(error));
      source.pipe(request.once("close", () => source.destroy()));
    } else {
      request.end(content);
    }
    return new Promise((resolve, reject) => request.on("response", resolve).on("error", reject));
  }

  /** The reply's body. Leaving before its end closes the connection. */
  async *chunks(route: string, call: Call = {}): AsyncGenerator<Buffer> {
    const [method, path] = route.split(" ");
    const url = this.#url + targetOf(path, call);
    const sent = this.#send(method, url, call);
    try {
      const response = await sent;
      if ((response.statusCode ?? 0) >= 300) throw await refusal(response);
      yield* response;
    } catch (cause) {
      call.signal?.throwIfAborted();
      if (cause instanceof ApiError) throw cause;
      const { message, code } = cause as NodeJS.ErrnoException;
      throw new TransportError(`${method} ${url}: ${message || code}`, { cause });
    }
  }

  bytes(route: string, call?: Call): Promise<Buffer> {
    return join(this.chunks(route, call));
  }

  /** For a route whose reply has nothing to read. */
  async send(route: string, call?: Call): Promise<void> {
    await this.bytes(route, call);
  }

  async call<T>(route: string, call?: Call): Promise<T> {
    return parse(String(await this.bytes(route, call)));
  }

  async *events<T>(route: string, call: Call): AsyncGenerator<T> {
    const chunks = this.chunks(route, { ...call, json: { ...call.json, stream: true } });
    let event = "";
    for await (const line of readLines(chunks)) {
      if (line.startsWith("event: ")) event = line.slice("event: ".length);
      if (line.startsWith("data: ")) yield { event, data: parse(line.slice("data: ".length)) } as T;
    }
    if (event !== "result") throw new TransportError(`${route}: the stream ended without a result`);
  }

  async *pages<Page extends { next_cursor: string | null }>(
    route: string,
    query: { cursor?: string },
  ): AsyncGenerator<Page> {
    let cursor: string | null | undefined = query.cursor;
    do {
      const page: Page = await this.call(route, { query: { ...query, cursor } });
      yield page;
      cursor = page.next_cursor;
    } while (cursor);
  }

  close(): void {
    this.#agent.destroy();
  }
}
