// The figures of an answer: whether each was checked, and the cell that it comes from.

import { button, fill, grid, h, note } from "../dom.js";
import { fileName } from "../format.js";
import { markedTableView } from "./table.js";

/** @typedef {import("../types.js").Claim} Claim */
/** @typedef {import("../types.js").Source} Source */

/** @param {Source | null} source */
function placeOf(source) {
  if (!source) return "Not from a cell";
  return `${fileName(source.artifact)}, ${source.row ? `row ${source.row}` : "total"}, ${source.column}`;
}

/**
 * A claim does not say where it stands. So one whose text the answer also has for another reason,
 * as in a label, has no place here: the wrong number might pass for checked.
 * @param {string} answer
 * @param {Claim[]} claims
 * @returns {[number, Claim][]} in the answer's order
 */
function locate(answer, claims) {
  return [...new Set(claims.map(({ text }) => text))]
    .flatMap((text) => {
      const same = claims.filter((claim) => claim.text === text);
      const literal = text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
      const found = [...answer.matchAll(new RegExp(`(?<!\\d[.,]?)${literal}(?![.,]?\\d)`, "g"))];

      return found.length === same.length
        ? found.map(({ index }, i) => /** @type {[number, Claim]} */ ([index, same[i]]))
        : [];
    })
    .sort(([a], [b]) => a - b);
}

/** @param {Claim} claim */
function badgeOf({ checked }) {
  return checked ? h("span", "badge good", "Checked") : h("span", "badge warn", "Unchecked");
}

export class Figures {
  #task;
  #claims;
  #origin = h("section", { class: "origin", "aria-label": "The figure's source", tabindex: -1 });

  /** @param {import("../types.js").Task} task */
  constructor(task) {
    this.#task = task;
    this.#claims = task.claims ?? [];
    this.#origin.hidden = true;
  }

  /**
   * @param {Claim} claim
   * @param {HTMLElement} opener
   */
  #show(claim, opener) {
    const { text, value, source } = claim;
    const fileId = this.#task.artifacts.find(({ name }) => name === source?.artifact)?.file_id;
    const close = () => {
      this.#origin.hidden = true;
      opener.focus();
    };

    fill(
      this.#origin,
      h(
        "div",
        "line",
        h("strong", {}, text),
        badgeOf(claim),
        h("bdi", "aside", placeOf(source)),
        button("Close", close, { class: "quiet" }),
      ),
      source && fileId
        ? markedTableView(fileId, source, value)
        : note(source ? "Its file was not kept." : "The code printed it, or it counts rows."),
    );
    this.#origin.hidden = false;
    this.#origin.focus();
  }

  /**
   * @param {string} label
   * @param {Claim} claim
   * @param {import("../dom.js").Traits} traits
   */
  #opener(label, claim, traits) {
    const opener = button(label, () => this.#show(claim, opener), traits);

    return opener;
  }

  /** The answer, with its figures marked. */
  answerView() {
    const { answer } = this.#task;
    const text = h("p", "answer");
    let end = 0;

    for (const [start, claim] of locate(answer, this.#claims)) {
      const state = claim.checked ? "checked" : "unchecked";

      if (start < end) continue;
      text.append(
        answer.slice(end, start),
        this.#opener(claim.text, claim, {
          class: `figure ${claim.checked ? "good" : "warn"}`,
          "aria-label": `${claim.text}, ${state}`,
          title: `${placeOf(claim.source)}: ${state}`,
        }),
      );
      end = start + claim.text.length;
    }
    text.append(answer.slice(end));
    return text;
  }

  /** All of them, and the place where one's source is shown. */
  listView() {
    const headings = ["Figure", "Check", "Source"].map((name) => h("th", { scope: "col" }, name));
    const rows = this.#claims.map((claim) => {
      const place = placeOf(claim.source);

      return h(
        "tr",
        {},
        h("td", {}, claim.text),
        h("td", {}, badgeOf(claim)),
        h("td", {}, claim.source ? this.#opener(place, claim, { class: "quiet place" }) : place),
      );
    });

    return rows.length > 0 && h("div", "stack", this.#origin, grid("Figures", headings, rows));
  }
}
