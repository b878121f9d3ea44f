// A task from its record.

import { json } from "../api.js";
import { h, loaded } from "../dom.js";
import { Timeline } from "../parts/timeline.js";

/** @param {string} id */
export function taskView(id) {
  const content = loaded("the task", async () => {
    /** @type {import("../types.js").Task} */
    const task = await json(`v1/tasks/${id}`);
    const timeline = new Timeline();

    timeline.replay(task);
    return h("div", "stack", h("p", "question", task.question), timeline.element);
  });

  return h("div", "stack column", h("h1", {}, "Task ", h("code", {}, id.slice(0, 8))), content);
}
