// A session's steps, each with what came of it, and below them the step that is being written.

import { json, post } from "../api.js";
import { busy, button, failure, field, fill, h, note, section } from "../dom.js";
import { loadDraft, saveDraft } from "../drafts.js";
import { LANGUAGES, duration, moment } from "../format.js";
import { checksView } from "./checks.js";
import { Editor, listing } from "./editor.js";
import { Launcher } from "./launcher.js";
import { LiveOutput } from "./live-output.js";
import { eventsView, madeView, outputView } from "./result.js";
import { badge } from "./verdict.js";

/** @typedef {import("../types.js").Step} Step */

const STEPS_AT_ONCE = 20;

/** @type {Map<string, Notebook>} Those whose step is running, so that it outlasts a look elsewhere. */
const working = new Map();

/** @param {string} chosen */
export function languageChoice(chosen) {
  const options = Object.entries({ [chosen]: chosen, ...LANGUAGES }).map(([value, name]) =>
    h("option", { value, selected: value === chosen }, name),
  );

  return h("select", {}, options);
}

/** @param {Step} step */
function remarksOn(step) {
  const remarks = [
    step.outcome !== "ok" && step.message,
    step.files_as_of && `It began with the files that were saved at ${moment(step.files_as_of)}.`,
    step.variables_lost && "It began without the earlier variables. The files were kept.",
    step.session_lost && "The session has ended.",
  ];

  return remarks.map((text) => (text ? h("p", "note warn", text) : null));
}

/**
 * @param {Step} step
 * @param {LiveOutput} [live]
 */
function outcomeView(step, live) {
  if (step.outcome === null) {
    const status = h("div", "actions", busy("Running…"));
    const cancel = () =>
      post(`v1/runs/${step.run_id}/cancel`).catch((error) => status.after(failure(error)));

    status.append(button("Cancel", cancel, { "aria-label": `Cancel step ${step.step}` }));
    return [status];
  }
  return [
    ...remarksOn(step),
    eventsView(step),
    outputView(step, live),
    step.checks.length > 0 && section("Checks", checksView(step.checks)),
    madeView(step),
  ];
}

/**
 * @param {Step} step
 * @param {(code: string, language: string) => void} edit
 * @param {LiveOutput} [live]
 */
function stepView(step, edit, live) {
  const { code, language, resource_usage: used } = step;
  const title = `Step ${step.step}`;
  const heading = h(
    "div",
    "line",
    h("h2", {}, title),
    badge(step.outcome),
    h("span", "aside", LANGUAGES[language] ?? language, used && `, ${duration(used.wall_ms)}`),
    code !== null &&
      button("Edit", () => edit(code, language), {
        class: "quiet edit",
        "aria-label": `Edit a copy of step ${step.step}`,
      }),
    h("a", { href: `#/runs/${step.run_id}` }, "Record"),
  );

  return h(
    "li",
    { class: "step", "aria-label": title, "data-step": step.step },
    heading,
    code === null
      ? note("Its code and output are no longer kept.")
      : listing(`Code of step ${step.step}`, language, code),
    outcomeView(step, live),
  );
}

export class Notebook {
  /** @type {Map<string, {element: HTMLElement, isRunning: boolean}>} */
  #steps = new Map();
  #list = h("ol", "stack");
  #editor = new Editor({ label: "Code", language: "python", hint: "The next step" });
  #language = languageChoice("python");
  #progress = h("div", "stack");
  #form = h("form", { class: "stack next-step", hidden: true });
  #isOpen = false;
  #launcher;
  #draft;

  /** @type {string | null} */
  #followed = null;

  /** How many steps have been seen to end. */
  ended = 0;
  changed = () => {};
  element = h(
    "section",
    { class: "stack notebook", "aria-label": "Steps" },
    this.#list,
    this.#form,
  );

  /**
   * @param {string} id of the session
   * @param {() => void} changed is called as a step that was sent from here starts and ends
   */
  static of(id, changed) {
    return Object.assign(working.get(id) ?? new Notebook(id), { changed });
  }

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.#draft = `step-${id}`;
    this.#launcher = new Launcher("Run step", `v1/sessions/${id}/runs`, "v1/runs");
    this.#launcher.listenOn(this.#form, () => this.#run());
    this.#form.addEventListener("input", () => this.#save());
  }

  /** @param {string} language the session's */
  open(language) {
    if (this.#isOpen) return;

    const draft = loadDraft(this.#draft) ?? { code: "", language };
    this.#language = languageChoice(draft.language);
    this.#language.addEventListener("change", () => this.#editor.setLanguage(this.#language.value));
    this.#editor.setLanguage(draft.language);
    this.#editor.text = draft.code;
    fill(
      this.#form,
      field("Language", this.#language),
      this.#editor.element,
      h("div", "stack at-work", this.#launcher.element, this.#progress),
    );
    this.#form.hidden = false;
    this.#isOpen = true;
  }

  /** What was typed can still be copied. */
  close() {
    const draft = loadDraft(this.#draft);

    fill(
      this.#form,
      draft?.code && section("Left in the editor", listing("Code", draft.language, draft.code)),
    );
    this.#form.hidden = !draft?.code;
  }

  #save() {
    if (this.#isOpen)
      saveDraft(this.#draft, { code: this.#editor.text, language: this.#language.value });
  }

  /**
   * It goes below whatever else has been typed.
   * @param {string} code
   * @param {string} language
   */
  #edit(code, language) {
    const typed = this.#editor.text.trimEnd();

    if (!typed) this.#editor.setLanguage((this.#language.value = language));
    if (typed !== code.trimEnd()) this.#editor.text = typed ? `${typed}\n\n${code}` : code;
    this.#save();
    this.#editor.focus();
    this.#form.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Step} step
   * @param {LiveOutput} [live]
   */
  #show(step, live) {
    const element = stepView(step, (code, language) => this.#edit(code, language), live);
    const later = [...this.#list.querySelectorAll("li[data-step]")].find(
      (other) => Number(other.getAttribute("data-step")) > step.step,
    );
    const before = this.#steps.get(step.run_id);

    if (before) before.element.replaceWith(element);
    else this.#list.insertBefore(element, later ?? null);
    if (before?.isRunning) this.ended++;
    this.#steps.set(step.run_id, { element, isRunning: step.outcome === null });
    return element;
  }

  /**
   * Each record names the one before. What is left to fetch gets a button in its place.
   * @param {string | null} id
   * @param {number} number a step's that is later, or as late
   */
  async #reachBack(id, number) {
    const gap = h("li");
    const again = () => {
      gap.remove();
      this.#reachBack(id, number);
    };

    try {
      for (let left = STEPS_AT_ONCE; id && !this.#steps.has(id) && left > 0; left--) {
        /** @type {Step} */
        const step = await json(`v1/runs/${id}`);

        if (!this.#steps.has(id)) this.#show(step);
        [id, number] = [step.previous_run_id ?? null, step.step];
      }
      if (!id || this.#steps.has(id)) return;
      fill(gap, button("Earlier steps", again));
    } catch (error) {
      fill(gap, failure(error, again));
    }
    gap.dataset.step = String(number - 0.5);
    this.#list.insertBefore(gap, this.#list.querySelector(`[data-step="${number}"]`));
  }

  /**
   * Catches up with the steps that others have sent, or that were sent before a reload.
   * @param {string | null} lastId
   */
  async follow(lastId) {
    for (const [id, { isRunning }] of [...this.#steps]) {
      const step = isRunning && (await json(`v1/runs/${id}`));

      if (step && step.outcome !== null) this.#show(step);
    }
    if (this.#launcher.isBusy || lastId === this.#followed) return;
    await this.#reachBack((this.#followed = lastId), Infinity);
  }

  /**
   * A step that failed stays in the editor, to be mended.
   * @param {Step} step
   * @param {LiveOutput} live
   */
  #finish(step, live) {
    const isAfterGap = step.step > 1 && !this.#list.querySelector(`[data-step="${step.step - 1}"]`);
    const element = this.#show(step, live);

    this.ended++;
    if (step.outcome === "ok" && this.#editor.text === step.code) this.#editor.text = "";
    this.#save();
    fill(this.#progress);

    // By then the launcher has moved the focus, which scrolls too.
    requestAnimationFrame(() => {
      this.#form.scrollIntoView({ block: "nearest" });
      element.scrollIntoView({ block: "nearest" });
    });

    // A key that may only run gets no record.
    if (isAfterGap)
      json(`v1/runs/${step.run_id}`).then(
        (record) => this.#reachBack(record.previous_run_id, step.step),
        () => {},
      );
  }

  async #run() {
    const request = { code: this.#editor.text, language: this.#language.value };
    const live = new LiveOutput();
    const status = busy("Starting…");

    if (!request.code.trim()) return this.#editor.focus();
    working.set(this.id, this);
    fill(this.#progress, status, live.element);
    this.#progress.parentElement?.scrollIntoView({ block: "nearest" });
    try {
      for await (const [name, data] of this.#launcher.follow(async () => request)) {
        if (name === "start") status.textContent = "Running…";
        else if (name === "result") this.#finish({ ...data, ...request }, live);
        else live.add(name, data.text);
        if (name === "start") this.changed();
      }
    } catch (error) {
      fill(this.#progress, failure(error));
    }
    working.delete(this.id);
    this.changed();
  }
}
