// A task from its record.

import { h } from "../dom.js";
import { answerView } from "../parts/answer.js";
import { Timeline } from "../parts/timeline.js";
import { watched } from "../parts/watched.js";

/** @param {import("../types.js").Task} task */
function contentOf(task) {
  return h(
    "div",
    "stack",
    h("p", "question", task.question),
    Timeline.of(task).element,
    ...answerView(task),
    h(
      "p",
      "links",
      h("a", { href: `#/ask/${task.task_id}` }, "Its conversation"),
      h("a", { href: `#/runs?task_id=${task.task_id}` }, "Its runs in the history"),
    ),
  );
}

/** @param {string} id */
export function taskView(id) {
  const content = watched("the task", `v1/tasks/${id}`, contentOf);

  return h("div", "stack column", h("h1", {}, "Task ", h("code", {}, id.slice(0, 8))), content);
}
