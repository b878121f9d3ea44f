// The checks that were made. A failed one shows the rows that differ.

import { h } from "../dom.js";

/** A detail writes each row as (a, b, c). @param {string} detail */
function withRowsMarked(detail) {
  return detail
    .split(/(\((?:[^()]|\([^()]*\))*\))/)
    .map((part, i) => (i % 2 ? h("code", "row", part) : part));
}

/** @param {import("../types.js").Check[]} checks */
export function checksView(checks) {
  const items = checks.map(({ name, layer, passed, detail }) =>
    h(
      "li",
      passed ? "good" : "bad",
      h(
        "span",
        { class: "mark", role: "img", "aria-label": passed ? "Passed" : "Failed" },
        passed ? "✓" : "✕",
      ),
      h(
        "div",
        {},
        h("div", "line", h("strong", {}, name), h("span", "aside", layer)),
        detail && h("p", {}, passed ? detail : withRowsMarked(detail)),
      ),
    ),
  );

  return h("ul", "checks", items);
}
