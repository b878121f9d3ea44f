// The checks that were made. Those that failed come first, with the rows that differ.

import { grid, h, note } from "../dom.js";
import { plural } from "../format.js";
import { cellView } from "./table.js";

const SIDES = { actual: "Output", expected: "Expected" };

// The sentence of a detail that the table of differing rows replaces.
const LISTING = /The output (has|lacks) \(.*\.$/s;

/**
 * With as many rows on each side, the nth of one was probably meant as the other's nth.
 * @param {string} name
 * @param {import("../types.js").Difference} difference
 */
function differenceView(name, difference) {
  const { columns, actual, expected } = difference;
  const arePaired = actual.count === expected.count;
  /**
   * @param {keyof SIDES} side
   * @param {string[][]} rivals
   */
  const rowsOf = (side, rivals) =>
    difference[side].rows.map((cells, row) => {
      const views = cells.map((text, i) => {
        const view = cellView(text);

        if (arePaired && text !== rivals[row]?.[i]) view.replaceChildren(h("mark", {}, text));
        return view;
      });
      return h("tr", side, h("th", { scope: "row" }, SIDES[side]), views);
    });
  const [made, wanted] = [rowsOf("actual", expected.rows), rowsOf("expected", actual.rows)];
  const rows = arePaired ? made.flatMap((row, i) => [row, wanted[i]]) : [...made, ...wanted];
  const headings = ["Side", ...columns].map((column, i) => {
    const isNumber = rows[0]?.children[i]?.matches(".number");
    return h("th", { scope: "col", class: isNumber && "number" }, h("bdi", {}, column));
  });
  const extent = [
    actual.count && `has ${plural(actual.count, "row")} that the inputs don't give`,
    expected.count && `lacks ${plural(expected.count, "row")} that the inputs give`,
  ];
  const isPart = rows.length < actual.count + expected.count;

  return h(
    "div",
    "difference",
    h("p", {}, `The output ${extent.filter((one) => one).join(", and ")}.`),
    grid(`Differing rows of ${name}`, headings, rows),
    isPart && note("Only the first are shown."),
  );
}

/** @param {import("../types.js").Check} check */
function checkView({ name, passed, detail, difference }) {
  const mark = h(
    "span",
    { class: "mark", role: "img", "aria-label": passed ? "Passed" : "Failed" },
    passed ? "✓" : "✕",
  );
  const words = difference ? detail?.replace(LISTING, "") : detail;

  return h(
    "li",
    passed ? "good" : "bad",
    mark,
    h(
      "div",
      passed ? "line" : "",
      h("strong", {}, name),
      words && h("p", {}, words),
      difference && differenceView(name, difference),
    ),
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
