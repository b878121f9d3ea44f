// What a run used, beside what it was allowed.

import { h } from "../dom.js";
import { bytes, duration } from "../format.js";

/**
 * @param {import("../types.js").Result} result
 * @param {import("../types.js").Limits} limits empty if the record can't be read
 */
export function usageView(result, limits) {
  const used = result.resource_usage;

  /** @type {[string, number, number | undefined, (value: number) => string][]} */
  const rows = [
    ["Time", used.wall_ms, limits.wall_ms, duration],
    ["CPU", used.cpu_ms, limits.cpu_ms, duration],
    ["Memory", used.peak_memory_bytes, limits.memory_bytes, bytes],
    ["Output", result.stdout_bytes + result.stderr_bytes, limits.output_bytes, bytes],
  ];

  return h(
    "div",
    "usage",
    rows.map(([name, value, limit, show]) =>
      h(
        "div",
        {},
        h("span", "aside", name),
        h("strong", {}, show(value)),
        limit !== undefined && [
          h("progress", {
            value,
            max: limit,
            class: value >= 0.9 * limit ? "full" : "",
            "aria-label": `${name} against its limit`,
          }),
          h("span", "aside", `of ${show(limit)}`),
        ],
      ),
    ),
  );
}
