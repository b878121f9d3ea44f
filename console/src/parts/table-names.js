// The names that the files and their columns have in SQL. Pressing one types it into a query.

import { json } from "../api.js";
import { button, fill, h, note, tellChange } from "../dom.js";
import { fileName } from "../format.js";
import { isTable } from "./table.js";

/** @typedef {import("./check-form.js").Entry} Entry */
/** @typedef {import("../types.js").StoredFile} StoredFile */
/** @typedef {{side: string, name: string, columns: string[]}} SqlTable */

/** The keywords that SQLite does not take for a name. */
const RESERVED = new Set(
  `add all alter and as autoincrement between case cast check collate commit constraint create
  current_date current_time current_timestamp default deferrable delete distinct drop else escape
  except exists foreign from group having in index insert intersect into is isnull join limit not
  nothing notnull null on or order primary raise references returning select set table then to
  transaction union unique update using values when where`.split(/\s+/),
);

/** @param {string} name */
function quoted(name) {
  return /^[a-z_]\w*$/i.test(name) && !RESERVED.has(name.toLowerCase())
    ? name
    : `"${name.replaceAll('"', '""')}"`;
}

/** @param {Entry} entry */
function tableName({ name, table }) {
  return String(table ?? String(name).replace(/^.*\/|(\.[^./]*\.gz|\.[^./]*)$/gi, ""));
}

/**
 * @param {Entry} entry
 * @param {import("../types.js").Table} table
 * @returns {SqlTable[]}
 */
function tablesOfInput(entry, table) {
  const sheets = table.sheets ?? [table];
  const renamed = new Map(Object.entries(entry.rename ?? {}));

  return sheets
    .filter(({ columns }) => columns.length)
    .map(({ name, part, columns }) => ({
      side: "input",
      name: [tableName(entry), ...(sheets.length > 1 ? [name, part] : [])]
        .filter(Boolean)
        .join("."),
      columns: columns.map((column) => String(renamed.get(column.name) ?? column.name)),
    }));
}

/**
 * @param {Entry} entry
 * @returns {SqlTable}
 */
function tableOfOutput(entry) {
  const columns = Array.isArray(entry.columns) ? entry.columns.map(String) : [];

  return { side: "output", name: tableName(entry), columns };
}

export class TableNames {
  #list = h("div", "table-names");
  element = h("details", { open: true }, h("summary", {}, "Tables in SQL"), this.#list);

  /** @type {Map<string, import("../types.js").Table | null>} by file_id; null while or if there is none */
  #read = new Map();

  /** @type {[StoredFile[], import("./check-form.js").Expect]} */
  #source = [[], {}];
  #shown = "";

  /** @type {(side: string) => HTMLTextAreaElement | undefined} */
  #findQuery = () => undefined;

  /**
   * @param {StoredFile[]} files
   * @param {import("./check-form.js").Expect} expect
   */
  show(files, expect) {
    const tables = [
      ...files.flatMap(({ name, file_id }) => {
        const table = file_id && this.#tableIn(file_id);
        const entry = expect.inputs?.find((one) => one.name === name) ?? { name };

        if (table) return tablesOfInput(entry, table);
        return isTable(name) ? [{ side: "input", name: tableName(entry), columns: [] }] : [];
      }),
      ...(expect.artifacts ?? []).filter(({ name }) => name).map(tableOfOutput),
    ];

    this.#source = [files, expect];
    if (this.#shown === JSON.stringify(tables)) return;
    this.#shown = JSON.stringify(tables);
    fill(
      this.#list,
      tables.map((table) => this.#tableView(table)),
      note(
        tables.length
          ? "Press a name to type it into the query."
          : "Add a file or require an output, and its names appear here.",
      ),
    );
  }

  /**
   * A file that can't be read says so where it is listed.
   * @param {string} fileId
   */
  #tableIn(fileId) {
    if (!this.#read.has(fileId)) {
      this.#read.set(fileId, null);
      json(`v1/files/${fileId}/table?rows=0`).then(
        (table) => {
          this.#read.set(fileId, table);
          this.show(...this.#source);
        },
        () => null,
      );
    }
    return this.#read.get(fileId);
  }

  /** @param {SqlTable} table */
  #tableView({ side, name, columns }) {
    /** @param {string} text */
    const nameButton = (text) => button(fileName(text), () => this.#type(text, side));

    return h(
      "p",
      {},
      nameButton(`${side}.${quoted(name)}`),
      columns.map((column) => nameButton(quoted(column))),
    );
  }

  /**
   * Names go into the query that last had the focus, or else into the last one for their side.
   * @param {HTMLElement} form
   */
  typeInto(form) {
    /** @type {HTMLTextAreaElement | undefined} */
    let last;

    form.addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLTextAreaElement && target.dataset.side) last = target;
    });
    this.#findQuery = (side) =>
      last?.isConnected
        ? last
        : [...form.querySelectorAll("textarea")].findLast(({ dataset }) => dataset.side === side);
  }

  /**
   * @param {string} text
   * @param {string} side
   */
  #type(text, side) {
    const query = this.#findQuery(side);
    if (!query) return;

    const { value, selectionStart: start, selectionEnd: end } = query;
    const space = /[^\s(.]$/.test(value.slice(0, start)) ? " " : "";

    query.setRangeText(space + text, start, end, "end");
    query.focus();
    tellChange(query);
  }

  /**
   * @param {Entry[]} listed
   * @returns {Entry} for the first file that has none
   */
  nextInput(listed) {
    const file = this.#source[0].find(({ name }) => !listed.some((entry) => entry.name === name));

    return file ? { name: file.name } : {};
  }
}
