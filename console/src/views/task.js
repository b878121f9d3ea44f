// A task from its record.

import { h } from "../dom.js";
import { Timeline } from "../parts/timeline.js";
import { watched } from "../parts/watched.js";

/** @param {import("../types.js").Task} task */
function contentOf(task) {
  const timeline = new Timeline();

  timeline.replay(task);
  return h("div", "stack", h("p", "question", task.question), timeline.element);
}

/** @param {string} id */
export function taskView(id) {
  const content = watched("the task", `v1/tasks/${id}`, contentOf);

  return h("div", "stack column", h("h1", {}, "Task ", h("code", {}, id.slice(0, 8))), content);
}
