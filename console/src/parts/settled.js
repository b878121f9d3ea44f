// What a conversation has settled about its files: how each is read, and what the model may see.

import { button, fill, h, note, section, tellChange } from "../dom.js";
import { fileName } from "../format.js";

/** @typedef {import("../types.js").Task} Task */
/** @typedef {import("../types.js").Expect} Expect */
/** @typedef {import("../types.js").StoredFile} FileRef */
/** @typedef {FileRef & {key: string, value: unknown}} Setting */

/** The other fields of a file's entry say how it is read. */
const CHECKING = ["name", "table", "type", "columns", "not_empty", "min_rows"];

/**
 * Where the service keeps no files they have no ids, and only the size tells two apart.
 * @param {FileRef[]} files
 * @param {FileRef} file
 */
function has(files, { name, file_id, bytes }) {
  return files.some((one) => one.name === name && one.file_id === file_id && one.bytes === bytes);
}

/**
 * The user's own checks of a task, without the settings for reading.
 * @param {Task} task
 * @returns {Expect | null}
 */
export function checksOf({ expect, expect_by_model: isModels }) {
  const { inputs = [], ...results } = expect ?? {};
  const entries = (inputs ?? [])
    .map((entry) => Object.entries(entry).filter(([key]) => CHECKING.includes(key)))
    .filter((fields) => fields.length > 1)
    .map((fields) => Object.fromEntries(fields));
  const checks = { ...(entries.length > 0 && { inputs: entries }), ...(!isModels && results) };

  return Object.keys(checks).length ? checks : null;
}

/**
 * What the model guessed is left out, as it holds for that question alone.
 * @param {Task} task
 * @param {FileRef[]} files its inputs, as the form knows them
 * @returns {Setting[]}
 */
export function settingsOf({ expect, model_settings: guesses = [] }, files) {
  return files.flatMap(({ name, file_id, bytes }) => {
    const entry = expect?.inputs?.find((one) => one.name === name) ?? {};
    const guess = guesses.find((one) => one.name === name) ?? {};

    return Object.entries(entry)
      .filter(([key]) => !CHECKING.includes(key) && !(key in guess))
      .map(([key, value]) => ({ name, file_id, bytes, key, value }));
  });
}

/** All of it was said of one file's bytes, and is neither shown nor sent for another file. */
export class Settled {
  /** @type {Setting[]} */
  settings = [];
  element = h("div", { tabindex: -1 });

  /** @param {Setting} setting */
  #settingView(setting) {
    const { name, key, value } = setting;
    const remove = () => {
      this.settings = this.settings.filter((one) => one !== setting);
      tellChange(this.element);
      this.element.focus();
    };

    return h(
      "li",
      "line",
      h("bdi", "name", fileName(name)),
      h("code", {}, `${key}: ${JSON.stringify(value)}`),
      button("Remove", remove, { class: "quiet", "aria-label": `Remove ${key} of ${name}` }),
    );
  }

  /**
   * @param {FileRef[]} files those of the next question
   * @param {string} samples likewise
   * @param {Task} [parent]
   */
  show(files, samples, parent) {
    const settings = this.settings.filter((setting) => has(files, setting));
    const isRevoked = samples === "none" && parent?.samples !== "none";
    const granted = (parent?.permissions ?? []).filter(
      ({ file, state }) =>
        state === "granted" &&
        !isRevoked &&
        parent?.inputs.some((input) => input.name === file && has(files, input)),
    );
    const items = [
      ...settings.map((setting) => this.#settingView(setting)),
      ...granted.map(({ file, column }) =>
        h(
          "li",
          "line",
          h("bdi", "name", fileName(file)),
          `The model may see ${column === null ? "all of it" : `the column ${column}`}.`,
        ),
      ),
    ];

    fill(
      this.element,
      items.length > 0 &&
        section(
          "Settled",
          h("ul", "settled", items),
          note(
            "Each holds until its file is removed or replaced. The previews above do without it.",
          ),
        ),
    );
  }

  /**
   * @param {Expect | null} checks
   * @param {FileRef[]} files
   * @returns {Expect | null}
   */
  addTo(checks, files) {
    const settings = this.settings.filter((setting) => has(files, setting));
    const inputs = structuredClone(checks?.inputs ?? []);

    // Checks of the wrong shape go as they are, for the service to say what is wrong.
    if (!settings.length || !Array.isArray(inputs)) return checks;
    for (const { name, key, value } of settings) {
      const entry = inputs.find((one) => one?.name === name) ?? inputs[inputs.push({ name }) - 1];

      if (key in entry && JSON.stringify(entry[key]) !== JSON.stringify(value))
        throw new Error(
          `The checks give ${fileName(name)} another ${key} than was settled. Remove one of the two.`,
        );
      entry[key] = value;
    }
    return { ...checks, inputs };
  }
}
