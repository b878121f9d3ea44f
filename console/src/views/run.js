// Write code, give it files and checks, and watch it run.

import { json } from "../api.js";
import { busy, button, empty, failure, field, fill, h, note, section } from "../dom.js";
import { EXAMPLES } from "../examples.js";
import { LANGUAGES } from "../format.js";
import { Editor } from "../parts/editor.js";
import { EnvironmentChoice } from "../parts/environments.js";
import { Expectations } from "../parts/expectations.js";
import { Inputs } from "../parts/inputs.js";
import { Launcher } from "../parts/launcher.js";
import { LiveOutput } from "../parts/live-output.js";
import { resultView } from "../parts/result.js";

export class RunView {
  #editor = new Editor({ label: "Code", language: "python", text: "print(6 * 7)\n" });
  #language = h(
    "select",
    { change: () => this.#editor.setLanguage(this.#language.value) },
    Object.entries(LANGUAGES).map(([value, name]) => h("option", { value }, name)),
  );
  #environment = new EnvironmentChoice();
  #seconds = h("input", { type: "number", min: 0.001, step: "any", placeholder: "default" });
  #examples = h(
    "select",
    { change: () => this.#start(EXAMPLES[Number(this.#examples.value)]) },
    h("option", { value: "", disabled: true, selected: true }, "Choose…"),
    EXAMPLES.map(({ title }, value) => h("option", { value }, title)),
  );
  #inputs = new Inputs();
  #expectations = new Expectations("none");
  #launcher = new Launcher("Run", "v1/runs");
  #remark = h("div");
  #clash = failure("Another run is under way here. Let it end, or cancel it.");
  #outcome = h("section", { class: "stack", "aria-label": "Result" }, this.#welcome());

  /** @type {{limits?: object, [field: string]: unknown}} What a record had that the form has no place for. */
  #inherited = {};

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
      "stack",
      settings,
      this.#editor.element,
      this.#launcher.element,
      this.#remark,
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
  }

  #welcome() {
    const cards = EXAMPLES.map((example, i) => {
      const click = () => {
        this.#examples.value = String(i);
        this.#start(example);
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

  /** @param {Omit<import("../examples.js").Example, "title" | "hint">} example */
  #start({ code, language = "python", files = [], expect, seconds }) {
    this.#editor.text = code;
    if (![...this.#language.options].some((option) => option.value === language)) {
      this.#language.append(h("option", { value: language }, language));
    }
    this.#editor.setLanguage((this.#language.value = language));
    this.#seconds.value = seconds ? String(seconds) : "";
    this.#expectations.write(expect);
    this.#inputs.clear();
    this.#inputs.add(files);
    this.#inherit({});
  }

  /** @param {Record<string, unknown>} fields */
  #inherit(fields) {
    const drop = button("Drop them", () => this.#inherit({}), { class: "quiet" });

    this.#inherited = fields;
    fill(
      this.#remark,
      Object.keys(fields).length > 0 &&
        note("With the limits, arguments and other settings of the recorded run. ", drop),
    );
  }

  /** @param {import("../types.js").RunRecord} record */
  repeat(record) {
    const {
      code,
      language,
      expect,
      limits,
      layout,
      args,
      stdin,
      network,
      packages,
      accept,
      allowed_modules,
      working_dir,
      user,
    } = record;

    if (this.#launcher.isBusy) {
      this.#remark.before(this.#clash);
      return;
    }
    this.#start({
      code: code ?? "",
      language,
      expect: expect ?? undefined,
      seconds: limits.wall_ms / 1000,
    });
    this.#examples.value = "";
    this.#environment.choose(record.environment?.name ?? "");
    this.#inherit({
      limits,
      layout,
      args,
      stdin,
      network,
      packages,
      accept,
      allowed_modules,
      working_dir,
      user,
    });
    for (const input of record.inputs) this.#inputs.addStored(input);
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

    fill(this.#outcome, status, live.element);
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
    if (!result) return;

    // A key that may only run gets no record, and so no limits.
    const record = await json(`v1/runs/${result.run_id}`).catch(() => null);
    const link =
      record && h("p", "links", h("a", { href: `#/runs/${result.run_id}` }, "Link to this run"));
    if (!status.isConnected) return;
    fill(this.#outcome, resultView(result, record?.limits ?? {}, live), link);
    this.#outcome.querySelector(".verdict")?.scrollIntoView({ block: "nearest" });
  }
}
