// Files and displays, each with a view that suits its type, and a way to download it.

import { block, busy, button, disclosure, failure, fill, h, note } from "../dom.js";
import { CUT, bytes, fileName } from "../format.js";
import { PDF, PLOTLY, frameView, needsFrame } from "./frame.js";
import {
  beginningOf,
  contentOf,
  download,
  expiryNote,
  loadedFile,
  textView,
} from "./stored-file.js";
import { asText, isTable, madeTableView, tableView } from "./table.js";

const OPEN_AT_FIRST = 6;
const INPUT_ROWS = 5;
const MAX_DRAWN_BYTES = 2 ** 24;
const PICTURE = /^image\/(png|jpeg|gif|webp|bmp)$/;

/**
 * @param {string} name
 * @param {Blob} content
 * @param {string} mediaType one that a browser would not run, since a blob has the console's origin
 */
async function picture(name, content, mediaType) {
  const src = URL.createObjectURL(content.slice(0, content.size, mediaType));
  const image = h("img", { class: "picture", alt: name, src });

  try {
    await image.decode();
    return image;
  } catch {
    return note("It is not a picture that this browser can show.");
  } finally {
    URL.revokeObjectURL(src);
  }
}

/** @param {string} mediaType */
export function isDrawn(mediaType) {
  return PICTURE.test(mediaType) || needsFrame(mediaType);
}

/**
 * @param {string} name
 * @param {string} type a media type that is drawn
 * @param {number} size
 * @param {() => Promise<Blob>} content
 */
export async function drawnView(name, type, size, content) {
  if (size > MAX_DRAWN_BYTES) return note("It is too large to show here.");
  if (PICTURE.test(type)) return picture(name, await content(), type);
  if (type === PDF) return frameView(name, type, await (await content()).arrayBuffer());
  return frameView(name, type, await (await content()).text());
}

/**
 * Plotly's write_json() has no extension of its own.
 * @param {string} fileId
 * @param {import("./stored-file.js").Beginning} beginning
 * @returns {Promise<string | null>} the file's text, if it is a figure
 */
async function plotlyFigure(fileId, { data, size, mediaType }) {
  const mayBe = /^\s*\{\s*"(data|layout|frames)"\s*:/.test(new TextDecoder().decode(data));
  if (mediaType !== "application/json" || size > MAX_DRAWN_BYTES || !mayBe) return null;

  const text = await (await contentOf(fileId)).text();
  try {
    const { data: traces, layout } = JSON.parse(text);
    const isTrace = (/** @type {any} */ trace) => typeof trace.type === "string";

    return layout?.constructor === Object && traces.every(isTrace) ? text : null;
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {string} fileId
 * @param {typeof madeTableView} showTable
 */
function previewView(name, fileId, showTable = tableView) {
  return loadedFile("the file", async () => {
    const beginning = await beginningOf(fileId);
    const { data, size, mediaType: type } = beginning;
    const content = async () => (size > data.length ? contentOf(fileId) : new Blob([data]));

    if (size === 0) return note("It is empty.");
    if (isDrawn(type)) return drawnView(name, type, size, content);

    const figure = await plotlyFigure(fileId, beginning);
    if (figure) return [frameView(name, PLOTLY, figure), asText(fileId)];
    if (isTable(name)) return showTable(name, fileId);
    return /^text\/|json|xml$/.test(type)
      ? textView(beginning)
      : note("There is no preview for this kind of file.");
  });
}

/**
 * A file in a form, where it must take little room.
 * @param {string} name
 * @param {string} fileId
 */
export function inputView(name, fileId) {
  return isTable(name)
    ? tableView(name, fileId, INPUT_ROWS)
    : disclosure("Preview", () => previewView(name, fileId));
}

/**
 * @param {import("../types.js").StoredFile} file
 * @param {boolean} open
 * @param {typeof madeTableView} [showTable]
 */
function fileView({ name, file_id: fileId, bytes: size }, open, showTable) {
  const status = h("div");
  const label = [h("bdi", "name", fileName(name)), h("span", "aside", size ? bytes(size) : "")];
  const show = () => (fileId ? previewView(name, fileId, showTable) : note("It was not kept."));
  /** @param {string} id */
  const save = (id) => {
    fill(status, busy("Downloading…"));
    contentOf(id)
      .then((content) => {
        download(name, [content]);
        return null;
      }, expiryNote)
      .catch(failure)
      .then((outcome) => fill(status, outcome));
  };

  status.ariaLive = "polite";
  return h(
    "div",
    "file",
    disclosure(label, show, open),
    fileId &&
      button("Download", () => save(fileId), { class: "quiet", "aria-label": `Download ${name}` }),
    status,
  );
}

/**
 * @param {import("../types.js").StoredFile[]} files
 * @param {boolean} areMade or else they are inputs, which start closed
 */
export function filesView(files, areMade = true) {
  return files.map((file, i) =>
    areMade ? fileView(file, i < OPEN_AT_FIRST, madeTableView) : fileView(file, false),
  );
}

/** @param {import("../types.js").Display[]} displays */
export function displaysView(displays) {
  return displays.map(({ media_type, file_id, text }, i) => {
    const title = `Display ${i + 1}`;
    const name = `figure-${i + 1}.${media_type === "image/jpeg" ? "jpg" : "png"}`;

    if (file_id) return fileView({ name, file_id, bytes: 0 }, i < OPEN_AT_FIRST);

    const show = () => {
      if (typeof text !== "string") return note("It is no longer kept.");
      if (media_type === PLOTLY && text.includes(CUT))
        return note(
          "The record keeps too little of this figure to draw it. ",
          "A figure that write_json() puts in output/ is kept whole.",
        );
      return needsFrame(media_type) ? frameView(title, media_type, text) : block(text);
    };
    return h("div", "file", disclosure(title, show, i < OPEN_AT_FIRST));
  });
}
