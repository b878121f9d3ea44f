// The files that a run or a task is given. Each is uploaded as it is dropped.

import { Refusal, upload } from "../api.js";
import { busy, button, failure, fill, h, note, tellChange } from "../dom.js";
import { bytes, fileName } from "../format.js";
import { inputView } from "./files.js";

/** @typedef {{name: string, file_id?: string | null, base64?: string}} Input */
/** @typedef {import("../types.js").StoredFile & {isDocument?: boolean}} SavedInput */

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function base64Of(file) {
  const reader = new FileReader();

  reader.readAsDataURL(new Blob([file]));
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
  });
}

/**
 * A service that keeps no files still takes them with the request.
 * @param {File} file
 * @param {AbortSignal} signal
 * @returns {Promise<Input>}
 */
async function store(file, signal) {
  try {
    return { name: file.name, file_id: (await upload(file, signal)).file_id };
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 403)) throw error;
    return { name: file.name, base64: await base64Of(file) };
  }
}

export class Inputs {
  /** @type {Map<string, {serial: number, file: SavedInput, row: HTMLElement, input: Promise<Input>, work: AbortController}>} */
  #entries = new Map();
  #added = 0;
  #list = h("ul", "inputs");
  #picker = h("input", { type: "file", multiple: true, hidden: true, change: () => this.#pick() });
  #choose = button("Choose files", () => this.#picker.click());
  #zone = h(
    "div",
    "drop",
    h("span", {}, "Drop files here. The code finds them in ", h("code", {}, "input/"), "."),
    this.#choose,
  );
  element = h("div", {}, this.#zone, this.#picker, this.#list);

  /**
   * While it is shown, it takes the files that are dropped anywhere on the page.
   * @param {boolean} offersDocuments whether a file can be marked for the model to read
   */
  constructor(offersDocuments = false) {
    this.offersDocuments = offersDocuments;
    addEventListener("dragover", (event) =>
      this.#zone.classList.toggle("over", event.dataTransfer?.types.includes("Files")),
    );
    addEventListener("dragleave", () => this.#zone.classList.remove("over"));
    addEventListener("drop", (event) => this.#drop(event), { capture: true });
  }

  /** @param {DragEvent} event */
  #drop(event) {
    this.#zone.classList.remove("over");
    if (!event.dataTransfer?.files.length || !this.element.offsetParent) return;
    event.preventDefault();
    event.stopPropagation();
    for (const item of event.dataTransfer.items) {
      const file = item.getAsFile();

      if (file && item.webkitGetAsEntry()?.isDirectory)
        this.#refuse(
          { name: file.name, bytes: 0 },
          "It is a folder. Remove it, and drop the files that are in it.",
        );
      else if (file) this.add([file]);
    }
  }

  #pick() {
    this.add([...(this.#picker.files ?? [])]);
    this.#picker.value = "";
  }

  /** @param {File[]} files */
  add(files) {
    for (const file of files)
      this.#enter(
        { name: file.name, bytes: file.size },
        (signal) => store(file, signal),
        () => this.add([file]),
      );
  }

  /** @param {SavedInput} file */
  addStored(file) {
    const { name, file_id } = file;

    if (file_id) this.#enter(file, async () => ({ name, file_id }));
    else this.#refuse(file, "It was not kept. Add it again, or remove it.");
  }

  /**
   * @param {SavedInput} file
   * @param {string} reason
   */
  #refuse(file, reason) {
    this.#enter(file, () => Promise.reject(new Error(reason)));
  }

  /**
   * @param {SavedInput} given
   * @param {(signal: AbortSignal) => Promise<Input>} obtain
   * @param {() => void} [retry]
   */
  async #enter({ name, bytes: size, file_id = null, isDocument = false }, obtain, retry) {
    const file = { name, bytes: size, file_id };
    const work = new AbortController();
    const input = obtain(work.signal);
    const body = h("div", {}, busy("Uploading…"));
    const remove = button(
      "Remove",
      () => {
        this.#remove(name);
        this.#choose.focus();
      },
      { class: "quiet", "aria-label": `Remove ${name}` },
    );
    const row = h(
      "li",
      {},
      h("div", "line", h("bdi", "name", fileName(name)), h("span", "aside", bytes(size)), remove),
      this.offersDocuments &&
        h(
          "label",
          "tick",
          h("input", { type: "checkbox", checked: isDocument }),
          "A document: send it to the model whole",
        ),
      body,
    );

    this.#remove(name);
    this.#entries.set(name, { serial: ++this.#added, file, row, input, work });
    this.#list.append(row);
    tellChange(this.element);
    try {
      file.file_id = (await input).file_id ?? null;
      if (file.file_id !== file_id) tellChange(this.element);
      fill(
        body,
        file.file_id
          ? inputView(name, file.file_id)
          : note("This service keeps no files, so there is no preview."),
      );
    } catch (error) {
      fill(body, failure(error, retry));
    }
  }

  /** @param {string} name */
  #remove(name) {
    this.#entries.get(name)?.work.abort(new Error("It was removed before it was uploaded."));
    this.#entries.get(name)?.row.remove();
    if (this.#entries.delete(name)) tellChange(this.element);
  }

  clear() {
    for (const name of this.#entries.keys()) this.#remove(name);
  }

  /** @returns {SavedInput[]} one that is not uploaded has no `file_id`, and will be asked for again */
  save() {
    const { documents } = this;

    return [...this.#entries].map(([name, { file }]) => ({
      ...file,
      isDocument: documents.includes(name),
    }));
  }

  /** @param {SavedInput[] | null | undefined} saved */
  restore(saved) {
    this.clear();
    for (const file of saved ?? []) this.addStored(file);
  }

  /** It differs once a file is added, replaced or removed, and not when an upload ends. */
  get version() {
    return [...this.#entries.values()].map(({ serial }) => serial).join();
  }

  /** The names of those that are marked as documents. */
  get documents() {
    return [...this.#entries]
      .filter(([, { row }]) => row.querySelector(".tick :checked"))
      .map(([name]) => name);
  }

  /** Waits for the uploads, and fails if one has. */
  read() {
    return Promise.all(
      [...this.#entries].map(([name, { input }]) =>
        input.catch((error) => Promise.reject(new Error(`${fileName(name)}: ${error.message}`))),
      ),
    );
  }
}
