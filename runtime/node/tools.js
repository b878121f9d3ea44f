// The global `tools`: the caller's own functions. src/sandbox/host/tool_pipe.h has the protocol.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { isMap, isSet } = require("node:util").types;
const { slotRoot } = require("./slot.js");

// A step may declare any of these names anew.
const { Array, Buffer, Date, Error, JSON, Object, Promise, TypeError, process } = globalThis;
const { setImmediate } = globalThis;

const STAGE = `${slotRoot}/.cloche/stage`;
const { O_NONBLOCK, O_WRONLY } = fs.constants;

/** @typedef {{ output?: unknown, error?: string }} Result */

class ToolError extends Error {
  name = "ToolError";
}

/** @type {Record<string, unknown>} */
const tools = {};

/** @type {{ text: string, settle: (result: Result) => void }[]} */
let waiting = [];
let isOffered = false;
let exchanges = 0;
let waitedMs = 0;

/**
 * @param {string[]} calls
 * @returns {Result[] | Result} one for each, or for all
 */
function exchange(calls) {
  const token = `${process.pid}-${++exchanges}`;

  // The first fails if nobody reads, where the second would wait.
  fs.closeSync(fs.openSync(`${STAGE}/tool-calls`, O_WRONLY | O_NONBLOCK));
  const signal = fs.openSync(`${STAGE}/tool-signal`, "r");
  try {
    const options = { flag: /** @type {any} */ (O_WRONLY) };
    fs.writeFileSync(`${STAGE}/tool-calls`, `\n${token} {"calls":[${calls}]}\n`, options);
    while (fs.readSync(signal, Buffer.alloc(1))) {
      const [answered, text, rest] = fs.readFileSync(`${STAGE}/tool-results`, "utf8").split("\n");
      if (answered === token && rest === "") return JSON.parse(text);
    }
    return { error: "the step that made this call has ended" };
  } finally {
    fs.closeSync(signal);
  }
}

function send() {
  const [calls, began] = [waiting, Date.now()];
  /** @type {Result[] | Result} */
  let results;

  waiting = [];
  try {
    results = exchange(calls.map(({ text }) => text));
  } catch (error) {
    results = { error: `this step has no tools (${Object(error).code})` };
  }
  waitedMs += Date.now() - began;
  calls.forEach(({ settle }, index) => settle(Array.isArray(results) ? results[index] : results));
}

/**
 * JSON would make a null of NaN, and an empty object of a Set or a Map.
 * @param {string} key
 * @param {unknown} value
 */
function plain(key, value) {
  if (isSet(value)) return [...value];
  if (isMap(value)) return Object.fromEntries(value);
  if (typeof value === "number" && value - value !== 0)
    throw new TypeError(`a tool can't be given ${value} as ${key}: it takes what JSON can hold`);
  return value;
}

/**
 * Calls that are made before the event loop's next turn are sent together.
 * @param {string} name
 * @param {unknown} input
 */
async function call(name, input) {
  if (typeof input !== "object" || input === null || Array.isArray(input))
    throw new TypeError(`${name}() takes one object of arguments`);

  const text = JSON.stringify({ name, input }, plain);
  if (!waiting.length) setImmediate(send);
  /** @type {Result} */
  const result = await new Promise((settle) => waiting.push({ text, settle }));
  if (result.error !== undefined) throw new ToolError(result.error);
  return result.output;
}

/** Code that looks for a module would be told to have a stranger's package installed. */
function allowRequire() {
  const plainRequire = Module.prototype.require;
  Module.prototype.require = /** @type {any} */ (
    /** @this {Module} @param {string} specifier */
    function (specifier) {
      const isTools = specifier === "tools" && !this.filename?.includes("/node_modules/");
      return isTools ? tools : plainRequire.call(this, specifier);
    }
  );
}

/**
 * A loader hook takes a thread, so only a script that needs one gets it.
 * @param {string} source
 */
exports.allowImport = (source) => {
  const data = Object.keys(tools).filter((name) => name !== "default");

  if (/(from|import)[\s(]*["']tools["']/.test(source))
    Module.register?.(`file://${__dirname}/tools.mjs`, { data });
};

/**
 * What a step's import of it gives, if that is the tools.
 * @param {string} specifier
 */
exports.namespace = (specifier) =>
  isOffered && specifier === "tools" ? Promise.resolve({ ...tools, default: tools }) : undefined;

/** In a session, each step's tools take the place of the last's. */
exports.offer = () => {
  for (const name of Object.keys(tools)) delete tools[name];
  tools.ToolError = ToolError;
  for (const { name } of JSON.parse(fs.readFileSync(`${STAGE}/tools`, "utf8"))) {
    tools[name] = tools[name.replace(/[-.]/g, "_")] = (input = {}) => call(name, input);
  }
  Object.assign(globalThis, { tools });
  if (!isOffered) allowRequire();
  isOffered = true;
};

/** How long the process has waited for tools in all, which is not its steps' time. */
exports.waitedMs = () => waitedMs;
