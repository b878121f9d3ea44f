// The files that a run or a task is given. Each is uploaded as it is dropped.

import { Refusal, upload } from "../api.js";
import { busy, button, failure, fill, h, note } from "../dom.js";
import { bytes } from "../format.js";
import { isTable, tableView } from "./table.js";

const PREVIEW_ROWS = 5;

/** @typedef {{name: string, file_id?: string | null, base64?: string}} Input */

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
 * @returns {Promise<Input>}
 */
async function store(file) {
  try {
    return { name: file.name, file_id: (await upload(file)).file_id };
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 403)) throw error;
    return { name: file.name, base64: await base64Of(file) };
  }
}

export class Inputs {
  /** @type {Map<string, {row: HTMLElement, input: Promise<Input>}>} */
  #entries = new Map();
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

  /** @param {HTMLElement} target takes the files that are dropped anywhere on it */
  listenOn(target) {
    target.addEventListener("dragover", (event) =>
      this.#zone.classList.toggle("over", event.dataTransfer?.types.includes("Files")),
    );
    target.addEventListener("dragleave", () => this.#zone.classList.remove("over"));
    target.addEventListener(
      "drop",
      (event) => {
        this.#zone.classList.remove("over");
        if (!event.dataTransfer?.files.length) return;
        event.preventDefault();
        event.stopPropagation();
        this.add([...event.dataTransfer.files]);
      },
      { capture: true },
    );
  }

  #pick() {
    this.add([...(this.#picker.files ?? [])]);
    this.#picker.value = "";
  }

  /** @param {File[]} files */
  add(files) {
    for (const file of files) this.#enter(file.name, file.size, store(file));
  }

  /** @param {import("../types.js").StoredFile} file */
  addStored({ name, file_id, bytes: size }) {
    const lost = () =>
      Promise.reject(new Error(`${name} was not kept. Add it again, or remove it.`));

    this.#enter(name, size, file_id ? Promise.resolve({ name, file_id }) : lost());
  }

  /**
   * @param {string} name
   * @param {number} size
   * @param {Promise<Input>} input
   */
  async #enter(name, size, input) {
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
      h("div", "line", h("bdi", "name", name), h("span", "aside", bytes(size)), remove),
      body,
    );

    this.#remove(name);
    this.#entries.set(name, { row, input });
    this.#list.append(row);
    try {
      const { file_id } = await input;
      fill(
        body,
        file_id
          ? isTable(name) && tableView(name, file_id, PREVIEW_ROWS)
          : note("This service keeps no files, so there is no preview."),
      );
    } catch (error) {
      fill(body, failure(error));
    }
  }

  /** @param {string} name */
  #remove(name) {
    this.#entries.get(name)?.row.remove();
    this.#entries.delete(name);
  }

  clear() {
    this.#entries.clear();
    fill(this.#list);
  }

  /** Waits for the uploads, and fails if one has. */
  read() {
    return Promise.all([...this.#entries.values()].map(({ input }) => input));
  }
}
