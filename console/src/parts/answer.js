// How a task ended: its answer, where each figure comes from, and what nothing vouches for.

import { disclosure, h, note, section } from "../dom.js";
import { checksView } from "./checks.js";
import { listing } from "./editor.js";
import { Figures } from "./figures.js";
import { filesView } from "./files.js";
import { caveatsView } from "./result.js";
import { advice, banner } from "./verdict.js";

/**
 * @param {import("../types.js").Task} task
 * @param {boolean} opensFiles
 */
export function answerView(task, opensFiles = true) {
  const { warnings = [], check_script: script } = task;
  const figures = new Figures(task);
  const failed = task.checks.filter(({ passed, detail }) => !passed && detail !== task.answer);
  const reason = task.status === "delivered" && task.unverified_because;

  return [
    banner(
      task.status,
      task.verified_by,
      task.answer && figures.answerView(),
      reason && note(`Not verified, because ${reason}`),
      advice(task.status),
    ),
    failed.length > 0 && checksView(failed),
    figures.listView(),
    warnings.length > 0 &&
      section(
        "Warnings",
        warnings.map((text) => h("p", "note warn", text)),
      ),
    caveatsView(task),
    script && disclosure("The second script", () => listing("The second script", "python", script)),
    task.artifacts.length > 0 && section("Files", filesView(task.artifacts, opensFiles)),
  ];
}
