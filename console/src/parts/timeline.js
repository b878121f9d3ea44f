// A task, step by step: what the model was sent, the code that it wrote, and how that fared.

import { structuredPatch } from "diff";

import { block, busy, disclosure, fill, h, note } from "../dom.js";
import { plural } from "../format.js";
import { checksView } from "./checks.js";
import { listing } from "./editor.js";
import { eventsView, outputView } from "./result.js";
import { badge, toneOf } from "./verdict.js";

/** @typedef {import("../types.js").Task} Task */

/** @type {Record<string, {title: string, doing: string}>} */
const PURPOSES = {
  reading: { title: "Your reply", doing: "reading your reply" },
  expectations: { title: "Checks", doing: "writing checks" },
  code: { title: "Round", doing: "writing code" },
  arbiter: { title: "Code or check?", doing: "deciding whether the code or the check is wrong" },
  answer: { title: "Wording", doing: "wording the answer" },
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
    messages.map(({ role, content, tool_calls: calls = [] }) => {
      const lines = calls.map((call) => `${call.function.name}(${call.function.arguments})`);
      const text = [content, ...lines].filter((line) => line).join("\n");

      return h("div", {}, h("h3", {}, role), block(text, "prose"));
    }),
  );
}

/** @param {import("../types.js").Look} look */
function lookView({ name, arguments: given, result }) {
  const asked = typeof given.code === "string" ? given.code : JSON.stringify(given);
  const subject = [given.file, given.column].filter((one) => typeof one === "string").join(", ");

  return disclosure(["Look", h("span", "aside", subject ? `${name}: ${subject}` : name)], () => [
    block(asked, "prose"),
    block(result, "prose"),
  ]);
}

export class Timeline {
  #steps = h("ol", "timeline");
  #end = h("div", "stack", busy("Reading the files…"));
  #step = h("li");
  #title = h("div");
  #sent = h("details");
  #rounds = 0;
  #awaitsCode = false;
  #lastCode = "";
  element = h("div", "stack", this.#steps, this.#end);

  /**
   * @param {string} name of a task's event
   * @param {any} data
   */
  add(name, data) {
    if (name === "asking") this.#ask(data);
    if (name === "look") this.#step.append(lookView(data));
    if (name === "expectations") this.#expect(data);
    if (name === "code") this.#write(data);
    if (name === "round") this.#judge(data.result);
  }

  /** @param {...import("../dom.js").Child} children */
  end(...children) {
    fill(this.#end, ...children);
  }

  /** @param {string} purpose */
  #begin(purpose) {
    this.#awaitsCode = purpose === "code";

    const title = PURPOSES[purpose].title + (this.#awaitsCode ? ` ${++this.#rounds}` : "");
    this.#title = h("div", "line", h("h2", {}, title));
    this.#step = h("li", { "aria-label": title }, this.#title);
    this.#steps.append(this.#step);
  }

  /**
   * A call that brings the results of tools goes on with the step, and repeats all that was sent.
   * @param {import("../types.js").Asking} asking
   */
  #ask(asking) {
    if (asking.messages.at(-1)?.role === "tool") this.#sent.remove();
    else this.#begin(asking.purpose);
    this.#step.append((this.#sent = sentView(asking)));
    this.end(busy(`The model is ${PURPOSES[asking.purpose].doing}…`));
  }

  /** @param {Pick<Task, "expect" | "unverified_because">} news */
  #expect({ expect, unverified_because: reason }) {
    const show = () => listing("The model's checks", "json", JSON.stringify(expect, null, 2));

    this.#step.append(
      reason && !(expect && "queries" in expect)
        ? h("p", "note warn", `It will not be verified: ${reason}`)
        : disclosure("The model's checks", show),
    );
  }

  /**
   * Code also runs again for a corrected check, or comes from the arbiter.
   * @param {import("../types.js").Round} round
   */
  #write({ code }) {
    const before = this.#lastCode;

    if (!this.#awaitsCode) this.#begin("code");
    this.#awaitsCode = false;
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

  /**
   * Tells a recorded task as its events would have. The record has only the last of its checks.
   * @param {Task} task
   */
  static of(task) {
    const timeline = new Timeline();
    const [rounds, looks] = [[...task.rounds], [...(task.looks ?? [])]];
    const lastChecks = task.model_calls.findLast(({ purpose }) => purpose === "expectations");

    task.model_calls.forEach((call, i) => {
      const before = rounds[0]?.calls_before;
      const isNext = before ? before === i + 1 : call.purpose === "code" && !call.error;
      const round = isNext && rounds.shift();

      timeline.#ask(call);
      for (const { function: tool } of call.tool_calls ?? [])
        if (looks[0]?.name === tool.name) timeline.add("look", looks.shift());
      if (call === lastChecks && (task.expect || task.unverified_because)) timeline.#expect(task);
      if (round) timeline.#write(round);
      if (round && round.result) timeline.#judge(round.result);
    });
    timeline.end();
    return timeline;
  }
}
