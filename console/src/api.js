// Calls to the public API. Paths are relative, so the console also works behind a proxy's prefix.

import { currentKey, markAccepted, replaceKey } from "./key.js";

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 * @returns {Promise<Response>}
 */
export async function call(path, options = {}) {
  const key = currentKey();
  const headers = { ...options.headers, ...(key && { "X-API-Key": key }) };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The service can't be reached.");
  });

  if (response.ok) {
    markAccepted();
    return response;
  }
  if (response.status === 401 && (await replaceKey(key))) return call(path, options);

  const body = await response.json().catch(() => null);
  throw new Refusal(
    response.status,
    `The service says: ${body?.error?.message ?? response.status}`,
  );
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<any>}
 */
export async function json(path, options) {
  return (await call(path, options)).json();
}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>} null if the reply has no body
 */
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await call(path, { method: "POST", headers, body: JSON.stringify(body) });

  return response.status === 204 ? null : response.json();
}

/**
 * @param {File} file
 * @param {AbortSignal} signal
 * @returns {Promise<import("./types.js").StoredFile>}
 */
export function upload(file, signal) {
  const headers = { "Content-Type": "application/octet-stream" };

  return json(`v1/files?name=${encodeURIComponent(file.name)}`, {
    method: "POST",
    headers,
    body: file,
    signal,
  });
}

/**
 * Gives each server-sent event of a run or a task, up to its result.
 * @param {string} path
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<[string, any]>}
 */
export async function* events(path, request, signal) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ ...request, stream: true });
  const response = await call(path, { method: "POST", headers, body, signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();

  for (let unread = ""; ;) {
    const chunk = await reader?.read().catch(() => null);
    if (!chunk || chunk.done)
      throw new Error("The connection was lost before the end, which cancels the work.");

    const blocks = (unread + chunk.value).split("\n\n");
    unread = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, name, data] = block.match(/event: (\w+)\ndata: ([^\n]*)/) ?? [];
      if (name) yield [name, JSON.parse(data)];
      if (name === "result") return;
    }
  }
}
