// The checks that were made. Those that failed come first, with the rows that differ.

import { h } from "../dom.js";

/**
 * A detail writes each row as (a, b, c).
 * @param {string} detail
 */
function withRowsMarked(detail) {
  return detail
    .split(/(\((?:[^()]|\([^()]*\))*\))/)
    .map((part, i) => (i % 2 ? h("code", "row", part) : part));
}

/** @param {import("../types.js").Check} check */
function checkView({ name, passed, detail }) {
  const mark = h(
    "span",
    { class: "mark", role: "img", "aria-label": passed ? "Passed" : "Failed" },
    passed ? "✓" : "✕",
  );
  const words = detail && h("p", {}, passed ? detail : withRowsMarked(detail));

  return h(
    "li",
    passed ? "good" : "bad",
    mark,
    h("div", passed ? "line" : "", h("strong", {}, name), words),
  );
}

/** @param {import("../types.js").Check[]} checks */
export function checksView(checks) {
  return h(
    "ul",
    "checks",
    checks.toSorted((a, b) => Number(a.passed) - Number(b.passed)).map(checkView),
  );
}
