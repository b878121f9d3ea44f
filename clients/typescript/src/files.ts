// Local files: as a request's inputs, as uploads, and as where artifacts are saved.

import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";

import type { Api, Call } from "./api.js";
import { UnsafeNameError } from "./errors.js";
import type { Artifact, Input, Upload } from "./types.js";

const LARGEST_INLINE_BYTES = 1 << 20;
const ALL_INLINE_BYTES = 16 << 20;

export type LocalPath = string | URL;
export type Content = Uint8Array | LocalPath;
export type NamedContent = LocalPath | [name: string, content: Content];
export type InputLike = NamedContent | Input | Artifact;

export function pathOf(local: LocalPath): string {
  return local instanceof URL ? fileURLToPath(local) : local;
}

function nameContent(source: NamedContent): [string, Content] {
  return Array.isArray(source) ? source : [path.basename(pathOf(source)), source];
}

export async function sendContent<T>(api: Api, route: string, content: Content, call: Call) {
  if (content instanceof Uint8Array) return api.call<T>(route, { ...call, body: content });
  const file = await fs.open(content);
  try {
    return await api.call<T>(route, { ...call, body: file.createReadStream({ autoClose: false }) });
  } finally {
    await file.close();
  }
}

export function upload(api: Api, source: NamedContent, user?: string | null, signal?: AbortSignal) {
  const [name, content] = nameContent(source);
  return sendContent<Upload>(api, "POST /v1/files", content, { query: { name, user }, signal });
}

/** Small files go within the request, and the others are uploaded first. */
export async function prepareInputs(
  api: Api,
  inputs: InputLike[] = [],
  user?: string | null,
  signal?: AbortSignal,
): Promise<Input[]> {
  if (!Array.isArray(inputs)) throw new TypeError("inputs must be an array, also for one file");
  let roomBytes = ALL_INLINE_BYTES;

  async function convey(source: NamedContent): Promise<Input | Artifact> {
    const [name, content] = nameContent(source);
    const isLocal = !(content instanceof Uint8Array);
    const size = isLocal ? (await fs.stat(content)).size : content.length;
    if (size > Math.min(LARGEST_INLINE_BYTES, roomBytes)) return upload(api, source, user, signal);
    roomBytes -= size;
    const bytes = isLocal ? await fs.readFile(content) : Buffer.from(content);
    return { name, base64: bytes.toString("base64") };
  }

  const prepared = [];
  for (const source of inputs) {
    const isContent = typeof source === "string" || source instanceof URL || Array.isArray(source);
    const entry = isContent ? await convey(source) : source;
    prepared.push("sha256" in entry ? { name: entry.name, file_id: entry.file_id } : entry);
  }
  return prepared;
}

/** Follows the links in as much of the path as exists. */
async function resolveLinks(absolute: string): Promise<string> {
  try {
    return await fs.realpath(absolute);
  } catch (error) {
    const parent = path.dirname(absolute);
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || parent === absolute) throw error;
    return path.join(await resolveLinks(parent), path.basename(absolute));
  }
}

/** A sandbox chose the name. Neither it nor a link in the folder may lead out. */
export async function placeWithin(folder: string, name: string): Promise<string> {
  const root = path.join(await resolveLinks(path.resolve(folder)), path.sep);
  const target = name.includes("\0") ? "" : await resolveLinks(path.resolve(root, name));
  if (!target.startsWith(root)) {
    throw new UnsafeNameError(
      `the artifact ${JSON.stringify(name)} would be saved outside ${folder}`,
    );
  }
  return target;
}

/** A download that breaks off leaves an old file as it was. A whole one keeps its mode. */
export async function saveChunks(chunks: AsyncIterable<Uint8Array>, target: string): Promise<void> {
  const partial = path.join(path.dirname(target), `.cloche-${randomUUID()}`);
  await fs.mkdir(path.dirname(target), { recursive: true });
  const old = await fs.stat(target).catch(() => null);
  const mode = old ? old.mode & 0o777 : undefined;
  try {
    await fs.writeFile(partial, chunks, { flag: "wx", mode });
    if (mode !== undefined) await fs.chmod(partial, mode); // whatever the umask
    await fs.rename(partial, target);
  } finally {
    await fs.rm(partial, { force: true });
  }
}
