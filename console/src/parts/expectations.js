// The checks that a run or a task is to pass. Their JSON is what counts, and a form edits it.

import { button, fill, h, note, reminder } from "../dom.js";
import { fileName, plural } from "../format.js";
import { CheckForm, fitsForm } from "./check-form.js";
import { RowPreview } from "./row-preview.js";
import { Editor } from "./editor.js";
import { TableNames } from "./table-names.js";

/** @typedef {import("./check-form.js").Expect} Expect */

/** @param {Expect} expect */
function describe({ inputs, artifacts, queries, ...rest }) {
  const files = [...(inputs ?? []), ...(artifacts ?? [])];
  const count = queries?.length ?? 0;

  return [
    ...(files.length > 3
      ? [plural(files.length, "file")]
      : files.map(({ name }) => fileName(String(name || "a file")))),
    count > 0 && (count === 1 ? "1 query" : `${count} queries`),
    ...Object.keys(rest).filter((name) => rest[name] !== null),
  ]
    .filter((one) => one)
    .join(", ");
}

export class Expectations {
  #editor = new Editor({
    label: "Checks, as JSON",
    language: "json",
    hint: '{"stdout": {"contains": ["TOTAL"]}}',
  });
  #status = h("span", "aside");
  #summary = h("summary", {}, "Checks", this.#status);
  #place = h("div");
  #names = new TableNames();
  #job;

  /** @type {Map<object, RowPreview>} */
  #previews = new Map();

  /** @type {string | null} The JSON that the form shows. */
  #inForm = null;

  /** For a place beside the button that starts the job, so that no check applies unseen. */
  reminder = h("div");

  /**
   * @param {string} whenNone
   * @param {import("./row-preview.js").Job} job
   */
  constructor(whenNone, job) {
    const json = h(
      "div",
      "as-json",
      h("h3", {}, "The same as JSON"),
      this.#editor.element,
      note("The request's ", h("code", {}, "expect"), ". It can also hold a verifier."),
    );

    this.whenNone = whenNone;
    this.#job = job;
    this.element = h(
      "details",
      { toggle: () => this.#show(), input: () => this.#show() },
      this.#summary,
      h("div", "disclosed", this.#place, json),
    );

    // A browser can point only at a field that is shown.
    this.element.addEventListener("invalid", () => (this.element.open = true), { capture: true });
    job.inputs.element.addEventListener("input", () => this.#show());
    this.#show();
  }

  #parse() {
    return this.#editor.text.trim() ? JSON.parse(this.#editor.text) : null;
  }

  /** @returns {Expect | null} null if the form can't show it */
  #parseForForm() {
    try {
      const expect = this.#parse() ?? {};
      return fitsForm(expect) ? expect : null;
    } catch {
      return null;
    }
  }

  #show() {
    const expect = this.#parseForForm();
    const gist = expect ? describe(expect) : "unfinished JSON";

    this.#status.textContent = gist || this.whenNone;
    fill(
      this.reminder,
      gist !== "" &&
        reminder(
          `Checks in force: ${gist}.`,
          button("Show", () => this.#reveal(), { class: "quiet", "aria-label": "Show the checks" }),
          button("Remove", () => this.#remove(), {
            class: "quiet",
            "aria-label": "Remove the checks",
          }),
        ),
    );
    if (this.#editor.text !== this.#inForm) {
      this.#inForm = null;
      this.#previews.clear();
      fill(this.#place);
    }
    for (const preview of this.#previews.values()) preview.dropIfStale();
    if (!this.element.open) return;
    if (expect) this.#names.show(this.#job.inputs.save(), expect);
    if (this.#inForm !== null) return;
    this.#inForm = this.#editor.text;
    fill(
      this.#place,
      expect ? this.#formFor(expect) : note("The form returns once the JSON below is mended."),
    );
  }

  /** @param {Expect} expect */
  #formFor(expect) {
    const changed = () => {
      const text = Object.keys(expect).length ? JSON.stringify(expect, null, 2) : "";

      this.#editor.text = this.#inForm = text;
    };
    /** @param {import("./check-form.js").Entry} query */
    const preview = (query) => {
      const made = new RowPreview(query, expect, this.#job);

      this.#previews.set(query, made);
      return made.element;
    };

    return new CheckForm(expect, { changed, preview, names: this.#names }).element;
  }

  #reveal() {
    this.element.open = true;
    this.#show();
    this.#summary.focus();
    this.#summary.scrollIntoView();
  }

  #remove() {
    const removed = this.save();
    const undo = button(
      "Undo",
      () => {
        this.restore(removed);
        this.reminder.querySelector("button")?.focus();
      },
      { class: "quiet" },
    );

    this.restore(null);
    fill(this.reminder, reminder("The checks were removed.", undo));
    undo.focus();
  }

  /** @param {object | null | undefined} expect */
  write(expect) {
    this.restore(expect && JSON.stringify(expect, null, 2));
  }

  /** @returns {unknown} what `restore` takes, as JSON can hold it, even if the checks are unfinished */
  save() {
    return this.#editor.text;
  }

  /** @param {any} saved */
  restore(saved) {
    this.#editor.text = saved ?? "";
    this.#show();
  }

  /** @returns {object | null} */
  read() {
    try {
      return this.#parse();
    } catch (error) {
      this.element.open = true;
      throw new Error(`The checks are not JSON. ${error}`);
    }
  }
}
