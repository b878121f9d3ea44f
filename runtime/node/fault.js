// Tells Cloche about an uncaught exception. src/engine/fault.h describes the fields.
"use strict";

const fs = require("node:fs");
const { isBuiltin } = require("node:module");
const path = require("node:path");
const { isNativeError } = require("node:util/types");
const { slotRoot } = require("./slot.js");

// A session's step may declare these names anew.
const { Error, String } = globalThis;

const WORKSPACE = `${slotRoot}/workspace`;
const SCRIPT = `${slotRoot}/.cloche/stage/script`;
const PIPE = `${slotRoot}/.cloche/stage/fault`;

const WRITERS = /writeFile|appendFile|createWriteStream|open(Sync)?\([^)]*["'][wa]/;
const READERS = /readFile|createReadStream|open(Sync)?\([^,)]*(\)|, *["']r)/;
const READING_CALLS = ["access", "chdir", "lstat", "opendir", "realpath", "scandir", "stat"];

/** @typedef {NodeJS.ErrnoException & { dest?: string }} SystemError */
/** @typedef {[cause: string, subject: string, access: string]} Cause */

/**
 * A failed open() does not say what it was for, and from a callback or a stream it has no stack.
 * @param {SystemError} error
 */
function accessOfOpen(error) {
  const script = fs.readFileSync(SCRIPT, "utf8");
  const ends = ['"', "'", "`"].map((quote) => path.basename(error.path ?? "") + quote);
  const calls = script.split(/\n|\.pipe\(/).filter((call) => ends.some((e) => call.includes(e)));

  for (const text of [error.stack ?? "", calls.join("\n"), script]) {
    if (WRITERS.test(text) !== READERS.test(text)) return WRITERS.test(text) ? "write" : "read";
  }
  return "";
}

/**
 * @param {SystemError} error
 * @returns {Cause}
 */
function causeOfSystemError(error) {
  const code = error.code ?? "";
  const [from, to] = [error.path, error.dest].map((name) => (name ? path.resolve(name) : ""));
  const input = [from, to].find((name) => `${name}/`.startsWith(`${WORKSPACE}/input/`));

  // input/ is a mount of its own, so a rename into it or out of it crosses devices.
  if (error.syscall === "rename" && input && code !== "ENOENT") return ["EROFS", input, "write"];
  if (to && code !== "EBUSY")
    return fs.existsSync(from) ? [code, to, "write"] : [code, from, "read"];
  if (code === "EROFS" || code === "EBUSY" || error.syscall === "mkdir")
    return [code, from, "write"];
  if (error.syscall === "open") return [code, from, accessOfOpen(error)];
  return [code, from, READING_CALLS.includes(error.syscall ?? "") ? "read" : ""];
}

/**
 * @param {string} name as given to require() or import
 * @returns {Cause}
 */
function causeOfMissingModule(name) {
  const first = name.split("/")[0];
  if (/^[./]/.test(name)) return ["ENOENT", path.resolve(WORKSPACE, name), ""];
  if (isBuiltin(first) || fs.existsSync(`${WORKSPACE}/${first}`)) return ["", "", ""];
  return ["PACKAGE", name, ""];
}

/**
 * @param {SystemError} error
 * @returns {Cause}
 */
function causeOf(error) {
  const missing = /^Cannot find (?:module|package) '([^']*)'/.exec(error.message);
  if (missing) return causeOfMissingModule(missing[1]);
  if (error.message === "Array buffer allocation failed") return ["ENOMEM", "", ""];
  if (error.code === "ERR_WORKER_INIT_FAILED") return ["FORK", "", ""];
  if (error.syscall?.startsWith("spawn")) return [error.code === "EAGAIN" ? "FORK" : "", "", ""];
  return error.syscall ? causeOfSystemError(error) : ["", "", ""];
}

/**
 * @param {unknown} thrown
 * @param {string} script its name in a stack
 */
exports.report = (thrown, script = "/workspace/main.js") => {
  const isError = thrown instanceof Error || isNativeError(thrown);
  const error = isError ? thrown : { name: "Error", message: String(thrown) };
  const stack = "stack" in error ? String(error.stack) : "";
  const line = /^\d+/.exec(stack.split(`${script}:`)[1] ?? "");
  const type = error.name === "Error" && thrown === error ? error.constructor.name : error.name;
  const fields = [type, error.message, line?.[0] ?? "0", ...causeOf(error)];

  const record = fields.map((field) => String(field).slice(0, 2000).replaceAll("\0", " ") + "\0");
  const pipe = fs.openSync(PIPE, "w");
  fs.writeSync(pipe, record.join(""));
  fs.closeSync(pipe);
};
