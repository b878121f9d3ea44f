// Quantities and names, as people read them.

/**
 * @param {number} value
 * @param {[number, string][]} units the largest first
 */
function scaled(value, units) {
  const [size, name] = units.find(([least]) => value >= least) ?? units[units.length - 1];

  return `${(value / size).toLocaleString("en", { maximumFractionDigits: 1 })} ${name}`;
}

/** @param {number} count */
export function bytes(count) {
  return scaled(count, [
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [2 ** 10, "KiB"],
    [1, "B"],
  ]);
}

/** @param {number} ms */
export function duration(ms) {
  return scaled(ms, [
    [864e5, "d"],
    [36e5, "h"],
    [6e4, "min"],
    [1e3, "s"],
    [1, "ms"],
  ]);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {string} name as in check_failed */
export function words(name) {
  return name === "ok" ? "OK" : name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/**
 * A mark that turns the text around could make a.exe pass for exe.a.
 * @param {string} name
 */
export function fileName(name) {
  return name.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

/** What stands for the middle of an excerpt. */
export const CUT = "\n[... cut ...]\n";

/* eslint-disable no-control-regex */
const ERASURE = /\x1b\[[02]?K/;
const ESCAPES = /\x1b\[[\d;?]*[A-Za-z]/g;
/* eslint-enable no-control-regex */

/**
 * After a carriage return, text is written over the line's start.
 * @param {string} line
 */
function overwritten(line) {
  /** @type {string[]} */
  const shown = [];

  for (const part of line.split("\r")) {
    let column = 0;

    if (ERASURE.test(part)) shown.length = 0;
    for (const character of part.replace(ESCAPES, "")) shown[column++] = character;
  }
  return shown.join("");
}

/** @param {string} output with carriage returns, and a terminal's codes for colours and the cursor */
export function terminalText(output) {
  return output
    .split("\n")
    .map((line) => (line.includes("\r") ? overwritten(line) : line.replace(ESCAPES, "")))
    .join("\n");
}

/** @type {Record<string, string>} */
export const LANGUAGES = {
  python: "Python",
  javascript: "JavaScript",
  typescript: "TypeScript",
  r: "R",
  bash: "Bash",
  shell: "Shell",
};
