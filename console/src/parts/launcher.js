// The pair of buttons that starts a run or a task, and cancels it.

import { call, events } from "../api.js";
import { button, h } from "../dom.js";
import { words } from "../format.js";

export class Launcher {
  /** @type {AbortController | null} */
  #work = null;
  #id = "";
  #cancel = button("Cancel", () => this.#stop(), { class: "cancel", hidden: true });

  // A screen reader tells of changes only in a status that was there before them.
  #spoken = h("span", { class: "unseen", role: "status" });

  /**
   * @param {string} label
   * @param {string} path
   * @param {string} records where what it starts is cancelled
   */
  constructor(label, path, records = path) {
    this.path = path;
    this.records = records;
    this.start = h(
      "button",
      { class: "primary", "aria-keyshortcuts": "Control+Enter Meta+Enter" },
      label,
    );
    this.element = h(
      "div",
      "actions",
      this.start,
      this.#cancel,
      h("kbd", { "aria-hidden": "true" }, "Ctrl+Enter"),
      this.#spoken,
    );
  }

  get isBusy() {
    return this.#work !== null;
  }

  /**
   * @param {HTMLFormElement} form
   * @param {() => void} submit
   */
  listenOn(form, submit) {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.isBusy) submit();
    });
    form.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      form.requestSubmit();
    });
  }

  /** Asking, unlike hanging up, still brings the result. */
  #stop() {
    const work = this.#work;
    const hangUp = () => work?.abort(new Error("It was cancelled before it started."));

    if (this.#id)
      call(`${this.records}/${this.#id}/cancel`, { method: "POST" }).catch(
        (error) => error.status === 409 || hangUp(),
      );
    else hangUp();
  }

  /**
   * @param {() => Promise<object>} compose
   * @returns {AsyncGenerator<[string, any]>}
   */
  async *follow(compose) {
    const { signal } = (this.#work = new AbortController());
    const cancelled = new Promise((_, reject) =>
      signal.addEventListener("abort", () => reject(signal.reason)),
    );

    this.start.ariaDisabled = "true";
    this.#cancel.hidden = false;
    try {
      for await (const [name, data] of events(
        this.path,
        await Promise.race([compose(), cancelled]),
        signal,
      )) {
        if (name === "start") this.#id = data.run_id ?? data.task_id;
        if (name === "start") this.#spoken.textContent = "Started";
        if (name === "result")
          this.#spoken.textContent = `Ended: ${words(data.outcome ?? data.status)}`;
        yield [name, data];
      }
    } finally {
      if (document.activeElement === this.#cancel) this.start.focus();
      this.#work = this.start.ariaDisabled = null;
      this.#cancel.hidden = true;
      this.#id = "";
    }
  }
}
