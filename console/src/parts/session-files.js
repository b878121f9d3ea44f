// A session's working directory. What it holds has not been scanned.

import { call, json } from "../api.js";
import { busy, button, disclosure, failure, fill, h, loaded, note, section } from "../dom.js";
import { bytes, fileName } from "../format.js";
import { confirmed } from "./confirm.js";
import { drawnView, isDrawn } from "./files.js";
import { FIRST_BYTES, download, textView } from "./stored-file.js";
import { isTable, madeTableView } from "./table.js";

/** @typedef {{path: string, bytes: number, file_id: string | null}} SessionFile */

const LISTED_AT_FIRST = 100;

/** @type {[RegExp, string][]} The service gives these files no type. */
const MEDIA_TYPES = [
  [/\.png$/i, "image/png"],
  [/\.jpe?g$/i, "image/jpeg"],
  [/\.gif$/i, "image/gif"],
  [/\.webp$/i, "image/webp"],
  [/\.bmp$/i, "image/bmp"],
  [/\.svg$/i, "image/svg+xml"],
  [/\.html?$/i, "text/html"],
  [/\.pdf$/i, "application/pdf"],
  [/\.echarts\.json$/i, "application/vnd.echarts+json"],
  [/\.vl\.json$/i, "application/vnd.vegalite+json"],
  [/\.mmd$/i, "text/vnd.mermaid"],
];

/**
 * The route takes no range, so the reply is broken off.
 * @param {Response} response
 */
async function beginningOf(response) {
  const reader = response.body?.getReader();
  const data = new Uint8Array(FIRST_BYTES);
  let length = 0;

  while (length < data.length) {
    const part = (await reader?.read())?.value?.subarray(0, data.length - length);
    if (!part) break;
    data.set(part, length);
    length += part.length;
  }
  await reader?.cancel();
  return data.slice(0, length);
}

/**
 * @param {SessionFile} file
 * @param {() => Promise<Response>} read
 */
function previewView({ path, bytes: size, file_id: fileId }, read) {
  const mediaType = MEDIA_TYPES.find(([pattern]) => pattern.test(path))?.[1] ?? "";

  if (size === 0) return note("It is empty.");
  if (isDrawn(mediaType))
    return loaded("the file", () =>
      drawnView(path, mediaType, size, async () => (await read()).blob()),
    );
  if (fileId && isTable(path)) return madeTableView(path, fileId);
  return loaded("the file", async () => {
    const data = await beginningOf(await read());

    return data.includes(0)
      ? note("There is no preview for this kind of file.")
      : textView({ data, size: data.length < FIRST_BYTES ? data.length : size, mediaType });
  });
}

export class SessionFiles {
  /** @type {SessionFile[]} */
  #files = [];

  /** @type {Set<string>} */
  #opened = new Set();
  #showsAll = false;
  #list = h("div");
  #status = h("div");
  #picker = h("input", { type: "file", multiple: true, hidden: true, change: () => this.#pick() });
  #choose = button("Upload files", () => this.#picker.click());

  /** @param {string} session its path */
  constructor(session) {
    const zone = h(
      "div",
      {
        class: "drop",
        dragover: () => zone.classList.add("over"),
        dragleave: () => zone.classList.remove("over"),
        drop: (/** @type {DragEvent} */ event) => {
          zone.classList.remove("over");
          this.#drop([...(event.dataTransfer?.items ?? [])]);
        },
      },
      h("span", {}, "Drop files here, for the working directory."),
      this.#choose,
    );
    const refresh = button("Refresh", () => this.#change("Listing…", async () => {}), {
      class: "quiet refresh",
      "aria-label": "Refresh the files",
    });

    this.path = `${session}/files`;
    this.element = section(
      "Working directory",
      refresh,
      h("div", "stack", zone, this.#status, this.#list),
      this.#picker,
    );
  }

  /**
   * The names come from the sandbox, and a browser would follow `..` to another route.
   * @param {string} path
   * @param {RequestInit} [options]
   */
  async #call(path, options) {
    const names = path.split("/");

    if (names.some((name) => /^\.{0,2}$/.test(name))) throw new Error("This is no file's path.");
    return call(`${this.path}/${names.map(encodeURIComponent).join("/")}`, options);
  }

  async refresh() {
    this.#files = (await json(this.path)).files;
    this.#show();
  }

  #show() {
    const shown = this.#showsAll ? this.#files : this.#files.slice(0, LISTED_AT_FIRST);
    const showAll = () => {
      this.#showsAll = true;
      this.#show();
    };

    fill(
      this.#list,
      shown.map((file) => this.#fileView(file)),
      shown.length === 0 && note("It has no files."),
      shown.length < this.#files.length &&
        note(button(`Show all ${this.#files.length}`, showAll, { class: "quiet" })),
    );
  }

  /** @param {SessionFile} file */
  #fileView(file) {
    const { path } = file;
    const status = h("div");
    const details = disclosure(
      [h("bdi", "name", fileName(path)), h("span", "aside", bytes(file.bytes))],
      () => previewView(file, () => this.#call(path)),
      this.#opened.has(path),
    );
    const save = async () => {
      fill(status, busy("Downloading…"));
      try {
        download(path, [await (await this.#call(path)).blob()]);
        fill(status);
      } catch (error) {
        fill(status, failure(error));
      }
    };
    /**
     * @param {string} verb
     * @param {() => void} click
     */
    const action = (verb, click) =>
      button(verb, click, { class: "quiet", "aria-label": `${verb} ${path}` });

    details.addEventListener("toggle", () => this.#opened[details.open ? "add" : "delete"](path));
    return h(
      "div",
      "file",
      details,
      h(
        "span",
        "file-actions",
        action("Download", save),
        !path.startsWith("input/") && action("Delete", () => this.#delete(path)),
      ),
      status,
    );
  }

  /**
   * @param {string} doing
   * @param {() => Promise<unknown>} work
   */
  async #change(doing, work) {
    const status = busy(doing);

    for (const earlier of this.#status.querySelectorAll(".failure")) earlier.remove();
    this.#status.append(status);
    try {
      await work().finally(() => this.refresh());
      status.remove();
    } catch (error) {
      status.replaceWith(failure(error));
    }
  }

  /** @param {string} path */
  async #delete(path) {
    if (!(await confirmed(`Delete ${fileName(path)}?`, "This can't be undone.", "Delete"))) return;
    this.#choose.focus();
    await this.#change("Deleting…", () => this.#call(path, { method: "DELETE" }));
  }

  #pick() {
    this.#upload([...(this.#picker.files ?? [])]);
    this.#picker.value = "";
  }

  /** @param {DataTransferItem[]} items */
  #drop(items) {
    if (items.some((item) => item.webkitGetAsEntry()?.isDirectory))
      this.#status.append(failure("A folder can't be uploaded. Drop the files that are in it."));
    else this.#upload(items.flatMap((item) => item.getAsFile() ?? []));
  }

  /**
   * One that fails does not hold the others up.
   * @param {File[]} files
   */
  #upload(files) {
    const headers = { "Content-Type": "application/octet-stream" };

    this.#change("Uploading…", async () => {
      await this.refresh();
      for (const file of files) {
        const name = fileName(file.name);
        const isNew = this.#files.every(({ path }) => path !== file.name);

        if (isNew || (await confirmed(`Replace ${name}?`, "The old one will be gone.", "Replace")))
          await this.#call(file.name, { method: "PUT", headers, body: file }).catch((error) =>
            this.#status.append(failure(`${name}: ${error.message}`)),
          );
      }
    });
  }
}
