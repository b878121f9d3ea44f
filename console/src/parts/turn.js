// One question of a conversation: how it is worked out, and its answer.

import { busy, button, disclosure, h } from "../dom.js";
import { fileName, plural } from "../format.js";
import { answerView } from "./answer.js";
import { checksOf } from "./settled.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("../types.js").Task} Task */

/**
 * @param {string} question
 * @param {...import("../dom.js").Child} children
 */
export function turnView(question, ...children) {
  return h("article", "stack turn", h("h2", "question", question), ...children);
}

/** @param {Task} task */
function givenView({ inputs, context }) {
  const names = inputs.map(({ name }) => fileName(name)).join(", ");

  return h(
    "div",
    "given",
    h("p", "note", names ? `With ${names}` : "With no files"),
    context && h("p", "note", `Definitions: ${context}`),
  );
}

/** @param {Task} task */
function stepsView(task) {
  const extent = Object.entries({ round: task.rounds, look: task.looks ?? [] })
    .filter(([, steps]) => steps.length)
    .map(([noun, steps]) => plural(steps.length, noun))
    .join(", ");

  return disclosure(
    ["How it was worked out", h("span", "aside", extent)],
    () => Timeline.of(task).element,
    task.status === "running",
  );
}

/**
 * @param {Task} task
 * @param {boolean} isLast
 * @param {(checks: object) => void} useChecks
 */
export function recordedTurnView(task, isLast, useChecks) {
  const checks = task.status !== "needs_input" && checksOf(task);

  return turnView(
    task.question || "A question that is no longer kept",
    task.status !== "running" && givenView(task),
    task.model_calls.length > 0 && stepsView(task),
    ...(task.status === "running" ? [busy("Running…")] : answerView(task, isLast)),
    h(
      "p",
      "links",
      h("a", { href: `#/tasks/${task.task_id}` }, "Link to this task"),
      checks && button("Use its checks again", () => useChecks(checks), { class: "quiet" }),
    ),
  );
}
