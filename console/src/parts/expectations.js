// The checks that a run or a task is to pass, as JSON.

import { h, note } from "../dom.js";
import { Editor } from "./editor.js";

export class Expectations {
  #editor = new Editor({
    label: "Checks, as JSON",
    language: "json",
    hint: '{"stdout": {"contains": ["TOTAL"]}}',
  });
  #status = h("span", "aside");

  /** @param {string} whenNone */
  constructor(whenNone) {
    const body = h(
      "div",
      "disclosed",
      this.#editor.element,
      note("The request's ", h("code", {}, "expect"), ": files, SQL queries or a verifier."),
    );

    this.whenNone = whenNone;
    this.element = h(
      "details",
      { focusout: () => this.#tell() },
      h("summary", {}, "Checks", this.#status),
      body,
    );
    this.#tell();
  }

  #tell() {
    this.#status.textContent = this.#editor.text.trim() ? "in force" : this.whenNone;
  }

  /** @param {object | null | undefined} expect */
  write(expect) {
    this.#editor.text = expect ? JSON.stringify(expect, null, 2) : "";
    this.#tell();
  }

  /** @returns {unknown} what `restore` takes, as JSON can hold it, even if the checks are unfinished */
  save() {
    return this.#editor.text;
  }

  /** @param {any} saved */
  restore(saved) {
    this.#editor.text = saved ?? "";
    this.#tell();
  }

  /** @returns {object | null} */
  read() {
    try {
      return this.#editor.text.trim() ? JSON.parse(this.#editor.text) : null;
    } catch (error) {
      this.element.open = true;
      throw new Error(`The checks are not JSON. ${error}`);
    }
  }
}
