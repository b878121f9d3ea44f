// A session's Node: runs each step in one global scope, as a browser's console does.
// src/sandbox/kernel_protocol.h describes what it says to init.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const { furnish } = require("./as-script.js");
const { display, noteScope, saveError, showValue } = require("./display.js");
const { evaluate, explain } = require("./evaluate.js");
const fault = require("./fault.js");
const { slotRoot } = require("./slot.js");
const { awaitPendingWork, stopWaiting } = require("./pending.js");
const { noteGlobals } = require("./scopes.js");
const { drainStreams } = require("./streams.js");
const tools = require("./tools.js");
const { withoutTypes } = require("./without-types.js");

// A step may declare any of these names anew.
const { Date, Int32Array, Number, Object, Set, process, setImmediate } = globalThis;

const STAGE = `${slotRoot}/.cloche/stage`;
const SCRIPT = `${slotRoot}/workspace/main.js`;
const EXEC_PIPE_FD = 3;
const [READY, DONE] = [1, 2];

/** What process.exit() throws, to end a step and not the session. */
class ProcessExit {}

/** @type {Set<string>} */
let assignments = new Set();

/** @type {{ name: string, scope: string, exitStatus?: number, end: (status: number) => void } | undefined} */
let current;

const execPipe = new net.Socket({ fd: EXEC_PIPE_FD, writable: false });

/**
 * Gives the step's number, its wall_ms, its scope and whether it is TypeScript. A variable that code
 * has changed stays so until it is sent anew.
 * @returns {[number, number, string, boolean]}
 */
function takeSurroundings() {
  const fields = fs.readFileSync(`${STAGE}/command`, "utf8").split("\0");
  const count = Number(fields[0]);
  const sent = fields.slice(count + 2, -1);

  process.argv.length = 1;
  process.argv.push(SCRIPT, ...fields.slice(3, count + 1));
  for (const old of [...assignments].filter((one) => !sent.includes(one))) {
    delete process.env[old.split("=", 1)[0]];
  }
  for (const field of sent.filter((one) => one.startsWith("CLOCHE_") || !assignments.has(one))) {
    const equals = field.indexOf("=");
    process.env[field.slice(0, equals)] = field.slice(equals + 1);
  }
  assignments = new Set(sent);

  const { CLOCHE_STEP: step = "", CLOCHE_SCOPE: scope = "" } = process.env;
  const [number, wallMs] = step.split(" ").map(Number);
  const isTypeScript = "CLOCHE_TYPESCRIPT" in process.env;
  if (process.env.CLOCHE_TOOLS) tools.offer();
  for (const name of ["STEP", "SCOPE", "ALLOWED_MODULES", "TYPESCRIPT", "TOOLS"]) {
    delete process.env[`CLOCHE_${name}`];
  }
  return [number, wallMs, scope, isTypeScript];
}

// Node has no dup2(), but a new file gets the lowest free descriptor.
function takeStdin() {
  /** @type {fs.ReadStream | undefined} */
  let stream;

  fs.closeSync(0);
  fs.openSync(`${STAGE}/stdin`, "r");
  Object.defineProperty(process, "stdin", {
    configurable: true,
    get: () => (stream ??= fs.createReadStream("", { fd: 0, autoClose: false })),
  });
}

/**
 * During another language's step, there is none of Node's own to fail.
 * @param {unknown} thrown
 */
function fail(thrown) {
  if (thrown instanceof ProcessExit || current?.exitStatus !== undefined) return;
  try {
    if (current?.scope) saveError(explain(thrown), thrown);
    else fs.writeSync(2, `${explain(thrown)}\n`);
    if (current) fault.report(thrown, current.name);
  } finally {
    current?.end(1);
  }
}

/**
 * @param {number} kind
 * @param {number} value
 */
function say(kind, value) {
  fs.writeSync(EXEC_PIPE_FD, new Int32Array([kind, value]));
}

/** By the clock that stands while code waits for its tools. */
const now = () => Date.now() - tools.waitedMs();

async function takeStep() {
  const began = now();
  const step = {
    name: "",
    scope: "",
    deadline: began,
    end(/** @type {number} */ status) {
      if (current !== step) return;
      current = process.exitCode = undefined;
      stopWaiting();
      // A tick later, since only then does a new stream begin to open its file.
      process.nextTick(async () => {
        await drainStreams(step.deadline - now());
        say(DONE, (status & 0xff) << 8);
      });
    },
  };
  const goesOn = () => current === step && current.exitStatus === undefined;

  current = step;
  try {
    const [number, wallMs, scope, isTypeScript] = takeSurroundings();
    step.scope = scope;
    noteScope(scope);
    step.deadline = began + wallMs;
    step.name = `step-${number}.js`;
    takeStdin();

    const code = fs.readFileSync(`${STAGE}/script`, "utf8");
    const script = isTypeScript ? withoutTypes(code, step.name, { keepUnusedImports: true }) : code;
    const value = await evaluate(step.name, script, scope);
    if (goesOn()) await awaitPendingWork(execPipe, step.deadline - now());
    if (goesOn() && value !== undefined) showValue(value);
    if (goesOn()) step.end(Number(process.exitCode ?? 0));
  } catch (thrown) {
    if (current === step) fail(thrown);
  }
}

process.removeAllListeners("uncaughtExceptionMonitor");
process.on("uncaughtException", fail);

// Code may catch what this throws. What it then prints is still the step's.
process.exit = (/** @type {number | string | null | undefined} */ status) => {
  const step = current;
  if (step && step.exitStatus === undefined) {
    const exitStatus = (step.exitStatus = Number(status ?? process.exitCode ?? 0));
    setImmediate(() => step.end(exitStatus));
  }
  throw new ProcessExit();
};

Object.assign(globalThis, { display });
furnish(globalThis, `${slotRoot}/workspace`);
noteGlobals();

execPipe.on("data", (words) => {
  if (words.includes("B")) say(READY, 0);
  if (words.includes("P")) setImmediate(takeStep);
});
