// The rows that a query expects, as the check itself works them out.

import { post } from "../api.js";
import { button, fill, grid, h, loaded, note } from "../dom.js";
import { plural } from "../format.js";
import { cellView } from "./table.js";

/** @typedef {import("./check-form.js").Entry} Entry */

/**
 * @typedef {object} Job what else is sent with the checks
 * @property {import("./inputs.js").Inputs} inputs
 * @property {import("./environments.js").EnvironmentChoice} environment
 * @property {(expect: object) => object | null} [complete] adds settings that are kept elsewhere
 */

const NAME = "preview";
const CODE = "# A preview of the rows that a check expects";

/**
 * Beside a side that is empty, every expected row is one that differs, and so is in the result.
 * @param {Entry} query
 */
function againstNothing({ expected, skip_blanks }) {
  const statement = expected.replace(/;[;\s]*(--[^\n']*\s*)*$/, "");

  // The alias tells the check that this side is meant to read the inputs.
  const actual = `SELECT * FROM (${statement}\n) AS input LIMIT 0`;

  return { name: NAME, actual, expected, skip_blanks, allow_empty: true };
}

/** @param {import("../types.js").Result} result */
function rowsView({ outcome, message, checks }) {
  const { difference } = checks.find(({ name }) => name === NAME) ?? {};

  if (outcome === "ok") return h("p", "note warn", "It gives no rows.");
  if (!difference) throw new Error(checks.find(({ passed }) => !passed)?.detail ?? message ?? "");

  const { columns, expected } = difference;
  const rows = expected.rows.map((cells) => h("tr", {}, ...cells.map((cell) => cellView(cell))));
  const headings = columns.map((name, i) =>
    h("th", { scope: "col", class: rows[0]?.cells[i].className }, h("bdi", {}, name)),
  );
  const part = rows.length < expected.count ? `${rows.length} of ` : "";

  return h(
    "div",
    "sheet",
    grid("Expected rows", headings, rows),
    note(part + plural(expected.count, "row")),
  );
}

export class RowPreview {
  #rows = h("div", { "aria-live": "polite" });
  #shownFor = "";
  element = h(
    "div",
    "preview",
    button("Preview the expected rows", () => this.#show()),
    this.#rows,
  );

  /**
   * @param {Entry} query
   * @param {import("./check-form.js").Expect} expect that holds it, and says how to read the inputs
   * @param {Job} job
   */
  constructor(query, expect, job) {
    this.query = query;
    this.expect = expect;
    this.job = job;
  }

  get #basis() {
    const { expected, skip_blanks } = this.query;

    return JSON.stringify([expected, skip_blanks, this.expect.inputs, this.job.inputs.version]);
  }

  dropIfStale() {
    if (this.#rows.hasChildNodes() && this.#basis !== this.#shownFor) fill(this.#rows);
  }

  #show() {
    this.#shownFor = this.#basis;
    fill(
      this.#rows,
      typeof this.query.expected === "string"
        ? loaded("the rows", async () => rowsView(await this.#run()))
        : note("Write the query of the expected rows first."),
    );
  }

  async #run() {
    const expect = { inputs: this.expect.inputs, queries: [againstNothing(this.query)] };

    return post("v1/runs", {
      code: CODE,
      language: "shell",
      environment: this.job.environment.read(),
      expect: this.job.complete?.(expect) ?? expect,
      inputs: await this.job.inputs.read(),
    });
  }
}
