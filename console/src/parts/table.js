// A stored table, as Cloche's checks read it. The service parses it, in a sandbox.

import { Refusal, json } from "../api.js";
import { disclosure, grid, h, loaded, note } from "../dom.js";
import { plural } from "../format.js";

/** @param {string} name */
export function isTable(name) {
  return /\.(csv|tsv|xlsx|xlsm|json|jsonl|ndjson)$/i.test(name);
}

/**
 * @param {string} name
 * @param {import("../types.js").Sheet} sheet
 */
function sheetView(name, sheet) {
  const place = [sheet.name, sheet.part && `table ${sheet.part}`].filter((one) => one).join(", ");
  const title = place ? h("h3", {}, place) : null;
  if (!sheet.columns.length) return h("div", "sheet", title, note(sheet.problem ?? "It is empty."));

  const kinds = sheet.columns.map(({ type }) =>
    ["integer", "decimal"].includes(type) ? "number" : "",
  );
  const headings = sheet.columns.map((column, i) =>
    h(
      "th",
      { scope: "col", class: kinds[i] },
      h("bdi", {}, column.name),
      h("small", {}, column.type),
    ),
  );
  const rows = sheet.sample.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, i) => h("td", { class: kinds[i], title: cell.length > 40 && cell }, cell)),
    ),
  );
  const extent = `${rows.length < sheet.rows ? `The first ${rows.length} of ` : ""}${plural(sheet.rows, "row")}`;

  return h(
    "div",
    "sheet",
    title,
    grid(name, headings, rows),
    note(extent),
    sheet.warnings.map((warning) => h("p", "note warn", warning)),
  );
}

/**
 * @param {string} name
 * @param {string} fileId
 * @param {number} rows
 * @param {() => Promise<import("../dom.js").Child>} [text] the file as it is: a table may be part of it, or absent
 */
export function tableView(name, fileId, rows, text) {
  return loaded("the table", async () => {
    try {
      /** @type {import("../types.js").Table} */
      const table = await json(`v1/files/${fileId}/table?rows=${rows}`);
      const sheets = (table.sheets ?? [table]).map((sheet) => sheetView(name, sheet));

      return [...sheets, text && disclosure("As text", () => loaded("the file", text))];
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 415)) throw error;
      return text ? text() : note(error.message);
    }
  });
}
