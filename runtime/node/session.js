// A session's Node: runs each step in one global scope, as a browser's console does.
// src/sandbox/step.h describes what it says to init.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const { display, showValue } = require("./display.js");
const { evaluate, explain } = require("./evaluate.js");
const fault = require("./fault.js");

const STAGE = "/.cloche/stage";
const SCRIPT = "/workspace/main.js";
const GATE_FD = 3;
const [READY, DONE] = [1, 2];

/** What process.exit() throws, to end a step and not the session. */
class Exit {}

/** @type {any} */
const internals = process;
const { setTimeout, setImmediate } = globalThis;
/** @type {Set<string>} */
let assignments = new Set();

/** @type {{ name: string, end: (status: number) => void } | undefined} */
let current;

/** Gives the step's name. A variable that code has changed stays so, until it is sent anew. */
function takeSurroundings() {
  const fields = fs.readFileSync(`${STAGE}/command`, "utf8").split("\0");
  const count = Number(fields[0]);
  const sent = fields.slice(count + 2, -1);

  process.argv.splice(1, Infinity, SCRIPT, ...fields.slice(3, count + 1));
  for (const field of sent.filter((one) => !assignments.has(one))) {
    const equals = field.indexOf("=");
    process.env[field.slice(0, equals)] = field.slice(equals + 1);
  }
  assignments = new Set(sent);

  const name = `step-${process.env.CLOCHE_STEP}.js`;
  delete process.env.CLOCHE_STEP;
  delete process.env.CLOCHE_ALLOWED_MODULES;
  return name;
}

// Node has no dup2(), but a new file gets the lowest free descriptor.
function takeStdin() {
  /** @type {fs.ReadStream | undefined} */
  let stream;

  fs.close(0, () => {
    fs.openSync(`${STAGE}/stdin`, "r");
    Object.defineProperty(process, "stdin", {
      configurable: true,
      get: () => (stream ??= fs.createReadStream("", { fd: 0, autoClose: false })),
    });
    void takeStep();
  });
}

/** @param {unknown} thrown */
function fail(thrown) {
  if (thrown instanceof Exit || !current) return;
  try {
    fs.writeSync(2, `${explain(thrown)}\n`);
    fault.report(thrown, current.name);
  } finally {
    current.end(1);
  }
}

/** Reads and writes that were begun are seen through. Timers and servers wait for later steps. */
async function settle() {
  await new Promise((resolve) => setImmediate(resolve));
  while (current && internals._getActiveRequests().length) {
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
}

/**
 * @param {number} kind
 * @param {number} value
 */
function say(kind, value) {
  fs.writeSync(GATE_FD, new Int32Array([kind, value]));
}

async function takeStep() {
  const step = {
    name: takeSurroundings(),
    end(/** @type {number} */ status) {
      if (current !== step) return;
      current = process.exitCode = undefined;
      say(DONE, (status & 0xff) << 8);
    },
  };

  current = step;
  try {
    const value = await evaluate(step.name, fs.readFileSync(`${STAGE}/script`, "utf8"));
    await settle();
    if (value !== undefined && current === step) showValue(value);
    step.end(Number(process.exitCode ?? 0));
  } catch (thrown) {
    if (current === step) fail(thrown);
  }
}

process.removeAllListeners("uncaughtExceptionMonitor");
process.on("uncaughtException", fail);
process.exit = (status) => {
  current?.end(Number(status ?? process.exitCode ?? 0));
  throw new Exit();
};

const module_ = { exports: {} };
Object.assign(globalThis, {
  display,
  require: Object.assign(Module.createRequire(SCRIPT), { main: module_ }),
  module: module_,
  exports: module_.exports,
  __filename: SCRIPT,
  __dirname: "/workspace",
});

new net.Socket({ fd: GATE_FD, writable: false }).on("data", (words) => {
  if (words.includes("B")) say(READY, 0);
  if (words.includes("P")) takeStdin();
});
