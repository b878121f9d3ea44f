// The bytes of a file that the service keeps.

import { Refusal, call } from "../api.js";
import { block, h, loaded, note } from "../dom.js";
import { bytes } from "../format.js";

export const FIRST_BYTES = 2 ** 16;

/**
 * The console has each id from the service, so a file that is not found was once there.
 * @param {unknown} error
 */
export function expiryNote(error) {
  if (!(error instanceof Refusal && error.status === 404)) throw error;
  return h("p", "note warn", "This file has expired, or was deleted.");
}

/**
 * @param {string} what
 * @param {() => Promise<import("../dom.js").Child>} load
 */
export function loadedFile(what, load) {
  return loaded(what, () => load().catch(expiryNote));
}

/** @param {string} fileId */
export async function contentOf(fileId) {
  return (await call(`v1/files/${fileId}`)).blob();
}

/**
 * @typedef {{data: Uint8Array<ArrayBuffer>, size: number, mediaType: string}} Beginning `size` is the whole's
 * @param {string} fileId
 * @returns {Promise<Beginning>}
 */
export async function beginningOf(fileId) {
  try {
    const response = await call(`v1/files/${fileId}`, {
      headers: { Range: `bytes=0-${FIRST_BYTES - 1}` },
    });
    const data = new Uint8Array(await response.arrayBuffer());

    return {
      data,
      size: Number(response.headers.get("Content-Range")?.split("/")[1] ?? data.length),
      mediaType: response.headers.get("Content-Type")?.split(";")[0] ?? "",
    };
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 416)) throw error;
    return { data: new Uint8Array(), size: 0, mediaType: "" };
  }
}

/** @param {Beginning} beginning */
export function textView({ data, size }) {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[data.slice(0, 2).join()];
  const isCut = size > data.length;

  if (size === 0) return note("It is empty.");
  return [
    block(new TextDecoder(encoding).decode(data, { stream: isCut })),
    isCut && note(`The first ${bytes(data.length)} of ${bytes(size)}.`),
  ];
}

/**
 * A blob's address has the console's origin, so its type is never one that a browser would run.
 * @param {string} name
 * @param {BlobPart[]} parts
 */
export function download(name, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));

  h("a", { href, download: name.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
