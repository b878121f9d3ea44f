// A stored table, as Cloche's checks read it or as it is written. The service parses it, in a sandbox.

import { Refusal, json } from "../api.js";
import { disclosure, grid, h, note } from "../dom.js";
import { plural } from "../format.js";
import { beginningOf, loadedFile, textView } from "./stored-file.js";

/** @typedef {import("../types.js").Sheet} Sheet */
/** @typedef {import("../types.js").Table} Table */

const SHOWN_ROWS = 100;
const UNCOMPUTED = "=…";
const ROWS_AROUND_MARK = 3;

// An answer cites no row past these.
const CITED_ROWS = 1000;

/** @type {Record<string, string>} */
const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs" };

/** @type {Record<string, string>} */
const DATE_ORDERS = { dmy: "day first", mdy: "month first", ymd: "year first" };

/** @param {string} name */
export function isTable(name) {
  return /\.(csv|tsv|xlsx|xlsm|json|jsonl|ndjson)$/i.test(name);
}

/** @param {string} name */
function isWorkbook(name) {
  return /\.xls.$/i.test(name);
}

/**
 * @param {string} fileId
 * @param {number} rows
 * @param {"typed" | "raw"} view
 * @returns {Promise<Table | Refusal>} the latter if the file holds no table
 */
async function readTable(fileId, rows, view = "typed") {
  try {
    return await json(`v1/files/${fileId}/table?rows=${rows}${view === "raw" ? "&view=raw" : ""}`);
  } catch (error) {
    if (error instanceof Refusal && error.status === 415) return error;
    throw error;
  }
}

/** @param {Table} table */
function sheetsOf(table) {
  return table.sheets ?? [table];
}

/**
 * @param {string} text
 * @param {boolean} isNumber
 */
export function cellView(text, isNumber = /^-?\d+(\.\d+)?$/.test(text)) {
  return h("td", { class: isNumber && "number", title: text.length > 40 && text }, text);
}

/** @param {Sheet} sheet */
function typedCells({ columns, sample }) {
  const areNumbers = columns.map(({ type }) => ["integer", "decimal"].includes(type));

  return {
    headings: columns.map(({ name, type }, i) =>
      h(
        "th",
        { scope: "col", class: areNumbers[i] && "number" },
        h("bdi", {}, name),
        h("small", {}, type),
      ),
    ),
    rows: sample.map((cells) => cells.map((cell, i) => cellView(cell, areNumbers[i]))),
  };
}

/**
 * @param {number} column from 0
 * @returns {string}
 */
function letters(column) {
  const last = String.fromCharCode(65 + (column % 26));

  return column < 26 ? last : letters(Math.floor(column / 26) - 1) + last;
}

/**
 * @param {HTMLElement[]} headings
 * @param {HTMLElement[][]} rows
 */
function numbered(headings, rows) {
  return {
    headings: [h("th", { scope: "col", class: "index" }, h("span", "unseen", "Row")), ...headings],
    rows: rows.map((cells, i) => [h("th", { scope: "row", class: "index" }, `${i + 1}`), ...cells]),
  };
}

/** @param {Sheet} sheet */
function rawCells({ columns, sample }) {
  return numbered(
    columns.map((_, i) => h("th", { scope: "col", class: "letter" }, letters(i))),
    sample.map((cells) => cells.map((cell) => cellView(cell))),
  );
}

/**
 * @param {string} label
 * @param {Sheet} sheet
 * @param {{headings: HTMLElement[], rows: HTMLElement[][]}} cells
 * @param {number} first the index of the first of those rows
 */
function sheetView(label, sheet, { headings, rows }, first = 0) {
  const place = [sheet.name, sheet.part && `table ${sheet.part}`].filter((one) => one).join(", ");
  const title = place ? h("h3", {}, place) : null;
  const part = first ? `Rows ${first + 1} to ${first + rows.length}` : `The first ${rows.length}`;

  if (!sheet.columns.length) return h("div", "sheet", title, note(sheet.problem ?? "It is empty."));
  return h(
    "div",
    "sheet",
    title,
    grid(
      label,
      headings,
      rows.map((cells) => h("tr", {}, cells)),
    ),
    note(`${rows.length < sheet.rows ? `${part} of ` : ""}${plural(sheet.rows, "row")}`),
    sheet.sample.some((cells) => cells.includes(UNCOMPUTED)) &&
      note(`${UNCOMPUTED} is a formula with no stored value. A spreadsheet program computes it.`),
    [...new Set([sheet.problem, ...sheet.warnings])].map(
      (warning) => warning && h("p", "note warn", warning),
    ),
  );
}

/**
 * @param {Table} table
 * @param {Sheet} sheet
 */
function notationView({ format, encoding, delimiter }, { header_line: line, columns }) {
  const file = [
    format.toUpperCase(),
    encoding && `in ${encoding.toUpperCase()}`,
    delimiter && `with ${DELIMITERS[delimiter] ?? delimiter} between cells`,
  ];
  const sentences = [
    `Written as ${file.filter((one) => one).join(" ")}`,
    line && line > 1 && `The header is on line ${line}`,
    ...columns.map(
      ({ name, written_as: example, date_order: order }) =>
        example && `${name} is written like ${example}${order ? `, ${DATE_ORDERS[order]}` : ""}`,
    ),
  ];

  return note(sentences.map((sentence) => (sentence ? h("bdi", {}, `${sentence}. `) : null)));
}

/**
 * @param {string} label
 * @param {Table} table
 * @param {boolean} tellsNotation
 */
function typedView(label, table, tellsNotation) {
  return sheetsOf(table).map((sheet) => {
    const view = sheetView(label, sheet, typedCells(sheet));

    if (tellsNotation || sheet.columns.some((column) => column.written_as))
      view.querySelector(".grid + .note")?.after(notationView(table, sheet));
    return view;
  });
}

/**
 * @param {string} label
 * @param {string} fileId
 */
async function rawView(label, fileId) {
  const table = await readTable(fileId, SHOWN_ROWS, "raw");

  if (table instanceof Refusal) return [note(table.message)];
  return sheetsOf(table).map((sheet) => sheetView(label, sheet, rawCells(sheet)));
}

/** @param {string} fileId */
export function asText(fileId) {
  return disclosure("As text", () =>
    loadedFile("the file", async () => textView(await beginningOf(fileId))),
  );
}

/**
 * An input, as checks read it, with how it is written.
 * @param {string} name
 * @param {string} fileId
 * @param {number} rows
 */
export function tableView(name, fileId, rows = SHOWN_ROWS) {
  return loadedFile("the table", async () => {
    const table = await readTable(fileId, rows);
    const raw = () => loadedFile("the file", () => rawView(`${name}, as written`, fileId));

    return [
      ...(table instanceof Refusal ? [note(table.message)] : typedView(name, table, true)),
      isWorkbook(name) ? disclosure("As written", raw) : asText(fileId),
    ];
  });
}

/**
 * What a run made. Checks leave titles, totals and notes out, but whoever gets the file sees them.
 * @param {string} name
 * @param {string} fileId
 */
export function madeTableView(name, fileId) {
  /** @param {Sheet} sheet */
  const lacksRows = (sheet) =>
    sheet.problem || sheet.part || sheet.rows_left_out > 0 || (sheet.header_line ?? 1) > 1;

  return loadedFile("the table", async () => {
    const table = await readTable(fileId, SHOWN_ROWS);
    const text = !isWorkbook(name) && asText(fileId);

    if (table instanceof Refusal)
      return text ? textView(await beginningOf(fileId)) : rawView(name, fileId);
    if (!sheetsOf(table).some(lacksRows)) return [...typedView(name, table, false), text];
    return [
      ...(await rawView(name, fileId)),
      disclosure("As checks read it", () => typedView(`${name}, as checks read it`, table, true)),
      text,
    ];
  });
}

/**
 * @param {Table} table
 * @param {string} cited a column's name, after its sheet's and its table's if there are several
 */
function findColumn(table, cited) {
  const sheets = sheetsOf(table);

  for (const sheet of sheets) {
    const place = [sheets.length > 1 && sheet.name, sheet.part].filter((one) => one);
    const column = sheet.columns.findIndex(({ name }) => [...place, name].join(".") === cited);

    if (column >= 0) return { sheet, column };
  }
  return null;
}

/**
 * The rows around the cell that a figure of an answer comes from, or the column whose total it is.
 * @param {string} fileId
 * @param {import("../types.js").Source} source
 * @param {number | string | null} [value] the claim's: a cell that has another is not marked
 */
export function markedTableView(fileId, { artifact, row, column: cited }, value = null) {
  return loadedFile("the table", async () => {
    const end = row ? row + ROWS_AROUND_MARK : SHOWN_ROWS;
    const table = await readTable(fileId, Math.min(end, CITED_ROWS));
    if (table instanceof Refusal) return note(table.message);

    // The task's checks may have had settings by which the file reads otherwise.
    const found = findColumn(table, cited);
    const text = found && row ? found.sheet.sample[row - 1]?.[found.column] : undefined;
    const isCited = text !== undefined && [null, text, Number(text)].includes(value);
    if (!found || (row && !isCited))
      return [
        h("p", "note warn", "The cell can't be marked: the task read this file in another way."),
        madeTableView(artifact, fileId),
      ];

    const { headings, rows } = typedCells(found.sheet);
    for (const cells of row ? [rows[row - 1]] : rows)
      cells[found.column].replaceChildren(h("mark", {}, ...cells[found.column].childNodes));

    const all = numbered(headings, rows);
    const first = row ? Math.max(0, row - 1 - ROWS_AROUND_MARK) : 0;
    const view = sheetView(artifact, found.sheet, { ...all, rows: all.rows.slice(first) }, first);
    scrollToMark(view);
    return view;
  });
}

/**
 * Once it is laid out, and in a table that may be wider than the page.
 * @param {HTMLElement} view
 */
function scrollToMark(view) {
  const sizes = new ResizeObserver(() => {
    if (!view.clientWidth) return;
    view.querySelector("mark")?.scrollIntoView({ block: "nearest", inline: "center" });
    sizes.disconnect();
  });

  sizes.observe(view);
}
