// Write code, give it files and checks, and watch it run.

import { json } from "../api.js";
import { busy, button, empty, failure, field, fill, h, note, reminder, section } from "../dom.js";
import { loadDraft, saveDraft } from "../drafts.js";
import { EXAMPLES } from "../examples.js";
import { LANGUAGES } from "../format.js";
import { Editor } from "../parts/editor.js";
import { EnvironmentChoice } from "../parts/environments.js";
import { Expectations } from "../parts/expectations.js";
import { Inputs } from "../parts/inputs.js";
import { Launcher } from "../parts/launcher.js";
import { LiveOutput } from "../parts/live-output.js";
import { resultView } from "../parts/result.js";
import { SetAside } from "../parts/set-aside.js";

/**
 * @typedef {object} Draft
 * @property {string} code
 * @property {string} [language]
 * @property {string} [environment]
 * @property {string} [seconds]
 * @property {unknown} [checks]
 * @property {import("../parts/inputs.js").SavedInput[]} [files]
 * @property {{limits?: object, [field: string]: unknown}} [inherited] what a record had that the form has no place for
 * @property {boolean} [isOwn] whether it has been edited
 */

/** @typedef {Record<string, string>} Versions of each part of the form */

const DRAFT = "run";
const INHERITED = /** @type {const} */ ([
  "limits",
  "layout",
  "args",
  "stdin",
  "network",
  "packages",
  "accept",
  "allowed_modules",
  "working_dir",
  "user",
]);

export class RunView {
  #editor = new Editor({ label: "Code", language: "python" });
  #language = h(
    "select",
    { change: () => this.#editor.setLanguage(this.#language.value) },
    Object.entries(LANGUAGES).map(([value, name]) => h("option", { value }, name)),
  );
  #environment = new EnvironmentChoice();
  #seconds = h("input", { type: "number", min: 0.001, step: "any", placeholder: "default" });
  #examples = h(
    "select",
    { change: () => this.#pick(Number(this.#examples.value)) },
    h("option", { value: "", disabled: true, selected: true }, "Choose…"),
    EXAMPLES.map(({ title }, value) => h("option", { value }, title)),
  );
  #inputs = new Inputs();
  #expectations = new Expectations("none", {
    inputs: this.#inputs,
    environment: this.#environment,
  });
  #launcher = new Launcher("Run", "v1/runs");
  #remark = h("div");
  #setAside = new SetAside("run-aside", (draft) => {
    this.#replace(draft);
    this.#launcher.start.focus();
  });
  #stale = h("p", "stale");
  #clash = failure("Another run is under way here. Let it end, or cancel it.");
  #outcome = h("section", { class: "stack", "aria-label": "Result" }, this.#welcome());

  /** @type {NonNullable<Draft["inherited"]>} */
  #inherited = {};

  /** @type {Versions | null} Of the example or the record in the form, which can be had again. */
  #given = null;

  /** @type {Versions | null} Of what the last run was sent. */
  #sent = null;

  constructor() {
    const settings = h(
      "div",
      "fields",
      field("Language", this.#language),
      field("Environment", this.#environment.element),
      field("Time limit, s", this.#seconds),
      field("Example", this.#examples),
    );
    const form = h(
      "form",
      { class: "stack", autocomplete: "off" },
      settings,
      this.#editor.element,
      this.#launcher.element,
      h(
        "div",
        "stack reminders",
        this.#expectations.reminder,
        this.#remark,
        this.#setAside.element,
      ),
      section("Files", this.#inputs.element),
      this.#expectations.element,
    );

    this.#editor.element.classList.add("main");
    settings.classList.add("settings");
    this.element = h(
      "div",
      {},
      h("h1", "unseen", "Run code"),
      h("div", "split", form, this.#outcome),
    );
    this.#launcher.listenOn(form, () => this.#run());
    this.#restore(loadDraft(DRAFT) ?? { code: "print(6 * 7)\n" });
    form.addEventListener("input", () => this.#noteChange());
  }

  #welcome() {
    const cards = EXAMPLES.map((example, i) => {
      const click = () => {
        this.#pick(i);
        this.#launcher.start.focus({ preventScroll: true });
        this.#run();
      };
      return h(
        "button",
        { type: "button", click },
        h("strong", {}, example.title),
        h("span", {}, example.hint),
      );
    });

    return empty(
      "Nothing has run yet",
      note(
        "Your code gets a fresh sandbox. What it writes to ",
        h("code", {}, "output/"),
        " comes back here. Or try one of these:",
      ),
      h("div", "cards", cards),
    );
  }

  /** @returns {Versions} */
  #versions() {
    const { code, checks, language, environment, seconds, inherited } = this.#save();

    return {
      code,
      files: this.#inputs.version,
      checks: JSON.stringify(checks),
      settings: JSON.stringify([language, environment, seconds, inherited]),
    };
  }

  /** @param {Versions | null} earlier */
  #changedSince(earlier) {
    return Object.entries(this.#versions())
      .filter(([part, version]) => version !== earlier?.[part])
      .map(([part]) => part);
  }

  #noteChange() {
    const isOwn = this.#changedSince(this.#given).length > 0;

    saveDraft(DRAFT, { ...this.#save(), isOwn });
    this.#markIfStale();
  }

  #markIfStale() {
    const changed = this.#changedSince(this.#sent);

    this.#stale.textContent = `Stale: the ${new Intl.ListFormat("en").format(changed)} changed after this run.`;
    if (changed.length) this.#outcome.querySelector(".verdict")?.prepend(this.#stale);
    else this.#stale.remove();
  }

  /** @returns {Draft} */
  #save() {
    return {
      code: this.#editor.text,
      language: this.#language.value,
      environment: this.#environment.read() ?? "",
      seconds: this.#seconds.value,
      checks: this.#expectations.save(),
      files: this.#inputs.save(),
      inherited: this.#inherited,
    };
  }

  /**
   * @param {Draft} draft
   * @param {{expect?: object | null, files?: File[]}} more what an example or a record adds to it
   */
  #restore(draft, { expect, files = [] } = {}) {
    const { language = "python" } = draft;

    this.#editor.text = draft.code;
    if (![...this.#language.options].some((option) => option.value === language))
      this.#language.append(h("option", { value: language }, language));
    this.#editor.setLanguage((this.#language.value = language));
    this.#environment.choose(draft.environment ?? "");
    this.#seconds.value = draft.seconds ?? "";
    this.#examples.value = "";
    if (expect) this.#expectations.write(expect);
    else this.#expectations.restore(draft.checks);
    this.#inputs.restore(draft.files);
    this.#inputs.add(files);
    this.#inherit(draft.inherited ?? {});
    this.#given = draft.isOwn ? null : this.#versions();
    this.#noteChange();
  }

  /**
   * @param {Draft} draft
   * @param {{expect?: object | null, files?: File[]}} [more]
   */
  #replace(draft, more) {
    const own = { ...this.#save(), isOwn: true };

    if (this.#changedSince(this.#given).length) this.#setAside.add(own.code, own);
    this.#restore(draft, more);
  }

  /** @param {number} index */
  #pick(index) {
    const { code, language, seconds, expect, files } = EXAMPLES[index];
    const { environment } = this.#save();

    this.#replace({ code, language, environment, seconds: seconds?.toString() }, { expect, files });
    this.#examples.value = String(index);
  }

  /** @param {Record<string, unknown>} fields */
  #inherit(fields) {
    const drop = () => {
      this.#inherit({});
      this.#noteChange();
      this.#launcher.start.focus();
    };

    this.#inherited = fields;
    fill(
      this.#remark,
      Object.keys(fields).length > 0 &&
        reminder(
          "With the limits, arguments and other settings of the recorded run.",
          button("Drop them", drop, { class: "quiet" }),
        ),
    );
  }

  /** @param {import("../types.js").RunRecord} record */
  repeat(record) {
    const inherited = Object.fromEntries(INHERITED.map((name) => [name, record[name]]));

    if (this.#launcher.isBusy) {
      this.#launcher.element.after(this.#clash);
      return;
    }
    this.#replace(
      {
        code: record.code ?? "",
        language: record.language,
        environment: record.environment?.name,
        seconds: String(record.limits.wall_ms / 1000),
        files: record.inputs,
        inherited,
      },
      { expect: record.expect },
    );
    this.#run();
  }

  async #compose() {
    const wall_ms = this.#seconds.value ? Math.round(this.#seconds.valueAsNumber * 1000) : null;

    return {
      ...this.#inherited,
      code: this.#editor.text,
      language: this.#language.value,
      environment: this.#environment.read(),
      limits: { ...this.#inherited.limits, wall_ms },
      expect: this.#expectations.read(),
      inputs: await this.#inputs.read(),
    };
  }

  async #run() {
    const live = new LiveOutput();
    const status = busy("Starting…");

    /** @type {import("../types.js").Result | undefined} */
    let result;

    this.#sent = this.#versions();
    fill(this.#outcome, status, live.element);
    this.#outcome.classList.add("under-way");
    this.#outcome.scrollIntoView({ block: "nearest" });
    try {
      for await (const [name, data] of this.#launcher.follow(() => this.#compose())) {
        if (name === "start") status.textContent = "Running…";
        else if (name === "result") result = data;
        else live.add(name, data.text);
      }
    } catch (error) {
      status.replaceWith(failure(error));
    }
    this.#clash.remove();
    if (!result) return this.#reveal(".failure");

    // A key that may only run gets no record, and so no limits.
    const record = await json(`v1/runs/${result.run_id}`).catch(() => null);
    const link =
      record && h("p", "links", h("a", { href: `#/runs/${result.run_id}` }, "Link to this run"));
    if (!status.isConnected) return;
    fill(this.#outcome, resultView(result, record?.limits ?? {}, live), link);
    this.#markIfStale();
    this.#reveal(".verdict");
  }

  /** @param {string} ending a selector */
  #reveal(ending) {
    this.#outcome.classList.remove("under-way");
    this.#outcome.querySelector(ending)?.scrollIntoView({ block: "nearest" });
  }
}
