// A form over the object that `expect` is. Each control changes its own field and no other, so
// whatever has no control here stays as it was written.

import { button, field, fill, h, note } from "../dom.js";

/** @typedef {Record<string, any>} Entry */
/** @typedef {"inputs" | "artifacts" | "queries"} ListName */
/** @typedef {Partial<Record<ListName, Entry[] | null>> & Entry} Expect */

/**
 * @typedef {object} Kind how a control stands for a value
 * @property {(value: any) => boolean} fits
 * @property {(value: any) => HTMLInputElement | HTMLTextAreaElement} make
 * @property {(control: any) => unknown} read undefined leaves the field out
 */

/** @typedef {[key: string, label: string, kind: Kind, traits?: Record<string, string>]} Control */

/** A name that has a comma, or a space at an end, stands in JSON's quotes. */
const LISTED_NAME = /\s*("(?:[^"\\]|\\.)*")\s*(?=,|$)|[^,]+/g;

const TYPED_EXACTLY = { spellcheck: "false", autocapitalize: "off" };

/** @param {unknown} value */
const isText = (value) => typeof value === "string";

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {unknown} value */
const isTexts = (value) => Array.isArray(value) && value.every(isText);

/** @param {string[]} list */
const unlessEmpty = (list) => (list.length ? list : undefined);

/** @param {string[]} names */
function joinNames(names) {
  const isPlain = (/** @type {string} */ name) => /^[^,"\n\r]+$/.test(name) && name === name.trim();

  return names.map((name) => (isPlain(name) ? name : JSON.stringify(name))).join(", ");
}

/** @param {string} text */
function splitNames(text) {
  return [...text.matchAll(LISTED_NAME)]
    .filter(([whole]) => whole.trim())
    .map(([whole, quoted]) => {
      try {
        return quoted ? JSON.parse(quoted) : whole.trim();
      } catch {
        return quoted.slice(1, -1);
      }
    });
}

/** @type {Kind} */
const TEXT = {
  fits: (value) => isText(value) && !/[\n\r]/.test(value),
  make: (value) => h("input", { value }),
  read: ({ value }) => value || undefined,
};

/** @type {Kind} */
const SQL = {
  ...TEXT,
  fits: isText,
  make: (value) => h("textarea", { class: "sql", rows: 3, required: true }, value),
};

/** @type {Kind} */
const NAMES = {
  fits: isTexts,
  make: (names = []) => h("input", { value: joinNames(names) }),
  read: ({ value }) => unlessEmpty(splitNames(value)),
};

/** @type {Kind} */
const LINES = {
  fits: (lines) => isTexts(lines) && lines.every(TEXT.fits),
  make: (lines = []) => h("textarea", { rows: 2 }, lines.join("\n")),
  read: ({ value }) => unlessEmpty(value.split("\n").filter(Boolean)),
};

/** @type {Kind} */
const NUMBER = {
  fits: (value) => typeof value === "number",
  make: (value) => h("input", { type: "number", min: 0, value }),
  read: ({ value }) => (value ? Number(value) : undefined),
};

/** @type {Kind} */
const SWITCH = {
  fits: (value) => typeof value === "boolean",
  make: (checked) => h("input", { type: "checkbox", checked }),
  read: ({ checked }) => checked || undefined,
};

/** @type {Control[]} */
const FILE = [
  ["name", "File name", TEXT, { required: "" }],
  ["columns", "Has the columns", NAMES, { placeholder: "with commas between" }],
  ["not_empty", "Has no blanks in", NAMES],
  ["min_rows", "Rows, at least", NUMBER],
];

/** @type {Control[]} */
const QUERY = [
  [
    "expected",
    "Expected rows, from the inputs",
    SQL,
    {
      "data-side": "input",
      placeholder: "SELECT product, sum(amount) FROM input.orders GROUP BY product",
    },
  ],
  [
    "actual",
    "Actual rows, from the outputs",
    SQL,
    { "data-side": "output", placeholder: "SELECT product, revenue FROM output.summary" },
  ],
  ["name", "What it shows", TEXT],
  ["tolerance", "Numbers may differ by", NUMBER, { step: "any", placeholder: "0" }],
  ["skip_blanks", "Leave blanks out of sums", SWITCH],
  ["allow_empty", "No rows is fine", SWITCH],
];

/** @type {Control[]} */
const PRINTED = [["contains", "Texts that the code must print, one a line", LINES]];

/** @type {Record<ListName, {noun: string, adding: string, purpose: string, controls: Control[]}>} */
const LISTS = {
  inputs: {
    noun: "Input",
    adding: "Check an input",
    purpose: "Before the code runs.",
    controls: FILE,
  },
  artifacts: {
    noun: "Output",
    adding: "Require an output",
    purpose: "A file that the code must write.",
    controls: FILE,
  },
  queries: {
    noun: "Query",
    adding: "Compare rows",
    purpose: "Two SQLite queries must give the same rows, in any order.",
    controls: QUERY,
  },
};

/** @param {any} expect */
export function fitsForm(expect) {
  const isList = (/** @type {unknown} */ list) => Array.isArray(list) && list.every(isObject);

  return (
    isObject(expect) &&
    isObject(expect.stdout ?? {}) &&
    Object.keys(LISTS).every((name) => isList(expect[name] ?? []))
  );
}

/**
 * @param {Entry} entry
 * @param {string} key
 * @param {unknown} value
 */
function put(entry, key, value) {
  if (value === undefined) delete entry[key];
  else entry[key] = value;
}

/**
 * @param {Entry} entry
 * @param {string[]} shown
 */
function restView(entry, shown) {
  const rest = Object.keys(entry).filter((key) => !shown.includes(key));

  return rest.length > 0 && note("Also, in the JSON: ", h("code", {}, rest.join(", ")));
}

/**
 * @param {Entry} entry
 * @param {Control[]} controls
 * @param {() => void} changed
 */
function fieldsView(entry, controls, changed) {
  const fitting = controls.filter(
    ([key, , kind]) => (entry[key] ?? null) === null || kind.fits(entry[key]),
  );
  const fields = fitting.map(([key, label, kind, traits]) => {
    const control = kind.make(entry[key] ?? undefined);

    for (const [name, value] of Object.entries({ ...TYPED_EXACTLY, ...traits }))
      control.setAttribute(name, value);
    control.addEventListener("input", () => {
      put(entry, key, kind.read(control));
      changed();
    });
    return kind === SWITCH ? h("label", "tick", control, label) : field(label, control);
  });

  return [
    h("div", "fields", fields),
    restView(
      entry,
      fitting.map(([key]) => key),
    ),
  ];
}

/** @param {KeyboardEvent} event Enter in a field would start the job. */
function holdEnter(event) {
  if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
}

export class CheckForm {
  #expect;
  #around;

  /**
   * @param {Expect} expect is changed in place
   * @param {object} around
   * @param {() => void} around.changed
   * @param {(query: Entry) => HTMLElement} around.preview
   * @param {import("./table-names.js").TableNames} around.names
   */
  constructor(expect, around) {
    const stdout = expect.stdout ?? {};
    const printed = fieldsView(stdout, PRINTED, () => {
      put(expect, "stdout", Object.keys(stdout).length ? stdout : undefined);
      around.changed();
    });

    this.#expect = expect;
    this.#around = around;
    this.element = h(
      "div",
      { class: "check-form", keydown: holdEnter },
      this.#listView("inputs"),
      this.#listView("artifacts"),
      around.names.element,
      this.#listView("queries"),
      printed,
      restView(expect, [...Object.keys(LISTS), "stdout"]),
    );
    around.names.typeInto(this.element);
  }

  /** @param {ListName} name */
  #listView(name) {
    const entries = this.#expect[name] ?? [];
    const list = h("div", "entries");
    const changed = () => {
      put(this.#expect, name, entries.length ? entries : undefined);
      this.#around.changed();
      draw();
    };
    const add = button(LISTS[name].adding, () => {
      entries.push(name === "inputs" ? this.#around.names.nextInput(entries) : {});
      changed();
      list.lastElementChild?.querySelector(/** @type {"input"} */ ("input, textarea"))?.focus();
    });
    const draw = () =>
      fill(
        list,
        entries.map((entry, i) =>
          this.#entryView(name, entry, i + 1, () => {
            entries.splice(i, 1);
            changed();
            add.focus();
          }),
        ),
      );

    draw();
    return h("div", {}, list, h("div", "actions", add, note(LISTS[name].purpose)));
  }

  /**
   * @param {ListName} name
   * @param {Entry} entry
   * @param {number} number
   * @param {() => void} remove
   */
  #entryView(name, entry, number, remove) {
    const title = `${LISTS[name].noun} ${number}`;

    return h(
      "div",
      { class: "entry", role: "group", "aria-label": title },
      h(
        "div",
        "line",
        h("strong", {}, title),
        button("Remove", remove, { class: "quiet", "aria-label": `Remove ${title.toLowerCase()}` }),
      ),
      fieldsView(entry, LISTS[name].controls, this.#around.changed),
      name === "queries" && this.#around.preview(entry),
    );
  }
}
