// A session's processes: start one, follow its output, write to it and kill it.

import { call, json, post } from "../api.js";
import { button, failure, fill, h, note, section } from "../dom.js";
import { loadDraft, saveDraft } from "../drafts.js";
import { LiveOutput } from "./live-output.js";
import { badge } from "./verdict.js";

/** @typedef {import("../types.js").Process} Process */

/**
 * A line that is kept as a draft, and emptied once it has been sent.
 * @param {string} draft
 * @param {import("../dom.js").Traits} traits
 * @param {(text: string) => Promise<boolean>} send
 * @param {...import("../dom.js").Child} controls
 */
function lineForm(draft, traits, send, ...controls) {
  const save = () => saveDraft(draft, line.value || null);
  const line = h("input", {
    value: loadDraft(draft) ?? "",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    input: save,
    ...traits,
  });
  /** @param {SubmitEvent} event */
  const submit = async (event) => {
    const text = line.value;

    event.preventDefault();
    line.value = "";
    if (!(await send(text))) line.value ||= text;
    save();
  };

  return h("form", { class: "actions command", submit }, line, ...controls);
}

/**
 * @param {HTMLElement} place for what went wrong
 * @param {Promise<unknown>} work
 * @param {() => void} changed
 */
async function attempt(place, work, changed) {
  fill(place);
  try {
    await work;
    return true;
  } catch (error) {
    fill(place, failure(error));
    return false;
  } finally {
    changed();
  }
}

class ProcessView {
  #output = new LiveOutput();
  #state = h("span", "line");
  #cut = h("p", { class: "note", hidden: true }, "Part of its output is no longer kept.");
  #problem = h("div");
  #offset = 0;
  #isRead = false;
  status = "";

  /**
   * @param {string} path
   * @param {Process} process
   * @param {boolean} open
   * @param {() => void} changed
   */
  constructor(path, { process_id: id, command }, open, changed) {
    /** @param {object} input */
    const write = (input) => attempt(this.#problem, post(`${this.path}/input`, input), changed);
    const kill = () => attempt(this.#problem, call(this.path, { method: "DELETE" }), changed);

    this.path = `${path}/${id}`;
    this.controls = lineForm(
      `input-${id}`,
      { "aria-label": "Input", placeholder: "A line of input" },
      (text) => write({ text: `${text}\n` }),
      h("button", {}, "Send"),
      button("Close input", () => write({ close: true }), { class: "quiet" }),
      button("Kill", kill, { class: "quiet" }),
    );
    this.summary = h("summary", {}, h("code", {}, h("bdi", {}, command)), this.#state);
    this.details = h(
      "details",
      { open, toggle: changed },
      this.summary,
      h(
        "div",
        "stack",
        this.#cut,
        this.#output.element,
        this.controls,
        this.#problem,
        note(h("a", { href: `#/runs/${id}` }, "Record")),
      ),
    );
    this.element = h("li", { class: "process", "aria-label": command }, this.details);
  }

  get hasUnread() {
    return this.details.open && !this.#isRead;
  }

  /** @param {Process} process */
  show({ status, outcome, exit_code: code, message }) {
    if (status === this.status) return;
    this.status = status;
    fill(this.#state, badge(outcome), code !== null && h("span", "aside", `exit ${code}`));
    if (status === "running") return;
    if (this.controls.contains(document.activeElement)) this.summary.focus();
    this.controls.replaceWith(note(outcome !== "ok" && message));
  }

  async read() {
    /** @type {Process & {output: string, next_offset: number, truncated: boolean}} */
    const reply = await json(`${this.path}?offset=${this.#offset}`);

    if (reply.output) this.#output.add("output", reply.output);
    if (reply.truncated) this.#cut.hidden = false;
    this.#offset = reply.next_offset;
    this.#isRead = reply.status === "exited";
    this.show(reply);
  }
}

export class Processes {
  /** @type {Map<string, ProcessView>} */
  #views = new Map();
  #list = h("ul", "processes");
  #started = new Set();
  #isStale = false;

  /** How many have been seen to end. */
  ended = 0;

  /**
   * @param {string} session its path
   * @param {() => void} changed asks for a refresh
   */
  constructor(session, changed) {
    const terminal = h("input", { type: "checkbox" });
    const problem = h("div");
    const reload = () => {
      this.#isStale = true;
      changed();
    };
    /** @param {string} command */
    const start = async (command) =>
      this.#started.add((await post(this.path, { command, pty: terminal.checked })).process_id);
    const form = lineForm(
      `command-${session}`,
      { "aria-label": "Command", placeholder: "A command for bash", required: true },
      (command) => attempt(problem, start(command), reload),
      h("button", {}, "Start"),
      h("label", "tick", terminal, "In a terminal"),
    );
    const refresh = button("Refresh", reload, {
      class: "quiet refresh",
      "aria-label": "Refresh the processes",
    });

    this.path = `${session}/processes`;
    this.changed = changed;
    this.element = section("Processes", refresh, h("div", "stack", form, problem, this.#list));
  }

  get needsRefresh() {
    const views = [...this.#views.values()];

    return this.#isStale || views.some((view) => view.status === "running" || view.hasUnread);
  }

  async refresh() {
    this.#isStale = false;

    /** @type {{processes: Process[]}} */
    const { processes } = await json(this.path);
    const listed = new Set(processes.map((process) => process.process_id));
    for (const [id, view] of this.#views) {
      if (listed.has(id)) continue;
      view.element.remove();
      this.#views.delete(id);
    }
    for (const process of processes) {
      const view = this.#views.get(process.process_id) ?? this.#add(process);
      const before = view.status;

      if (this.#started.delete(process.process_id)) view.details.open = true;
      if (view.hasUnread) await view.read();
      else view.show(process);
      if (view.status === "exited" && before !== "exited") this.ended++;
    }
  }

  /** @param {Process} process */
  #add(process) {
    const view = new ProcessView(this.path, process, process.status === "running", this.changed);

    this.#views.set(process.process_id, view);
    this.#list.prepend(view.element);
    return view;
  }
}
