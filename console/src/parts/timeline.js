// A task, step by step: what the model was sent, the code that it wrote, and how that fared.

import { structuredPatch } from "diff";

import { block, busy, disclosure, fill, h, note, section } from "../dom.js";
import { plural } from "../format.js";
import { checksView } from "./checks.js";
import { listing } from "./editor.js";
import { filesView } from "./files.js";
import { eventsView, outputView } from "./result.js";
import { advice, badge, banner, toneOf } from "./verdict.js";

/** @typedef {import("../types.js").Task} Task */

/** @type {Record<string, string>} */
const WAITING = {
  expectations: "The model is writing checks…",
  code: "The model is writing code…",
  answer: "The model is wording the answer…",
};

/**
 * @param {string} before
 * @param {string} after
 */
function changesView(before, after) {
  const hunks = structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", {
    context: 2,
    timeout: 1000,
  })?.hunks;
  if (!hunks?.length) return note(hunks ? "Nothing: it is the same code." : "Too much to compare.");

  const lines = hunks.flatMap((hunk, i) => [
    i > 0 && h("span", "gap", "⋯"),
    ...hunk.lines.map((line) =>
      h(line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "span", {}, line),
    ),
  ]);
  return h("pre", { class: "block changes", tabindex: 0 }, lines);
}

/** @param {import("../types.js").Asking} asking */
function sentView({ messages }) {
  const label = ["What the model was sent", h("span", "aside", plural(messages.length, "message"))];

  return disclosure(label, () =>
    messages.map(({ role, content }) => h("div", {}, h("h3", {}, role), block(content, "prose"))),
  );
}

export class Timeline {
  #steps = h("ol", "timeline");
  #end = h("div", "stack", busy("Reading the files…"));
  #step = h("li");
  #title = h("div");
  #rounds = 0;
  #lastCode = "";
  element = h("div", "stack", this.#steps, this.#end);

  /**
   * @param {string} name of a task's event
   * @param {any} data
   */
  add(name, data) {
    if (name === "asking") this.#ask(data);
    if (name === "expectations") this.#expect(data);
    if (name === "code") this.#write(data);
    if (name === "round") this.#judge(data.result);
    if (name === "result") this.end(...this.#answer(data));
  }

  /** @param {...import("../dom.js").Child} children */
  end(...children) {
    fill(this.#end, ...children);
  }

  /** @param {import("../types.js").Asking} asking */
  #ask(asking) {
    const title =
      asking.purpose === "code"
        ? `Round ${++this.#rounds}`
        : asking.purpose === "answer"
          ? "Wording"
          : "Checks";

    this.#title = h("div", "line", h("h2", {}, title));
    this.#step = h("li", { "aria-label": title }, this.#title, sentView(asking));
    this.#steps.append(this.#step);
    this.end(busy(WAITING[asking.purpose]));
  }

  /** @param {Pick<Task, "expect" | "unverified_because">} news */
  #expect({ expect, unverified_because: reason }) {
    const show = () => listing("The model's checks", "json", JSON.stringify(expect, null, 2));

    this.#step.append(
      reason
        ? h("p", "note warn", `It will not be verified: ${reason}`)
        : disclosure("The model's checks", show),
    );
  }

  /** @param {import("../types.js").Round} round */
  #write({ code }) {
    const before = this.#lastCode;

    this.#step.append(
      disclosure(
        "The code",
        () => listing(`Code of round ${this.#rounds}`, "python", code),
        !before,
      ),
    );
    if (before)
      this.#step.append(disclosure("What changed", () => changesView(before, code), true));
    this.#lastCode = code;
    this.end(busy("Running it…"));
  }

  /** @param {import("../types.js").Result} result */
  #judge(result) {
    const failed = result.checks.filter((check) => !check.passed);
    const why = failed.length
      ? checksView(failed)
      : result.outcome !== "ok" && h("p", {}, result.message);

    this.#step.className = toneOf(result.outcome ?? "running");
    this.#title.append(
      badge(result.outcome),
      h("a", { href: `#/runs/${result.run_id}` }, "Record"),
    );
    this.#step.append(h("div", "stack", why, eventsView(result), outputView(result)));
  }

  /** @param {Task} task */
  #answer(task) {
    const failed = task.checks.filter((check) => !check.passed);
    const answer = task.content_expired ? "Its content is no longer kept." : task.answer;

    return [
      banner(
        task.status,
        task.verified_by,
        answer && h("p", "answer", answer),
        advice(task.status),
      ),
      failed.length > 0 && checksView(failed),
      task.artifacts.length > 0 && section("Files", filesView(task.artifacts)),
      h(
        "p",
        "links",
        h("a", { href: `#/tasks/${task.task_id}` }, "Link to this task"),
        h("a", { href: `#/runs?task_id=${task.task_id}` }, "Its runs in the history"),
      ),
    ];
  }

  /**
   * Tells a recorded task as its events would have.
   * @param {Task} task
   */
  replay(task) {
    const rounds = [...task.rounds];

    task.model_calls.forEach((asking, i) => {
      const round = asking.purpose === "code" && !asking.error && rounds.shift();

      this.#ask(asking);
      if (asking.purpose === "expectations" && task.model_calls[i + 1]?.purpose !== "expectations")
        this.#expect(task);
      if (round) this.#write(round);
      if (round && round.result) this.#judge(round.result);
    });
    this.end(...this.#answer(task));
  }
}
