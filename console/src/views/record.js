// One run from its record: how it was set up, and how it ended.

import { block, button, disclosure, facts, h, note, section } from "../dom.js";
import { LANGUAGES, moment } from "../format.js";
import { listing } from "../parts/editor.js";
import { filesView } from "../parts/files.js";
import { resultView } from "../parts/result.js";
import { advice, banner } from "../parts/verdict.js";
import { watched } from "../parts/watched.js";

/** @typedef {import("../types.js").RunRecord} RunRecord */

const RECORDED_STDIN_BYTES = 2 ** 20;
const SHOWN_CHARACTERS = 500;

/** @param {RunRecord} record */
function obstacleTo(record) {
  const { code, args, stdin, expect } = record;

  if (record.content_expired) return "Its code and output are no longer kept.";
  if (record.session_id) return "A step or a process of a session can't be run alone.";
  if (record.tools) return "It had its caller's tools. Replay it from the command line.";
  if (record.stdin_sha256 === null) return "What was piped to it was not recorded.";
  if (new Blob([stdin ?? ""]).size >= RECORDED_STDIN_BYTES)
    return "Only the first MiB of its standard input was recorded.";
  if (record.layout === "flat" && record.inputs.some(({ alias }) => alias))
    return "An input had a second path. Replay it from the command line.";
  if (record.env_names.length)
    return "The values of its variables are never recorded. Replay it from the command line.";
  return JSON.stringify([code, args, stdin, expect]).includes("[redacted]")
    ? "Part of it is [redacted] in the record."
    : null;
}

/**
 * A caller may label a run as it likes, and only an id can be one of Cloche's own tasks.
 * @param {string} label
 */
function taskLink(label) {
  return /^[0-9a-f]{32}$/.test(label) ? h("a", { href: `#/tasks/${label}` }, label) : label;
}

/** @param {NonNullable<RunRecord["tool_calls"]>[number]} call */
function describeCall({ name, status, input, output, error }) {
  const brief = (/** @type {unknown} */ value) => {
    const text = JSON.stringify(value) ?? "";
    return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
  };

  return `${name}(${brief(input)}) ${status} ${brief(error ?? output)}`;
}

/** @param {RunRecord} record */
function factsOf(record) {
  const { environment, isolation, previous_run_id: previous, session_id: session } = record;

  return facts([
    ["Run", h("code", {}, record.run_id)],
    ["Started", moment(record.created_at)],
    ["Language", LANGUAGES[record.language] ?? record.language],
    [
      "Environment",
      environment && `${environment.name}, digest ${environment.digest.slice(0, 12)}`,
    ],
    [
      "Isolation",
      isolation && `${isolation.mode}, ${isolation.memory}, ${isolation.warm ? "warm" : "cold"}`,
    ],
    ["Network", record.network.allow.join(", ") || "none"],
    ["Arguments", record.args?.join(" ")],
    ["Variables", record.env_names.join(", ")],
    ["User", record.user],
    ["Key id", record.key_id],
    ["Task", taskLink(record.task_id)],
    ["Session", session && h("a", { href: `#/sessions/${session}` }, session)],
    [
      "Step",
      record.step
        ? [`${record.step} `, previous && h("a", { href: `#/runs/${previous}` }, "after this one")]
        : null,
    ],
  ]);
}

/**
 * @param {string} id
 * @param {(record: RunRecord) => void} runAgain
 */
export function recordView(id, runAgain) {
  const content = watched("the record", `v1/runs/${id}`, (/** @type {RunRecord} */ record) => {
    const obstacle = obstacleTo(record);
    const calls = record.tool_calls ?? [];
    const setup = h(
      "div",
      "stack",
      !record.content_expired && listing("Recorded code", record.language, record.code ?? ""),
      h(
        "div",
        "actions",
        button("Run again", () => runAgain(record), {
          class: "primary",
          disabled: Boolean(obstacle),
        }),
        obstacle && note(obstacle),
      ),
      record.inputs.length > 0 && section("Inputs", filesView(record.inputs, false)),
      record.stdin && disclosure("Standard input", () => block(record.stdin ?? "")),
      record.expect &&
        disclosure("The checks that were asked for", () =>
          listing("Recorded checks", "json", JSON.stringify(record.expect, null, 2)),
        ),
      calls.length > 0 &&
        disclosure(`Tool calls (${calls.length})`, () => block(calls.map(describeCall).join("\n"))),
      section("Set-up", factsOf(record)),
    );
    const result = record.checks
      ? resultView(record, record.limits)
      : banner(
          record.outcome ?? "running",
          "none",
          record.message && h("p", {}, record.message),
          advice(record.outcome ?? ""),
        );

    return h("div", "split", setup, h("section", { "aria-label": "Result" }, result));
  });

  return h("div", "stack", h("h1", {}, "Run ", h("code", {}, id.slice(0, 8))), content);
}
