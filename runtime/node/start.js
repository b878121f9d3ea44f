// Loaded with --require before each JavaScript program, cold or warm. The program's children and
// workers don't get it.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

const SCRIPT = "/workspace/main.js";
const FAULT_PIPE = "/.cloche/stage/fault";
const SECOND_GATE_FD = 3;

/**
 * The kind of cause, and the path or package at fault.
 * @param {NodeJS.ErrnoException & { dest?: string }} error
 * @returns {[string, string]}
 */
function causeOf(error) {
  const missing = /^Cannot find (?:module|package) '([^./][^']*)'/.exec(error.message);
  if (missing) return ["PACKAGE", missing[1]];
  if (error.message === "Array buffer allocation failed") return ["ENOMEM", ""];
  if (error.code === "ERR_WORKER_INIT_FAILED") return ["FORK", ""];
  if (error.syscall?.startsWith("spawn")) return [error.code === "EAGAIN" ? "FORK" : "", ""];
  if (!error.syscall) return ["", ""];

  const [from, to] = [error.path, error.dest].map((name) => (name ? path.resolve(name) : ""));
  const input = [from, to].find((name) => `${name}/`.startsWith("/workspace/input/"));

  // input/ is a mount of its own, so a rename into it or out of it crosses devices.
  if (error.syscall === "rename" && input && error.code !== "ENOENT") return ["EROFS", input];
  return [error.code ?? "", (error.code === "EROFS" && to) || from];
}

/**
 * A failed open() does not say what it was for, and from a callback or a stream it has no stack.
 * @param {NodeJS.ErrnoException & { dest?: string }} error
 */
function wasWriting(error) {
  const writers = /writeFile|appendFile|createWriteStream/;
  const stack = error.stack ?? "";
  if (error.code === "EROFS" || error.syscall === "mkdir" || error.dest) return true;
  if (writers.test(stack) || /readFile/.test(stack)) return writers.test(stack);

  const name = path.basename(error.path ?? "");
  const lines = fs.readFileSync(SCRIPT, "utf8").split("\n");
  return lines.some((line) => line.includes(name) && (writers.test(line) || /["'][wa]/.test(line)));
}

/**
 * src/run/fault.h describes the fields.
 * @param {unknown} thrown
 */
function reportUncaught(thrown) {
  if (process.listenerCount("uncaughtException") > 0) return;
  try {
    const error = thrown instanceof Error ? thrown : { name: "Error", message: String(thrown) };
    const line = /\/workspace\/main\.js:(\d+)/.exec("stack" in error ? String(error.stack) : "");
    const [cause, subject] = causeOf(error);
    const access = cause.startsWith("E") && subject && wasWriting(error) ? "write" : "read";
    const type = error.name === "Error" && thrown === error ? error.constructor.name : error.name;
    const fields = [type, error.message, line?.[1] ?? "0", cause, subject, access];
    const record = fields.map((field) => String(field).slice(0, 2000).replaceAll("\0", " ") + "\0");
    fs.writeSync(fs.openSync(FAULT_PIPE, "w"), record.join(""));
  } catch {
    // Node prints the error itself, and nothing may be added to that.
  }
}

// Node would queue what a full pipe does not take, and a kill or process.exit() would lose it.
function makeStreamsBlock() {
  for (const stream of [process.stdout, process.stderr]) {
    /** @type {any} */ (stream)._handle?.setBlocking?.(true);
  }
}

/** Says that this process is ready, and takes on the arguments and variables of its run. */
function waitForRun() {
  fs.writeSync(SECOND_GATE_FD, "!");
  const fields = fs.readFileSync(SECOND_GATE_FD, "utf8").split("\0");
  fs.closeSync(SECOND_GATE_FD);

  const count = Number(fields[0]);
  process.argv.push(...fields.slice(3, count + 1));
  for (const field of fields.slice(count + 2, -1)) {
    const equals = field.indexOf("=");
    process.env[field.slice(0, equals)] = field.slice(equals + 1);
  }

  const uptime = process.uptime;
  const waited = uptime();
  process.uptime = () => uptime() - waited;
}

/** Before 20.19, Node can't tell by itself that main.js is an ES module. */
function detectModule() {
  const names = ["exports", "require", "module", "__filename", "__dirname"];
  try {
    require("node:vm").compileFunction(fs.readFileSync(SCRIPT, "utf8"), names);
  } catch (error) {
    const signs = /import statement|token 'export'|import\.meta|await is only|already been declared/;
    if (!signs.test(String(error)) || !Module.register) return;
    Module.register(`file://${__dirname}/as-module.mjs`);
    Module.runMain = () => void import(SCRIPT);
  }
}

if (require("node:worker_threads").isMainThread) {
  const warm = process.env.CLOCHE_WARM !== undefined;
  delete process.env.CLOCHE_WARM;
  delete require.cache[__filename];
  process.execArgv.length = 0;
  process.on("uncaughtExceptionMonitor", reportUncaught);
  makeStreamsBlock();
  if (warm) waitForRun();
  if (!Reflect.get(process.features, "require_module")) detectModule();
}
