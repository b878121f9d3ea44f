// What a run made: each file or display with a view that suits its type, and a way to download it.

import { call } from "../api.js";
import { block, busy, button, disclosure, failure, fill, h, loaded, note } from "../dom.js";
import { bytes, fileName } from "../format.js";
import { frameView, needsFrame } from "./frame.js";
import { isTable, tableView } from "./table.js";

const OPEN_AT_FIRST = 6;
const TABLE_ROWS = 100;
const MAX_TEXT_BYTES = 2 ** 16;
const MAX_DRAWN_BYTES = 2 ** 24;
const PICTURE = /^image\/(png|jpeg|gif|webp|bmp)$/;

/**
 * A blob's address has the console's origin, so its type is never one that a browser would run.
 * @param {string} fileId
 * @param {string} safeType
 */
async function addressOf(fileId, safeType) {
  const blob = await (await call(`v1/files/${fileId}`)).blob();

  return URL.createObjectURL(blob.slice(0, blob.size, safeType));
}

/**
 * @param {string} name
 * @param {string} fileId
 */
async function download(name, fileId) {
  const href = await addressOf(fileId, "application/octet-stream");

  h("a", { href, download: name.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {string} name
 * @param {string} fileId
 * @param {string} mediaType
 */
async function picture(name, fileId, mediaType) {
  const image = h("img", { class: "picture", alt: name, src: await addressOf(fileId, mediaType) });

  try {
    await image.decode();
    return image;
  } catch {
    return note("It is not a picture that this browser can show.");
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

/**
 * @param {string} fileId
 * @param {number} size
 */
async function beginning(fileId, size) {
  const response = await call(`v1/files/${fileId}`, {
    headers: { Range: `bytes=0-${MAX_TEXT_BYTES - 1}` },
  });

  return [
    block(await response.text()),
    size > MAX_TEXT_BYTES && note(`The first ${bytes(MAX_TEXT_BYTES)}.`),
  ];
}

/**
 * @param {import("../types.js").StoredFile} file
 * @param {string} fileId
 */
function preview({ name, bytes: size, media_type: type = "" }, fileId) {
  const text = () => beginning(fileId, size);

  if (size === 0 && !PICTURE.test(type)) return note("It is empty.");
  if ((PICTURE.test(type) || needsFrame(type)) && size > MAX_DRAWN_BYTES)
    return note("It is too large to show here.");
  if (PICTURE.test(type)) return loaded("the picture", () => picture(name, fileId, type));
  if (needsFrame(type))
    return loaded("the file", async () =>
      frameView(name, type, await (await call(`v1/files/${fileId}`)).text()),
    );
  if (isTable(name))
    return tableView(name, fileId, TABLE_ROWS, /\.xls/i.test(name) ? undefined : text);
  return /^text\/|json|xml$/.test(type)
    ? loaded("the file", text)
    : note("There is no preview for this kind of file.");
}

/**
 * @param {import("../types.js").StoredFile} file
 * @param {boolean} open
 */
function fileView(file, open) {
  const { name, file_id: fileId } = file;
  const status = h("div");
  const label = [
    h("bdi", "name", fileName(name)),
    h("span", "aside", file.bytes ? bytes(file.bytes) : ""),
  ];
  /** @param {string} id */
  const save = (id) => {
    fill(status, busy("Downloading…"));
    download(name, id).then(
      () => fill(status),
      (error) => fill(status, failure(error)),
    );
  };

  return h(
    "div",
    "file",
    disclosure(label, () => (fileId ? preview(file, fileId) : note("It was not kept.")), open),
    fileId &&
      button("Download", () => save(fileId), { class: "quiet", "aria-label": `Download ${name}` }),
    status,
  );
}

/**
 * @param {import("../types.js").StoredFile[]} files
 * @param {boolean} open
 */
export function filesView(files, open = true) {
  return files.map((file, i) => fileView(file, open && i < OPEN_AT_FIRST));
}

/** @param {import("../types.js").Display[]} displays */
export function displaysView(displays) {
  return displays.map(({ media_type, file_id, text }, i) => {
    const title = `Display ${i + 1}`;
    const name = `figure-${i + 1}.${media_type === "image/jpeg" ? "jpg" : "png"}`;

    if (file_id) return fileView({ name, file_id, media_type, bytes: 0 }, i < OPEN_AT_FIRST);

    const show = () => {
      if (typeof text !== "string") return note("It is no longer kept.");
      return needsFrame(media_type) ? frameView(title, media_type, text) : block(text);
    };
    return h("div", "file", disclosure(title, show, i < OPEN_AT_FIRST));
  });
}
