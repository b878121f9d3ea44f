// How a run or a task ended, and what to do about it.

import { h } from "../dom.js";
import { words } from "../format.js";

/** @type {Record<string, string>} */
const TONES = {
  ok: "good",
  delivered: "good",
  code_error: "warn",
  artifact_error: "warn",
  check_failed: "warn",
  gave_up: "warn",
  input_error: "info",
  needs_input: "info",
  running: "info",
  cancelled: "plain",
  idle: "good",
  busy: "info",
  paused: "warn",
  ended: "plain",
};

/** @type {Record<string, string>} */
const ADVICE = {
  deliver: "Deliver the result.",
  repair: "Repair the code, and run it again.",
  ask_user: "Ask the user: the data is at fault, and no repair would help.",
  stop: "Stop: running it again as it is would not help.",
  interrupted: "Run it again, if that is safe: the service failed, and not the code.",
  gave_up: "Reword the question or add definitions, and ask again.",
};

/** @type {Record<string, string>} */
const VERIFIERS = {
  caller: "Verified by your checks",
  model: "Verified by the model's own checks",
  none: "Not verified",
};

/** @param {string} outcome */
export function toneOf(outcome) {
  return TONES[outcome] ?? "bad";
}

/** @param {string | null} outcome */
export function badge(outcome) {
  return h("span", `badge ${toneOf(outcome ?? "running")}`, words(outcome ?? "running"));
}

/**
 * @param {string} outcome
 * @param {string} verifiedBy
 * @param {...import("../dom.js").Child} children
 */
export function banner(outcome, verifiedBy, ...children) {
  const tone = toneOf(outcome);
  const mark =
    tone === "good" &&
    h("span", `badge ${verifiedBy === "none" ? "plain" : "good"}`, VERIFIERS[verifiedBy]);

  return h(
    "div",
    `verdict ${tone}`,
    h("div", "line", h("strong", {}, words(outcome)), mark),
    ...children,
  );
}

/** @param {string} key a run's `next`, or an ending that has advice of its own */
export function advice(key) {
  return key in ADVICE && h("p", "next", h("span", {}, "Next"), ADVICE[key]);
}

/** @param {import("../types.js").Result} result */
export function verdict({ outcome, verified_by, message, next, checks }) {
  const failed = checks.filter((check) => !check.passed).length;
  const isToldBelow = outcome === "check_failed" && failed > 0;
  const step = outcome !== "cancelled" && (advice(outcome ?? "") || advice(next));
  const text = isToldBelow
    ? `The code ran to its end, but its result fails ${failed} of ${checks.length} checks.`
    : message;

  return banner(outcome ?? "running", verified_by, text && h("p", {}, text), step);
}
