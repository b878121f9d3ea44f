// All that there is to say of a run that has ended.

import { block, button, h, note, section } from "../dom.js";
import { CUT, bytes, fileName, terminalText } from "../format.js";
import { checksView } from "./checks.js";
import { displaysView, filesView } from "./files.js";
import { download } from "./stored-file.js";
import { usageView } from "./usage.js";
import { verdict } from "./verdict.js";

/** @typedef {import("../types.js").Result} Result */
/** @typedef {import("./live-output.js").LiveOutput} LiveOutput */

/** @param {Result} result */
export function eventsView({ security_events: events }) {
  const items = events.map(({ kind, source, detail }) =>
    h(
      "li",
      {},
      h("span", "badge bad", kind),
      h("span", {}, detail),
      h("span", "aside", `told by the ${source}`),
    ),
  );

  return items.length > 0 && section("Security events", h("ul", "events", items));
}

/**
 * @param {Result} result
 * @param {"stdout" | "stderr"} stream
 * @param {LiveOutput} [live]
 */
function streamView(result, stream, live) {
  const excerpt = result[`${stream}_excerpt`] ?? "";
  const size = result[`${stream}_bytes`];
  const isCut = result.truncated && (excerpt.includes(CUT) || new Blob([excerpt]).size < size);
  const whole = live?.whole[stream];
  const remedy = whole?.length
    ? button(`Download all of ${stream}`, () => download(`${stream}.txt`, whole), {
        class: "quiet",
      })
    : "No more is kept: the whole can be downloaded only where the run was started.";

  return [
    block(terminalText(excerpt), stream),
    isCut && note(`The start and the end of ${bytes(size)}. `, remedy),
  ];
}

/**
 * @param {Result} result
 * @param {LiveOutput} [live] that followed the run, and so has all that it printed
 */
export function outputView(result, live) {
  const { stdout_excerpt: stdout, stderr_excerpt: stderr, value } = result;
  const blocks = [
    ...(stdout ? streamView(result, "stdout", live) : []),
    stderr && h("div", "errors", h("h3", {}, "Standard error"), streamView(result, "stderr", live)),
    value && block(value),
  ].filter((one) => one);

  return blocks.length > 0 && section("Output", blocks);
}

/** @param {Result} result */
export function madeView({ artifacts, displays, rejected_artifacts: rejected }) {
  const refusals = rejected.map(({ name, reason }) =>
    h("p", "note warn", h("bdi", "name", fileName(name)), ` was rejected: ${reason}.`),
  );
  const items = [...displaysView(displays), ...filesView(artifacts), ...refusals];

  return items.length > 0 && section("Files", items);
}

/** @param {Pick<import("../types.js").Task, "assumptions" | "unchecked" | "unread">} caveats */
export function caveatsView({ assumptions = [], unchecked = [], unread = [] }) {
  const notes = [
    ...assumptions.map(({ file, text }) => note(`Assumed in ${fileName(file)}: ${text}.`)),
    ...unread.map((name) => note(`Neither the model nor its code opened ${fileName(name)}.`)),
    ...unchecked.map(({ artifact, columns }) =>
      note(`No query read ${columns ? `${columns.join(", ")} in ` : ""}${fileName(artifact)}.`),
    ),
  ];

  return notes.length > 0 && section("Assumed or not read", notes);
}

/** @param {Result} result */
function connectionsView({ connections }) {
  const lines = connections.map(
    (one) => `${one.host}:${one.port} ${one.status}, ${bytes(one.received_bytes)} received`,
  );

  return lines.length > 0 && section("Connections", block(lines.join("\n")));
}

/**
 * @param {Result} result
 * @param {import("../types.js").Limits} limits
 * @param {LiveOutput} [live] that followed the run, and so has all that it printed
 */
export function resultView(result, limits, live) {
  return h(
    "div",
    "stack",
    verdict(result),
    eventsView(result),
    outputView(result, live),
    result.checks.length > 0 && section("Checks", checksView(result.checks)),
    caveatsView(result.verified_by === "none" ? { ...result, unchecked: [] } : result),
    madeView(result),
    connectionsView(result),
    result.exit_code !== null && section("Use against limits", usageView(result, limits)),
  );
}
