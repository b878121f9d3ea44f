// Loaded with --require before each JavaScript program, cold or warm. The program's children and
// workers don't get it.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");

const SCRIPT = process.argv[1];
const SECOND_EXEC_PIPE_FD = 3;

/** @param {unknown} thrown */
function reportUncaught(thrown) {
  try {
    if (process.listenerCount("uncaughtException") === 0) require("./fault.js").report(thrown);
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
  for (const shim of ["./prewarm.js", "./fast-exit.js"]) {
    require(shim);
    delete require.cache[require.resolve(shim)];
  }

  fs.writeSync(SECOND_EXEC_PIPE_FD, "!");
  const fields = fs.readFileSync(SECOND_EXEC_PIPE_FD, "utf8").split("\0");
  fs.closeSync(SECOND_EXEC_PIPE_FD);
  if (fields.at(-1) !== ".") process.exit(1); // never released: see src/sandbox/exec_pipe.h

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

/** @param {string} source */
function isModule(source) {
  const names = ["exports", "require", "module", "__filename", "__dirname"];
  const signs = /import statement|token 'export'|import\.meta|await is only|already been declared/;
  try {
    require("node:vm").compileFunction(source, names);
    return false;
  } catch (error) {
    return signs.test(String(error)) && Module.register !== undefined;
  }
}

/**
 * An import() of it would end with status 0 even if a top-level await never settled.
 * @param {string} source
 */
function runAsModule(source) {
  const [runMain, entry] = [Module.runMain, `${__dirname}/as-module.mjs`];
  Module.register(`file://${entry}`, { data: source });
  Module.runMain = () => runMain(entry);
}

/** Before 20.19, Node can't tell by itself that main.js is an ES module. */
function detectModule() {
  const source = fs.readFileSync(SCRIPT, "utf8");
  if (isModule(source)) runAsModule(source);
}

/** As CommonJS if it can be, since a loader hook takes a thread. */
function takeTypeScript() {
  const { withoutTypes } = require("./without-types.js");
  const code = fs.readFileSync(SCRIPT, "utf8");
  const source = withoutTypes(code, SCRIPT, { transforms: ["typescript", "imports"] });
  if (isModule(source)) return runAsModule(withoutTypes(code, SCRIPT));

  /** @type {any} */
  const prototype = Module.prototype;
  const compile = prototype._compile;
  prototype._compile = function (/** @type {string} */ content, /** @type {string} */ filename) {
    if (filename !== SCRIPT) return compile.call(this, content, filename);
    prototype._compile = compile;
    return compile.call(this, source, filename);
  };
}

if (require("node:worker_threads").isMainThread) {
  const warm = process.env.CLOCHE_WARM !== undefined;
  delete process.env.CLOCHE_WARM;
  delete require.cache[__filename];
  process.execArgv.length = 0;
  process.on("uncaughtExceptionMonitor", reportUncaught);
  makeStreamsBlock();
  if (warm) waitForRun();
  if (process.env.CLOCHE_FOLDER) process.chdir(process.env.CLOCHE_FOLDER);
  delete process.env.CLOCHE_FOLDER;

  // A session's kernel has the variables of its first step, and another script.
  const isTypeScript = process.env.CLOCHE_TYPESCRIPT !== undefined;
  delete process.env.CLOCHE_TYPESCRIPT;
  if (isTypeScript && SCRIPT.endsWith("/main.js")) takeTypeScript();
  else if (!Reflect.get(process.features, "require_module")) detectModule();

  const allowed = process.env.CLOCHE_ALLOWED_MODULES;
  delete process.env.CLOCHE_ALLOWED_MODULES;
  if (allowed) require("./imports.js").restrict(allowed.split(","));

  if (process.env.CLOCHE_TOOLS && SCRIPT.endsWith("/main.js")) {
    const tools = require("./tools.js");
    tools.offer();
    tools.allowImport(fs.readFileSync(SCRIPT, "utf8"));
  }
  delete process.env.CLOCHE_TOOLS;
}
